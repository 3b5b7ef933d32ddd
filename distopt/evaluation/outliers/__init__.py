"""Rows whose target is far from what the other rows predict, such as a mistyped one."""
