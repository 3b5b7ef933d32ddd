"""What a user may choose about a report."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Integral
from typing import Any, Self

from distopt.errors import InputError
from distopt.results.formats import DPI, FORMATS, LEAST_DPI, MOST_DPI, USUAL_FORMATS
from distopt.tables.read.table import name_and_value

_SPELLINGS = {"tif": "tiff", "jpeg": "jpg"}
OF_INPUTS = ("model", "label", "surface", "curves", "at", "fix")


@dataclass(frozen=True)
class ReportOptions:
    """The options of `distopt report`. `labels` and `fix` are dicts, or lists of NAME=TEXT."""

    labels: Any = None
    dpi: int = DPI
    formats: Sequence[str] = USUAL_FORMATS
    model: str | None = None
    label: Any = None
    """The class whose probability is drawn."""
    surface: Sequence[str] | None = None
    curves: Sequence[str] | None = None
    at: Sequence[Any] | None = None
    fix: Any = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        known = [field.name for field in fields(cls)]
        if unknown := sorted(given.keys() - known):
            raise InputError(f"a report has no option {unknown[0]!r}; it has {', '.join(known)}")
        options = cls(**{name: value for name, value in given.items() if value is not None})
        if not isinstance(options.dpi, Integral) or not LEAST_DPI <= options.dpi <= MOST_DPI:
            raise InputError(
                f"--dpi must be a whole number from {LEAST_DPI} to {MOST_DPI}, got {options.dpi!r}"
            )
        named = options.formats.split(",") if isinstance(options.formats, str) else options.formats
        plain = (str(each).lower().strip(". ") for each in named)
        formats = tuple(dict.fromkeys(_SPELLINGS.get(each, each) for each in plain))
        if not formats or not {*formats} <= {*FORMATS}:
            raise InputError(f"--format takes {', '.join(FORMATS)}; got {','.join(formats)!r}")
        return replace(options, formats=formats)

    def among(self, names: Collection[str]) -> Self:
        """With `labels` and `fix` as dicts. Only the `names` tell which = ends a name."""
        labels, fix = _pairs(self.labels, names, "--label"), _pairs(self.fix, names, "--fix")
        return replace(self, labels=labels, fix=fix)


def _pairs(given: Any, names: Collection[str], option: str) -> dict[str, Any]:
    if isinstance(given, Mapping):
        return dict(given)
    pairs = {}
    for text in [given] if isinstance(given, str) else given or ():
        if not isinstance(text, str) or "=" not in text:
            raise InputError(f"{option} takes NAME=VALUE, got {text!r}")
        name, value = name_and_value(text, names)
        pairs[name if name in names else name.strip()] = (value or "").strip()
    return pairs
