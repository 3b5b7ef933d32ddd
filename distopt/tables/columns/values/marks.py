"""The ways in which a table says that a value is missing."""

import re
from collections.abc import Collection

import pyarrow.compute as pc

from distopt.tables.read.table import Cells, Table, folded

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!")

# Letter case counts among words: Na is sodium.
AMONG_WORDS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "NaN", "nan", "NAN", "<NA>", "NULL", "null", "None"}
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


def given_marks(cells: Cells) -> tuple[str, ...]:
    """The user's marks that hold in this column."""
    return cells.table.options.missing and common_marks(cells.table) + own_marks(cells)


def common_marks(table: Table) -> tuple[str, ...]:
    return tuple(mark for mark in table.options.missing if _addressed(mark, table) is None)


def own_marks(cells: Cells) -> tuple[str, ...]:
    """The marks that were given as COLUMN=MARK for this column."""
    pairs = filter(None, (_addressed(mark, cells.table) for mark in cells.table.options.missing))
    return tuple(mark for name, mark in pairs if name == cells.name)


def check_marks(table: Table) -> None:
    """Refuses COLUMN=MARK for a column that is not there, unless some cell does read so."""
    for mark in common_marks(table):
        texts = (table[name].values for name in table.names if table[name].is_text)
        if re.match(r"[^=]*\w[^=]*=.", mark) and all(
            pc.index(pc.utf8_trim_whitespace(text), mark).as_py() < 0 for text in texts
        ):
            table.find([mark.rpartition("=")[0]], f"--missing {mark}")


def _addressed(mark: str, table: Table) -> tuple[str, str] | None:
    for sign in re.finditer("(?<=.)=", mark):  # a name or a mark may hold one too
        name = mark[: sign.start()].strip()
        if folded(name) in map(folded, table.names):
            return table.find([name], "--missing")[0], mark[sign.end() :].strip()
    return None
