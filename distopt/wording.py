"""Phrases for notes and error messages."""

import csv
import io
import shlex
from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: str, longest: int = 80) -> str:
    return repr(text if len(text) <= longest else text[:longest] + "...")


def listed(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(map(quoted, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def as_option(option: str, *values: str) -> str:
    """An option with a list of names or marks, to be pasted into a shell."""
    row = io.StringIO()
    csv.writer(row, lineterminator="").writerow(values)
    is_plain = "=" in values[0] or option != "--missing"
    joint = " " if is_plain and not values[0].startswith("-") else "="
    return f"{option}{joint}{shlex.quote(row.getvalue())}"
