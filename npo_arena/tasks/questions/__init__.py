"""Data sets of questions, each answered through a pipeline of named prompts."""
