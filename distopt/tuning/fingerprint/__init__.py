"""Tells whether a user's objective is still the one whose losses a journal holds."""
