"""One SQLite file for each run: its settings, every episode, and what the trainers did."""
