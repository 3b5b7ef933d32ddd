"""One search: its coordinator, islands and pruning. Nothing here runs work."""
