"""How far a table's searches go: their rounds, the allocator and the clock."""
