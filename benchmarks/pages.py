"""Puts measured tables into the docs."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

RESULTS = Path(__file__).parent / "results"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def rewrite(page: Path, name: str, text: str) -> None:
    """Replaces what stands between <!-- name --> and <!-- end of name -->."""
    marked = re.compile(f"(?<=<!-- {name} -->\n).*?(?=<!-- end of {name} -->)", re.DOTALL)
    content, found = marked.subn(lambda _: text, page.read_text())
    if not found:
        raise ValueError(f"{page} has no place for {name}")
    page.write_text(content)
