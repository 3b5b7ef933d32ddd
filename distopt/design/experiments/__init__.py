"""Planning experiments from what the models do not know."""
