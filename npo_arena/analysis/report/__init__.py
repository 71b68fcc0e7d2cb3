"""One self-contained page about a run, with its charts and tables as files."""
