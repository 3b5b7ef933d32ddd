"""Sets of workers: in this process, on Ray, or moving from one to the other."""
