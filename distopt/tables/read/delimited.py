"""Reads text whose cells are separated by commas, semicolons, tabs, bars or spaces."""

import contextlib
import csv
import io
import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from statistics import mode

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from distopt.arrays import Ints
from distopt.errors import InputError
from distopt.tables import limits
from distopt.tables.columns.values.marks import AMONG_NUMBERS, AMONG_WORDS
from distopt.tables.read.body import assemble, gather, has_content
from distopt.tables.read.layout import SAMPLE_ROWS, Layout, find_layout
from distopt.tables.read.reading import Reading, ReadRequest
from distopt.tables.read.rows import COMMENT, Row
from distopt.tables.read.table import Table, folded

_SAMPLE_CHARACTERS = 2_000_000
_SNIFFED_LINES = 20
_BLOCK_BYTES = 1 << 20
_GARBLED = re.compile(r"[^\0-\x7f\xa0\u2013\u2014]{4}")  # no Western word has such a run
_QUOTED_OR_NUL = re.compile('"[^"]*"?|\0')
_ALIGNED_NUMBERS = r"\d  +[-+.\d]"
_SPACED_NUMBERS = r"^(-?\d+(,\d+)?([eE][-+]?\d+)? +)+-?\d+(,\d+)?([eE][-+]?\d+)?$"
# A cell between spaces: one word, words with single spaces, or a word with its (unit).
_SPACED_CELLS = [
    re.compile(rf'"((?:[^"]|"")*)"|({cell})')
    for cell in (r"\S+", r"\S+(?: \S+)*", r"\S+(?: [(\[][^)\]]*[)\]])?")
]
# Longer whole numbers are identifiers, which a float would round.
_SHORT_NUMBER = re.compile(r"[+-]?\d{0,15}([.,]\d*)?([eE][+-]?\d+)?")


def decoded(request: ReadRequest, data: bytes) -> tuple[bytes, list[str]]:
    """The text as UTF-8, and a note if its encoding was assumed."""
    given, trained = request.options.encoding, request.trained.encoding
    if data.isascii() and not given and b"\0" not in data[:4]:
        return data, []  # is UTF-8 already, and decoding would copy it
    from bs4 import UnicodeDammit

    order = [name for name in (given, "utf-8", trained, "cp1252", "latin-1") if name]
    found = UnicodeDammit(data, user_encodings=order)  # a byte-order mark comes before these
    text, encoding = found.unicode_markup or "", str(found.original_encoding)
    if given and len(found.tried_encodings) > 1:
        raise InputError(f"{request.source} is not {given} text. Give the right --encoding")
    assumed = encoding in order[-2:] and not (given or trained)
    if "\0" in text[:4] or (assumed and _GARBLED.search(text, 0, _SAMPLE_CHARACTERS)):
        raise InputError(
            f"{request.source} is not a workbook, Parquet, or text in UTF-8 or Windows-1252. "
            "If it is text, give its --encoding, such as cp1251, cp949, gbk or utf-16-le"
        )
    notes = [f"Took the text as {encoding}; if letters look wrong, give --encoding."] * assumed
    return found.detector.markup if encoding == "utf-8" else text.encode(), notes


def read_delimited(request: ReadRequest, data: bytes) -> Table:
    start = list(itertools.islice(_lines(data[:_SAMPLE_CHARACTERS]), SAMPLE_ROWS))
    delimiter = _find_delimiter(request, start)
    encoding = request.options.encoding or request.trained.encoding
    sample = list(
        _rows(
            request.source,
            start,
            delimiter,
            mode(len(line.split()) for line in _table_lines(start)),
        )
    )
    layout = find_layout(request, Reading("text", encoding, delimiter), sample)
    tail = data[-1000:]
    size = len(data) - len(tail) + len(tail.rstrip(b"\r\n"))
    text = memoryview(data)[:size]
    line_count = 1 + (_count_newlines(text) or data.count(b"\r", 0, size))
    lines = np.arange(layout.last_header_line, line_count) + 1
    limits.check_shape(request.source, len(lines), len(layout.table.names))

    # Arrow is far faster than `csv`, but cannot skip padding, or tell an empty line from ,,
    padded = delimiter == " " or (b'"' in data and f'{delimiter} "'.encode() in data)
    if not padded and not (request.every_row and _has_empty_line(data, size)):
        table = _read_regular(text, layout, lines)
        if table is not None:
            return table
    body = itertools.islice(_lines(data[:size]), layout.last_header_line, None)
    width, skipped = len(layout.table.names), layout.last_header_line
    return gather(layout, _rows(request.source, body, delimiter, width, skipped, strict=True))


def _has_empty_line(data: bytes, size: int) -> bool:
    marks = (b"\n\n", b"\n\r\n", b"\r\r") if b"\r" in data else (b"\n\n",)
    return any(data.find(mark, 0, size) >= 0 for mark in marks)


def _count_newlines(text: memoryview) -> int:
    """Several times faster than bytes.count."""
    blocks = (text[start : start + _BLOCK_BYTES] for start in range(0, len(text), _BLOCK_BYTES))
    return sum(int(np.count_nonzero(np.frombuffer(block, np.uint8) == 10)) for block in blocks)


def _lines(data: bytes) -> Iterable[str]:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", errors="replace")


def _find_delimiter(request: ReadRequest, start: list[str]) -> str:
    if declared := re.fullmatch(r"sep=(.)\n", start[0]):  # Excel's convention
        return declared[1]
    trained, heading = request.trained, folded(start[0].strip('"\n'))
    if trained.delimiter:
        rows = _rows(request.source, start, trained.delimiter, len(trained.names))
        header = set(itertools.chain(*trained.header_rows[:1])) - {""}
        if any(len(header.intersection(row.trimmed().cells)) > 1 for row in rows):
            return trained.delimiter
    known = list(map(folded, request.known))
    if heading and known == [heading] and not any(heading in folded(line) for line in start[1:]):
        return "\t"  # a single column, whose commas and spaces separate nothing
    lines = _table_lines(start)[-_SNIFFED_LINES:]

    def is_usual(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, line)) for line in lines) > len(lines)

    # A sniffer is misled by the spaces in dates and names, so it only judges punctuation.
    candidates = [mark for mark in ",;|" if is_usual(re.escape(mark))]
    if is_usual("\t"):
        return " " if is_usual(_ALIGNED_NUMBERS) else "\t"
    if is_usual(_SPACED_NUMBERS if candidates else " "):
        return " "
    if len(candidates) > 1 and not trained.header and trained.delimiter in candidates:
        return str(trained.delimiter)
    if len(candidates) > 1:
        import clevercsv  # takes longer to import than a plain file takes to read

        dialect = clevercsv.Detector().detect("\n".join(lines), delimiters=candidates)
        if dialect and dialect.delimiter:
            return str(dialect.delimiter)
    return candidates[0] if candidates else ","


def _table_lines(start: list[str]) -> list[str]:
    """The table's own lines: of the sets with the same separators, the one with most data."""
    alike = defaultdict(list)
    for line in [line for line in start if line.strip() and line[0] not in "#%!"] or start:
        line = _QUOTED_OR_NUL.sub("x", line[:1000].strip(" \n"))
        alike[frozenset(line) & frozenset(",;|\t ")].append(line)
    return max(alike.values(), key=lambda lines: len(re.findall(r"[\d\n,;|\t]", "\n".join(lines))))


def _rows(
    source: str,
    lines: Iterable[str],
    delimiter: str,
    width: int,
    skipped: int = 0,
    strict: bool = False,
) -> Iterator[Row]:
    if delimiter == " ":
        yield from map(
            Row, itertools.count(skipped + 1), (_split_at_spaces(s, width) for s in lines)
        )
        return
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    last = skipped
    try:
        for cells in reader:
            last = skipped + reader.line_num
            yield Row(last, cells)
    except csv.Error as error:
        raise InputError(
            f"{source}, line {last + 1}: {error}. Look for a stray quotation mark"
        ) from None


def _split_at_spaces(line: str, width: int) -> list[str]:
    """Names have spaces too, so this takes the first way of splitting that fits the table."""
    words = line.split()
    if len(words) == width and '"' not in line and not COMMENT.match(line):
        return words
    line = re.sub(r'^\((".*")\)$', r"\1", line.strip())
    sign = comment[0] if (comment := COMMENT.match(line)) else ""
    splits = [
        [quoted.replace('""', '"') or plain for quoted, plain in cell.findall(line, len(sign))]
        for cell in _SPACED_CELLS
    ]
    cells = next((cells for cells in splits if len(cells) == width), splits[0])
    if sign and len(cells) != width:
        return [sign.strip(), *cells]
    return [sign + cell for cell in cells[:1]] + cells[1:]


def _read_regular(text: memoryview, layout: Layout, lines: Ints) -> Table | None:
    """The table, with plain numbers already parsed if they can be. None if rows are ragged."""
    options, names = layout.table.options, layout.table.names
    places = [str(place) for place in range(len(names))]
    gaps = AMONG_WORDS | AMONG_NUMBERS | set(options.missing)

    def read(numeric: Collection[str] = (), only: Collection[str] = ()) -> list[pa.ChunkedArray]:
        table = arrow_csv.read_csv(
            pa.BufferReader(text),
            arrow_csv.ReadOptions(
                column_names=places,
                skip_rows=layout.last_header_line,
                block_size=_BLOCK_BYTES,
                use_threads=False,  # Arrow's threads can hang at exit on a buffer of Python's
            ),
            arrow_csv.ParseOptions(
                delimiter=layout.table.reading.delimiter, ignore_empty_lines=False
            ),
            arrow_csv.ConvertOptions(
                column_types={n: pa.float64() if n in numeric else pa.string() for n in places},
                null_values=list(gaps),
                decimal_point=options.decimal or ".",
                include_columns=only,
            ),
        )
        if len(table) != len(lines):
            raise pa.ArrowInvalid("a cell spans lines, so the rows cannot be numbered")
        return list(table.columns)

    def reread(name: str, wanted: Ints) -> pa.ChunkedArray:
        return read(only=[places[names.index(name)]])[0].take(wanted - layout.last_header_line - 1)

    numeric = {
        place
        for place, cells in zip(places, zip(*layout.pattern.typical, strict=False), strict=False)
        if (present := set(cells) - gaps) and all(map(_SHORT_NUMBER.fullmatch, present))
    }
    if numeric and options.decimal:
        with contextlib.suppress(pa.ArrowInvalid):
            columns = read(numeric)
            # Only as text can a blank row be told from a row of NA.
            if layout.every_row or _no_row_is_empty(columns):
                return replace(assemble(layout, columns, lines, {}), reread=reread)
    with contextlib.suppress(pa.ArrowInvalid):
        return assemble(layout, read(), lines, {})
    return None


def _no_row_is_empty(columns: list[pa.ChunkedArray]) -> bool:
    """Numbers are looked at first, because that is cheap and usually settles it."""
    cheapest_first = sorted(columns, key=lambda column: column.type == pa.string())
    filled = itertools.accumulate(map(has_content, cheapest_first), np.logical_or)
    return any(rows.all() for rows in filled)
