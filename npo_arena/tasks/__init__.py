"""What an agent is asked to do: a game with its seats and opponent."""
