"""What several games share, and the parts of a game that is too long for one file."""
