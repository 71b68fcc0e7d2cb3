"""Training methods, one file each, behind `Trainer`."""
