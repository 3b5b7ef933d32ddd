"""From cells to typed columns, and the part that each column plays."""
