"""Named columns as a source holds them, with each cell's place for error messages."""

import difflib
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from distopt.arrays import Bools, Ints
from distopt.errors import InputError
from distopt.tables.options import ReadOptions
from distopt.tables.read.reading import UNKNOWN, Reading
from distopt.wording import counted, listed, quoted


@dataclass(frozen=True)
class Table:
    """A column holds Arrow numbers, timestamps or text; text may yet turn out to be either."""

    source: str
    names: list[str]
    columns: list[pa.ChunkedArray]
    lines: Ints  # where each row is in the source
    options: ReadOptions
    line_word: str = "row"
    notes: tuple[str, ...] = ()
    reading: Reading = UNKNOWN
    saved_alike: bool = False  # in the format, and with the delimiter, of the training file
    # A named column's cells on these lines, for a reader that has changed their form.
    reread: Callable[[str, Ints], pa.ChunkedArray] | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, name: str) -> "Cells":
        return Cells(self, name, self.columns[self._places[name]])

    @cached_property
    def _places(self) -> dict[str, int]:
        """Of equal names, the first."""
        return {name: place for place, name in reversed(list(enumerate(self.names)))}

    def keep(self, rows: Bools) -> "Table":
        if rows.all():
            return self
        mask = pa.array(rows)
        columns = [column.filter(mask) for column in self.columns]
        return replace(self, columns=columns, lines=self.lines[rows])

    def skip(self, rows: Bools, what: str) -> "Table":
        if not rows.any():
            return self
        count, first = counted(int(rows.sum()), self.line_word), self.lines[rows][0]
        return self.keep(~rows).noting(f"Skipped {count} of {what}, from {self.line_word} {first}.")

    def noting(self, *notes: str) -> "Table":
        return replace(self, notes=self.notes + notes)

    def find(self, wanted: Sequence[str], purpose: str) -> list[str]:
        """This table's spelling of each name. An exact match wins, so T and t can both exist."""
        if len(self._places) == len(self.names) and self._places.keys() >= set(wanted):
            return list(wanted)
        exact, loose = defaultdict(list), defaultdict(list)
        claimed = set(wanted)
        for name in self.names:
            exact[name].append(name)
            if name not in claimed:
                loose[folded(name)].append(name)
        found = []
        for name in wanted:
            matches = exact[name] or loose[folded(name)]
            if not matches:
                raise InputError(
                    f"{self.source} has no column {quoted(name)} ({purpose}). {self._hint(name)}"
                )
            if len(matches) > 1:
                raise InputError(
                    f"{self.source} has {len(matches)} columns named {quoted(name)}; "
                    "give each its own name"
                )
            found.append(matches[0])
        return found

    def _hint(self, name: str) -> str:
        key = folded(name)
        close = difflib.get_close_matches(key, map(folded, self.names), cutoff=0.7)
        near = [n for n in self.names if folded(n) in close or (key[2:] and key in folded(n))]
        if near:
            return f"Did you mean {listed(near)}?"
        return f"Its columns are {listed(self.names, most=40)}"


@dataclass(frozen=True)
class Cells:
    """One column of a table."""

    table: Table
    name: str
    values: pa.ChunkedArray

    @property
    def is_text(self) -> bool:
        return bool(pa.types.is_string(self.values.type))

    def as_written(self) -> pa.ChunkedArray:
        """A text file's own text, such as 007 or 1.50; the values of a source that has types."""
        return self.table.reread(self.name, self.table.lines) if self.table.reread else self.values

    def error(self, wrong: Bools, problem: str) -> InputError:
        """Names the first wrong cell. `problem` continues a sentence that starts with its value."""
        first, count = int(np.argmax(wrong)), int(np.count_nonzero(wrong))
        value = self.values[first].as_py()
        shown = "" if value is None else str(value).strip()
        others = f" (and {count - 1:,} more)" if count > 1 else ""
        return InputError(
            f"{self.table.source}, {self.table.line_word} {self.table.lines[first]}{others}, "
            f"column {quoted(self.name)}: {quoted(shown) if shown else 'an empty cell'} {problem}"
        )


def folded(name: str) -> str:
    """A name without what re-saving changes: spacing, case, Unicode form and a comment sign."""
    plain = "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", "").split())
    return plain.lstrip("#%") or plain


def name_and_value(text: str, known: Collection[str]) -> tuple[str, str | None]:
    """Cuts NAME=VALUE at the last = that leaves a known name before it: either may hold one."""
    names = set(map(folded, known))
    cuts = [at for at, character in enumerate(text + "=") if character == "="]
    cut = max((at for at in cuts if folded(text[:at]) in names), default=cuts[0])
    return text[:cut], text[cut + 1 :] or None
