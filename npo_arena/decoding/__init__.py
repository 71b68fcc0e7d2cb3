"""The token trie, its two distributions and the think-then-act reply, over any token model."""
