"""Tiny models, scripted players and a stand-in server for the tests."""
