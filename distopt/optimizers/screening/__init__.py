"""The surrogate that picks which of a swarm's moves are scored."""
