"""One file for each built-in game."""
