"""One file for each family: its estimators, their search space and its starting points."""
