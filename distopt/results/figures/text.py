"""Fits users' text into a figure, and finds fonts that have its characters."""

import contextlib
import re
import unicodedata
from collections.abc import Collection
from functools import cache

from matplotlib import font_manager, ft2font

FONT = "DejaVu Sans"
"""It comes with matplotlib, so figures style the same everywhere."""
SMALL, NORMAL, TITLE = 7, 8, 8.5
"""Sizes in points."""

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_BREAK = re.compile(r"[ _/]+|(?<=\w\w)[-.](?=[^\W\d]{2})")
"""A line may end after this."""


def power_of_ten(exponent: int) -> str:
    return "10" + str(exponent).translate(_SUPERSCRIPTS)


def some_of(shown: int, whole: int, noun: str) -> str:
    """What a figure says if it leaves some out, such as "10 of 65 levels"."""
    return f"{shown:,} of {whole:,} {noun}" * (shown < whole)


def width_in_two_lines(text: str, size: float = SMALL) -> float:
    """The least that it needs with no word broken."""
    cuts = [0, *(found.end() for found in _BREAK.finditer(text))]
    return 1e-6 + min(width_of(f"{text[:cut]}\n{text[cut:]}", size) for cut in cuts)


def width_of(text: str, size: float = SMALL) -> float:
    """In inches. An estimate, since measuring costs as much as drawing."""
    return max(sum(map(_ems, line)) for line in text.split("\n")) * size / 72


def _ems(character: str) -> float:
    if character in "MW@%m" or unicodedata.east_asian_width(character) in "WF":
        return 1.0
    return 0.36 if character in " .,:;()[]|'fijlrt" else 0.72 if character.isupper() else 0.63


def shortened(
    text: str, inches: float, size: float = SMALL, lines: int = 1, head: float = 0.6
) -> str:
    """Wraps it, and cuts what is still too long after the share `head`: ends tell names apart."""
    text = "".join(c if unicodedata.category(c) not in ("Cc", "Cs", "Cn") else " " for c in text)
    if width_of(text, size) <= inches:
        return text
    if lines > 1:
        first = _head(text, inches, size)
        ends = (found.end() for found in _BREAK.finditer(text))
        cut = max((end for end in ends if end <= len(first)), default=0)
        rest_fits = cut and width_of(text[cut:], size) <= inches
        first = first[:cut] if rest_fits or cut > len(first) / 3 else first
        return f"{first.rstrip()}\n{shortened(text[len(first) :], inches, size, lines - 1)}"
    room = inches - size / 72
    return f"{_head(text, head * room, size)}…{_head(text[::-1], (1 - head) * room, size)[::-1]}"


def shortened_apart(names: Collection[str], inches: float, size: float = SMALL) -> list[str]:
    """Cuts them all at one place, where the fewest end up alike. Any that do are numbered."""
    tries = ([shortened(name, inches, size, head=head) for name in names] for head in (0.6, 1, 0))
    short = max(tries, key=lambda each: len(set(each)))
    return [f"{at}: {each}" if short.count(each) > 1 else each for at, each in enumerate(short, 1)]


def _head(text: str, inches: float, size: float) -> str:
    for count, character in enumerate(text):
        inches -= _ems(character) * size / 72
        if inches < 0:
            return text[:count]
    return text


@cache
def fonts_for(characters: frozenset[str]) -> tuple[tuple[str, ...], bool]:
    """Installed families that have these characters between them, and whether any are left."""
    families = [FONT]
    missing = _missing_from(
        font_manager.findfont(FONT), frozenset(filter(str.isprintable, characters))
    )
    upright = (
        f for f in font_manager.fontManager.ttflist if (f.style, f.weight) == ("normal", 400)
    )
    for font in sorted(upright, key=lambda font: ("Sans" not in font.name, font.name, font.fname)):
        # Last Resort has a placeholder for every character.
        if missing and not font.name.startswith(("Last Resort", ".")):
            left = _missing_from(font.fname, missing)
            families += [font.name] * (left != missing)
            missing = left
    return tuple(families), bool(missing)


def _missing_from(path: str, characters: frozenset[str]) -> frozenset[str]:
    # A font may have been removed since matplotlib listed it.
    with contextlib.suppress(OSError, RuntimeError):
        font = ft2font.FT2Font(str(path))
        return frozenset(c for c in characters if not font.get_char_index(ord(c)))
    return characters
