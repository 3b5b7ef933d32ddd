"""What a run has scored, kept so that it can go on, and what must be the same for it to."""
