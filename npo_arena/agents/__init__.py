"""Agents and teachers, and the short names that load them."""
