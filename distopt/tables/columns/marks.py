"""The ways in which a table says that a value is missing."""

from collections.abc import Collection

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!")

# Letter case counts among words: Na is sodium.
AMONG_WORDS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "NaN", "nan", "<NA>", "NULL", "null", "None"}
).union(_SPREADSHEET_ERRORS)

AMONG_NUMBERS = frozenset(mark.lower() for mark in AMONG_WORDS).union(
    {"-", "--", "---", "–", "—", ".", "..", "n.a.", "nat", "-nan", "missing", "\\n"}
)


def is_missing(cell: str, extra: Collection[str]) -> bool:
    """Whether a trimmed cell in a column of numbers or dates stands for no value."""
    return cell.lower() in AMONG_NUMBERS or cell in extra


def missing_words(words: Collection[str], extra: Collection[str]) -> set[str]:
    """Which of a text column's distinct values stand for no value.

    None and NA can be real levels (no garage, Namibia). They are when the column marks its gaps
    in some other way. Otherwise nothing is lost by calling them missing, which is a level too.
    """
    marks = {word for word in words if word in AMONG_WORDS or word in extra}
    for word in ("None", "NA"):
        if len(marks) > 1 and word not in extra:
            marks.discard(word)
    return marks
