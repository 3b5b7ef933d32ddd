"""Tells columns that only label rows from columns that measure something."""

import re

import numpy as np

from distopt.arrays import Floats

_IDENTIFIER_WORDS = frozenset({"id", "uuid", "guid"})
_COUNTER_WORDS = re.compile(
    r"index|idx|row|rowid|rownames?|no|nr|num|number|s|sl|sr|serial|key|unnamed|"
    r"sample|run|obs|observation|record|case|entry|instant|exp|experiment|trial|order"
)
# Inputs that an experiment often steps through as 0, 1, 2 or 1, 2, 3.
_QUANTITY_WORDS = re.compile(
    r"[trxyz]|\w*time|(second|sec|minute|min|hour|day|week|month|year|cycle|step|epoch)s?|hr?|yr|"
    r"age|temp\w*|pressure|ph|dose|conc\w*|depth|height|length|distance|radius|position|angle|"
    r"speed|load|size|voltage|current|frequency|atomic|carbons?"
)
_NEARLY_ALL = 0.9


def is_unnamed(name: str) -> bool:
    """pandas calls a blank header cell 'Unnamed: 0'."""
    return name in ("", "Unnamed: 0")


def labels_rows(distinct: int, rows: int) -> bool:
    """Whether a column has another value in nearly every row."""
    return distinct >= _NEARLY_ALL * rows


def numbers_rows(name: str, values: Floats, last_row: int, is_first: bool) -> bool:
    """Whether a numeric column is an identifier or a row counter.

    Its values cannot settle that, since sorted years or temperatures look just like a counter.
    """
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-zD])", " ", name).lower())
    named_identifier = bool(_IDENTIFIER_WORDS.intersection(words[:1] + words[-1:]))
    named_counter = all(map(_COUNTER_WORDS.fullmatch, words)) and not name.isdecimal()
    has_unit = re.search(r"[(\[/]", name)
    is_quantity = has_unit or (not named_identifier and any(map(_QUANTITY_WORDS.fullmatch, words)))
    if is_quantity or not (named_identifier or named_counter or is_first):
        return False
    if (values != np.round(values)).any():
        return False
    distinct = len(np.unique(values))
    if named_identifier:
        return labels_rows(distinct, len(values))
    if named_counter:
        return labels_rows(distinct, len(values)) and bool(np.ptp(values) < 2 * len(values))
    return distinct == len(values) and bool(values.min() >= 0 and values.max() <= last_row)
