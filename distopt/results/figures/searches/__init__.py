"""How a search went: that of a table's run, or of `minimize` or `SearchCV`."""
