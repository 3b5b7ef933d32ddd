"""One search: its coordinator, islands, pruning and journal. Nothing here runs work."""
