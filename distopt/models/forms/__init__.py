"""What `--ensemble` makes of a family."""
