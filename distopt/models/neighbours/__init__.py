"""Nearest neighbours: the search, the members' votes, learned scales and the export."""
