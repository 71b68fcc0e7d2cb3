"""Records, protocols, errors and seed derivation."""
