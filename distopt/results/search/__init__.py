"""What `minimize`, `SearchCV` and `Search` found, and what is made from it."""
