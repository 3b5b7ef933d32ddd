"""What `minimize`, `SearchCV` and `Search` are made of."""
