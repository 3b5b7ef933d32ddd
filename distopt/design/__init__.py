"""`optimize` and `suggest`: searches over the inputs of fitted models."""
