"""From stored scores to paired gains, and what a reader should know about them."""
