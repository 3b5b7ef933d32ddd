"""Which files are a journal's. A name only suggests it; the first line proves it."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from distopt.storage import Folder

SEGMENT = re.compile(r"journal/(\d+)\.jsonl")


def segment_name(number: int) -> str:
    return f"journal/{number:06}.jsonl"


def segment_number(name: str) -> int:
    return int(SEGMENT.sub(r"\1", name))


def segment_content(header: Mapping[str, Any], lines: Iterable[str]) -> bytes:
    return "\n".join([json.dumps(header), *lines, ""]).encode()


def split_segment(content: bytes) -> tuple[dict[str, Any], list[bytes]]:
    """Its header, and its other lines."""
    first, *lines = content.splitlines()
    return json.loads(first), lines


def is_segment(name: str, content: bytes) -> bool:
    """Whether distopt wrote this file, in any format."""
    try:
        header = json.loads(content.partition(b"\n")[0]) if SEGMENT.fullmatch(name) else None
    except (ValueError, RecursionError):
        return False
    match header:
        case {"identity": {"search space": str()}, "budgets": dict()}:
            return True
    return False


def read_segments(folder: Folder) -> dict[str, bytes]:
    """The journal's files, oldest first, without whatever else lies among them."""
    names = sorted(filter(SEGMENT.fullmatch, folder.names("journal")), key=segment_number)
    return {name: content for name in names if is_segment(name, content := folder.read(name))}


def segments(folder: Folder) -> list[str]:
    return list(read_segments(folder))
