"""Games: the contract, the TextArena bridge and the registry."""
