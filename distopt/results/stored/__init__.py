"""What the files of a run folder hold, and how they are written and read."""
