"""A page's tables as one workbook. It is read off the page, so it shows no more and no less."""

import io
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import xlsxwriter
from bs4 import BeautifulSoup, Tag

_IMAGE = re.compile(r"<img [^>]*>")
_NOT_IN_NAMES = re.compile(r"[][:*?/\\'\x00-\x1f]")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?(e[-+]?\d+)?")
NAME_LENGTH, WIDEST, NOTE_WIDTH = 31, 60, 100
"""In characters."""
SPREAD = "±"


def workbook(page: bytes) -> bytes:
    """A sheet for each table, after one that lists them with their notes."""
    soup = BeautifulSoup(_IMAGE.sub("", page.decode()), "html.parser")
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1, tzinfo=UTC)})  # for the same bytes
        bold, wrapped = (
            book.add_format({"bold": True}),
            book.add_format({"text_wrap": True, "valign": "top"}),
        )
        contents, listed = book.add_worksheet("Contents"), [["Sheet", "Note"]]
        for table in soup.find_all("table"):
            name = _sheet_name(table, book.sheetnames)
            _write(book.add_worksheet(name), list(_rows(table)), bold)
            listed.append([name, _note(table)])
        _write(contents, listed, bold)
        contents.set_column(0, 0, NAME_LENGTH, wrapped)
        contents.set_column(1, 1, NOTE_WIDTH, wrapped)
    return content.getvalue()


def _sheet_name(table: Tag, taken: Any) -> str:
    wanted = table.get("data-sheet") or str(table.get("id", "table")).replace("-", " ").capitalize()
    name = short = _NOT_IN_NAMES.sub(" ", str(wanted))[:NAME_LENGTH]
    number = 1
    while name.lower() in map(str.lower, taken):
        name = f"{short[: NAME_LENGTH - 4]} {(number := number + 1)}"
    return name


def _note(table: Tag) -> str:
    after = table.find_next_sibling()
    is_note = (
        isinstance(after, Tag) and after.name == "p" and "note" in after.get_attribute_list("class")
    )
    return _text(after) if after and is_note else ""


def _rows(table: Tag) -> Iterator[list[Any]]:
    """One row of headings, and a column of its own for each number of "mean ± spread"."""
    headings, body = (_grid(table, part) for part in ("thead", "tbody"))
    titles = [
        " ".join(dict.fromkeys(filter(None, map(_text, column))))
        for column in zip(*headings, strict=True)
    ]
    values = [[_values(cell) for cell in row] for row in body]
    widths = [max(map(len, column)) for column in zip(*values, strict=False)] or [1] * len(titles)
    yield [
        text
        for title, width in zip(titles, widths, strict=False)
        for text in (title, f"{title} {SPREAD}")[:width]
    ]
    for row in values:
        yield [
            value
            for cell, width in zip(row, widths, strict=False)
            for value in (*cell, None)[:width]
        ]


def _grid(table: Tag, part: str) -> list[list[Tag]]:
    """A cell that spans several places stands in each."""
    rows = [row for section in table.find_all(part) for row in section.find_all("tr")]
    places: list[dict[int, Tag]] = [{} for _ in rows]
    for at, row in enumerate(rows):
        for cell in row.find_all(["th", "td"]):
            first = min(set(range(len(places[at]) + 1)) - places[at].keys())
            across, down = (int(str(cell.get(span, "1"))) for span in ("colspan", "rowspan"))
            for each in places[at : at + down]:
                each.update(dict.fromkeys(range(first, first + across), cell))
    return [[row[at] for at in sorted(row)] for row in places]


def _values(cell: Tag) -> list[Any]:
    text, exact = _text(cell), cell.find_all("data")
    if "number" not in cell.get_attribute_list("class"):
        return [text]
    if exact and text == f" {SPREAD} ".join(map(_text, exact)):
        return [float(str(each["value"])) for each in exact]
    return [
        float(text.replace(",", "")) if _PLAIN_NUMBER.fullmatch(text) else text.strip("–") or None
    ]


def _text(tag: Tag) -> str:
    parts = (" " if each.name == "br" else each for each in tag.descendants)  # type: ignore[attr-defined]
    return " ".join("".join(part for part in parts if isinstance(part, str)).split())


def _write(sheet: Any, rows: list[list[Any]], heading: Any) -> None:
    for at, row in enumerate(rows):
        for column, value in enumerate(row):
            if isinstance(value, float):
                sheet.write_number(at, column, value)
            elif value:  # `write` would take =1+1 and {=A1} for formulas.
                sheet.write_string(at, column, value, None if at else heading)
    sheet.freeze_panes(1, 0)
    for column, values in enumerate(zip(*rows, strict=False)):
        longest = max(len(value) if isinstance(value, str) else 10 for value in values)
        sheet.set_column(column, column, min(longest + 2, WIDEST))
