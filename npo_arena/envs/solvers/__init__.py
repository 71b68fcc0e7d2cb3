"""The longer parts of the reference players, in a file for each game, and the search that they share."""
