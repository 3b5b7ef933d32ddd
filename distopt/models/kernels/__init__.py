"""The numeric routines that families share, most of them numba loops."""
