"""Column names from a header of one or two rows, or from none."""

import re
from collections import Counter

from distopt.errors import InputError
from distopt.tables.read.reading import ReadRequest
from distopt.tables.read.rows import COMMENT, Row, RowPattern, pick
from distopt.wording import counted, listed


def uncommented(row: Row, width: int) -> list[str]:
    """The row's cells without the comment sign that numpy.savetxt and many solvers put first."""
    first, *others = row.cells
    if row.is_comment and not COMMENT.sub("", first) and len(others) >= width:
        return others
    return [COMMENT.sub("", first) or first if row.is_comment else first, *others]


def header_names(
    above: list[Row], header: list[Row], data: list[Row], pattern: RowPattern
) -> list[str]:
    names = uncommented(header[0], pattern.width)
    if re.match(r"% |# of ", header[0].cells[0]) and not any(row.is_comment for row in above):
        names = header[0].cells  # the sign is part of a name such as "% fat"
    numbered = [row.cells[0] for row in data[:2]] == ["1", "2"][: len(data)]
    if numbered and all(len(cells) == len(names) + 1 and cells[-1] for cells in pattern.typical):
        return ["", *names]  # R's write.table gives its row numbers no header cell

    last = above[-1] if above else Row(0, [])
    if last.line + 1 == header[0].line and last.filled[1:] and not last.is_comment:
        return _told_apart(names, last.cells, names, pattern)
    return _told_apart(names, names, header[1].cells, pattern) if header[1:] else names


def _told_apart(
    names: list[str], upper: list[str], lower: list[str], pattern: RowPattern
) -> list[str]:
    """Joins a header's two rows where one does not name a column, as under a merged cell."""
    span, full, own = "", {}, list(names)
    for place in pattern.used:
        [up], [low] = pick(upper, [place]), pick(lower, [place])
        span = up or span
        full[place] = f"{span} {low}".strip() if low else up
        if names is upper and low and place < len(own):
            own[place] = span
    counts = Counter(own)
    return [
        name if name and counts[name] == 1 else full.get(i, name) for i, name in enumerate(names)
    ]


def names_by_position(request: ReadRequest, width: int) -> list[str]:
    trained = request.trained.names
    inputs = [name for name in trained if name in request.known]
    if trained and width not in (len(trained), len(inputs)):
        raise InputError(
            f"{request.source} has no header and {counted(width, 'column')}. Give the training "
            f"table's {len(trained)}, or its {counted(len(inputs), 'input')}: {listed(inputs)}"
        )
    made_up = [f"column{place + 1}" for place in range(width)]
    return (trained if width == len(trained) else inputs) or made_up
