"""Which worker runs what, for all the jobs of a run."""
