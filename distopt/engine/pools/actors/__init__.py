"""What makes a Ray actor behave like the process that called."""
