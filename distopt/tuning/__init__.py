"""A table's job: which searches run, with what budgets, and the final fit."""
