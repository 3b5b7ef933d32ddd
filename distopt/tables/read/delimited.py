"""Reads text whose cells are separated by commas, semicolons, tabs, bars or spaces."""

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import reduce

import charset_normalizer
import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from distopt.errors import InputError
from distopt.tables import limits
from distopt.tables.columns.marks import AMONG_NUMBERS, AMONG_WORDS
from distopt.tables.columns.numbers import decimal_mark
from distopt.tables.options import ReadOptions
from distopt.tables.read.layout import (
    SAMPLE_ROWS,
    Layout,
    Row,
    assemble,
    find_layout,
    gather,
    has_content,
)
from distopt.tables.read.table import Table, folded

# Given every code page, a detector takes the few letters in a table of numbers for Chinese.
_USUAL_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_DETECTED_BYTES = 16 << 20
_SAMPLE_CHARACTERS = 2_000_000
_SNIFFED_LINES = 20
_BLOCK_BYTES = 4 << 20
_QUOTED_OR_NUL = re.compile('"[^"]*"?|\0')
_ALIGNED_NUMBERS = r"\d  +[-+.\d]"
_SPACED_NUMBERS = r"^(-?\d+(,\d+)?([eE][-+]?\d+)? +)+-?\d+(,\d+)?([eE][-+]?\d+)?$"
# Longer whole numbers are identifiers, which a float would round.
_SHORT_NUMBER = re.compile(r"[+-]?\d{0,15}([.,]\d*)?([eE][+-]?\d+)?")


def read_delimited(source: str, data: bytes, options: ReadOptions, known: Collection[str]) -> Table:
    encoding = options.encoding or _detect_encoding(source, data)
    try:
        table = _read(source, data, replace(options, encoding=encoding), known)
    except UnicodeError:
        raise InputError(f"{source} is not {encoding} text. Give the right --encoding") from None
    if options.encoding or encoding.startswith("utf"):
        return table
    return table.noting(f"Took the text as {encoding}; if letters look wrong, give --encoding.")


def _detect_encoding(source: str, data: bytes) -> str:
    end = data.find(b"\n", _DETECTED_BYTES)  # the detector copies all that it is given
    match = charset_normalizer.from_bytes(
        data if end < 0 else data[:end],
        cp_isolation=_USUAL_ENCODINGS,
        threshold=1,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise InputError(
            f"{source} is not a workbook, Parquet or text in a usual encoding. "
            "If it is text, give its --encoding"
        )
    return match.encoding


def _read(source: str, data: bytes, options: ReadOptions, known: Collection[str]) -> Table:
    start = list(_first_lines(_lines(data, options)))
    separator = _find_separator(start, known)
    sample = list(_rows(source, start, separator, strict=False))
    layout = find_layout(source, "line", sample, options, known)
    text = _without_trailing_breaks(data)
    line_count = 1 + (data.count(b"\n", 0, len(text)) or data.count(b"\r", 0, len(text)))
    row_count = line_count - layout.last_header_line
    limits.check_shape(source, row_count, len(layout.names))

    if options.decimal is None:
        usual = None if separator == ";" else "."
        options = replace(options, decimal=decimal_mark(itertools.chain(*layout.typical), usual))
    if _suits_arrow(data, separator):
        columns = _read_regular(text, separator, layout, options)
        if columns and len(columns[0]) == row_count:
            lines = np.arange(layout.last_header_line, line_count) + 1
            return assemble(layout, columns, lines, options)
    return gather(layout, _rows(source, _lines(data, options), separator, strict=True), options)


def _suits_arrow(data: bytes, separator: str) -> bool:
    """Arrow is far faster than `csv`, but cannot skip padding, and its lines must be countable."""
    is_utf16_or_32 = b"\0" in data[:1000]
    has_padded_quotes = b'"' in data and f'{separator} "'.encode() in data
    return separator != " " and not is_utf16_or_32 and not has_padded_quotes


def _without_trailing_breaks(data: bytes) -> memoryview:
    tail = data[-1000:]
    return memoryview(data)[: len(data) - len(tail) + len(tail.rstrip(b"\r\n"))]


def _lines(data: bytes, options: ReadOptions) -> Iterator[str]:
    try:
        text = io.TextIOWrapper(io.BytesIO(data), options.encoding)
    except LookupError:
        raise InputError(f"--encoding {options.encoding!r} is not a text encoding") from None
    yield text.readline(_SAMPLE_CHARACTERS).removeprefix("\ufeff")
    yield from iter(lambda: text.readline(_SAMPLE_CHARACTERS), "")


def _first_lines(lines: Iterator[str]) -> Iterator[str]:
    size = 0
    for line in itertools.islice(lines, SAMPLE_ROWS):
        yield line
        size += len(line)
        if size >= _SAMPLE_CHARACTERS:
            return


def _find_separator(start: list[str], known: Collection[str]) -> str:
    if declared := re.fullmatch(r"sep=(.)\n", start[0]):  # Excel's convention
        return declared[1]
    heading = folded(start[0].strip('"\n'))
    if (
        heading
        and list(map(folded, known)) == [heading]
        and not any(heading in folded(line) for line in start[1:])
    ):
        return "\t"  # a single column, whose commas and spaces separate nothing
    last = [line for line in start if line.strip()][-_SNIFFED_LINES:]
    lines = [_QUOTED_OR_NUL.sub("x", line[:1000].strip(" \n")) for line in last]

    def is_usual(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, line)) for line in lines) > len(lines)

    # A sniffer is misled by the spaces in dates and names, so it only judges punctuation.
    candidates = [mark for mark in ",;|" if is_usual(re.escape(mark))]
    if is_usual("\t"):
        return " " if is_usual(_ALIGNED_NUMBERS) else "\t"
    if is_usual(_SPACED_NUMBERS if candidates else " "):
        return " "
    if len(candidates) > 1:
        import clevercsv  # takes longer to import than a plain file takes to read

        dialect = clevercsv.Detector().detect("\n".join(lines), delimiters=candidates)
        if dialect and dialect.delimiter:
            return str(dialect.delimiter)
    return candidates[0] if candidates else ","


def _rows(source: str, lines: Iterable[str], separator: str, strict: bool) -> Iterator[Row]:
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    last = 0
    try:
        for cells in reader:
            last = reader.line_num
            yield Row(last, cells)
    except csv.Error as error:
        raise InputError(
            f"{source}, line {last + 1}: {error}. Look for a stray quotation mark"
        ) from None


def _read_regular(
    text: memoryview, separator: str, layout: Layout, options: ReadOptions
) -> list[pa.ChunkedArray] | None:
    """The columns, with plain numbers already parsed if they can be. None if rows are ragged."""
    names = [str(place) for place in range(len(layout.names))]
    gaps = AMONG_WORDS | AMONG_NUMBERS | set(options.missing)

    def read(numeric: Collection[str]) -> list[pa.ChunkedArray]:
        table = arrow_csv.read_csv(
            pa.BufferReader(text),
            arrow_csv.ReadOptions(
                column_names=names,
                skip_rows=layout.last_header_line,
                encoding=options.encoding,
                block_size=_BLOCK_BYTES,
                use_threads=False,
            ),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                column_types={n: pa.float64() if n in numeric else pa.string() for n in names},
                null_values=list(gaps),
                decimal_point=options.decimal or ".",
            ),
        )
        return list(table.columns)

    numeric = {
        name
        for name, cells in zip(names, zip(*layout.typical, strict=False), strict=False)
        if (present := set(cells) - gaps) and all(map(_SHORT_NUMBER.fullmatch, present))
    }
    if numeric and options.decimal:
        with contextlib.suppress(pa.ArrowInvalid):
            columns = read(numeric)
            # Only as text can a blank row be told from a row of NA.
            if reduce(np.logical_or, map(has_content, columns)).all():
                return columns
    with contextlib.suppress(pa.ArrowInvalid):
        return read(numeric=())
    return None
