"""From typed columns to the matrix that a family is fitted to."""
