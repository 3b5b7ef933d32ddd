"""Small neural networks, trained in single precision."""
