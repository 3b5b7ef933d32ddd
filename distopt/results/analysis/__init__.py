"""What the report and the figures work out from a finished run."""
