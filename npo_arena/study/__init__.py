"""`bench` and `train`: from settings to a table."""
