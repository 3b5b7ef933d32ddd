"""Further rows of the groups that a model was trained on, which no other split has."""
