"""A figure with its own style, laid out in inches and saved to the same bytes every time."""

import contextlib
import math
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure

from distopt.results.figures.saving import saved
from distopt.results.figures.subjects import Subject
from distopt.results.figures.text import NORMAL, SMALL, TITLE, fonts_for, shortened
from distopt.results.formats import DPI
from distopt.results.run import Run
from distopt.results.text.names import Names

PAGE, COLUMN = 7.0, 3.5
"""A journal's usual widths, in inches."""
SHARED_LABEL, LEGEND_ROW = 0.32, 0.19

# Okabe and Ito's colours, which stay apart under every kind of colour blindness.
BLUE, RED, GREEN, ORANGE, PINK, SKY = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#E69F00",
    "#CC79A7",
    "#56B4E9",
)
BLACK, GREY, YELLOW = "#000000", "#8C8C8C", "#F0E442"
COLOURS = (BLUE, RED, GREEN, BLACK, PINK, ORANGE, SKY)
_DASHES = ("-", "--", "-.", ":")

_STYLE = {
    "font.size": NORMAL,
    "text.parse_math": False,
    "text.hinting": "none",  # It takes a fifth of the time to draw, and print has no need of it.
    "axes.titlesize": TITLE,
    "axes.titley": 1.0,  # Left to itself, a title measures every tick label on every draw.
    "axes.titlepad": 4,
    "axes.titlelocation": "left",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1.3,
    "lines.markeredgewidth": 0,
    "legend.fontsize": NORMAL,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # Journals refuse the default, Type 3.
    "svg.fonttype": "none",
    "svg.hashsalt": "distopt",
    **{f"{axis}tick.labelsize": SMALL for axis in "xy"},
    **{f"{axis}tick.major.size": 2.5 for axis in "xy"},
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
    **{f"{axis}tick.major.pad": 2 for axis in "xy"},
}


class Margins(NamedTuple):
    """The inches around each panel, for its labels. No layout engine runs: they are slow."""

    left: float = 0.72
    right: float = 0.16
    bottom: float = 0.52
    top: float = 0.08


class StyledFigure(Figure):
    """Ticks are made while drawing, so it draws in its style too, whoever saves it."""

    fonts: tuple[str, ...] = ()
    lacks_glyphs = False
    """Whether some name has characters that no installed font has, as a PNG would need."""

    def draw(self, renderer: RendererBase) -> None:
        with _styled(self.fonts):
            super().draw(renderer)

    def get_tightbbox(self, *args: Any, **options: Any) -> Any:
        with _styled(self.fonts):
            return super().get_tightbbox(*args, **options)

    def panels(
        self,
        count: int,
        height: float | None,
        margins: Margins = Margins(),  # noqa: B008 (immutable)
        *,
        columns: int = 1,
        header: float = 0.0,
        shared_x: str = "",
        shared_y: str = "",
    ) -> list[Axes]:
        """Fills the figure with rows of panels, `height` inches high or else square.

        `header` leaves room for a legend, and the shared labels stand once for all panels.
        """
        width, rows = self.get_figwidth(), math.ceil(count / columns)
        aside, footer = SHARED_LABEL * bool(shared_y), SHARED_LABEL * bool(shared_x)
        across = (width - aside) / columns
        inner = across - margins.left - margins.right
        height = height or inner
        down = margins.top + height + margins.bottom
        total = math.ceil(20 * (header + rows * down + footer)) / 20
        self.set_figheight(total)

        left, bottom = aside + margins.left, footer + margins.bottom
        if shared_x:
            middle = (left + width - margins.right) / 2
            label = shortened(shared_x, 2 * (width - middle), NORMAL, lines=2)
            self.supxlabel(label, x=middle / width, y=footer / total, va="top", size=NORMAL)
        if shared_y:
            middle = bottom + ((rows - 1) * down + height) / 2
            label = shortened(shared_y, 2 * min(middle, total - middle), NORMAL, lines=2)
            self.supylabel(
                label, x=aside / width, y=middle / total, ha="right", ma="center", size=NORMAL
            )
        corners = (
            (left + at % columns * across, bottom + (rows - 1 - at // columns) * down)
            for at in range(count)
        )
        return [
            self.add_axes((x / width, y / total, inner / width, height / total)) for x, y in corners
        ]

    def top_legend(self, handles: list[Artist], **options: Any) -> None:
        """A legend along the top."""
        layout: dict[str, Any] = {
            "loc": "upper center",
            "ncols": len(handles),
            "borderaxespad": 0.1,
        }
        self.legend(handles=handles, **layout | options)

    def side_legend(
        self, axes: Axes, handles: list[Artist], labels: list[str], title: str | None = None
    ) -> None:
        """To the right of `axes`. Given outright, a label that starts with _ is shown too."""
        layout: dict[str, Any] = {"borderaxespad": 0, "handlelength": 2.6, "alignment": "left"}
        axes.legend(
            handles, labels, title=title, loc="upper left", bbox_to_anchor=(1.02, 1), **layout
        )

    def colour_scale(self, painted: Any, axes: Axes) -> Axis:
        """Adds a colour bar to the right of `axes`, and returns its axis."""
        inches = axes.bbox.width / self.dpi
        place = axes.inset_axes((1 + 0.12 / inches, 0, 0.14 / inches, 1))
        bar = self.colorbar(painted, cax=place, spacing="proportional")
        # A smooth bar would be an embedded bitmap; edges hide the seams between its strips.
        bar.solids.set(rasterized=False, edgecolor="face")  # type: ignore[union-attr]
        return place.yaxis

    def to_bytes(self, kind: str, dpi: int = DPI) -> bytes:
        """`kind` is one of `FORMATS`."""
        return self.to_files([(kind, dpi)])[kind, dpi]

    def to_files(self, wanted: Iterable[tuple[str, int]]) -> dict[tuple[str, int], bytes]:
        """`to_bytes` for each kind and dpi."""
        with _styled(self.fonts):
            return saved(self, wanted)

    def _repr_png_(self) -> bytes:
        """Lets a notebook show it, though pyplot was never imported."""
        return self.to_bytes("png")


def line_style(at: int) -> dict[str, Any]:
    """The dashes tell lines apart in a black and white print."""
    return {"color": COLOURS[at % len(COLOURS)], "ls": _DASHES[at % len(_DASHES)]}


def columns_for(panels: int) -> int:
    return 2 if panels == 4 else min(3, panels)


@contextlib.contextmanager
def new_figure(
    subject: Subject, width: float = PAGE, names: Names | None = None
) -> Iterator[StyledFigure]:
    """What is added inside the block takes the style; the user's settings return after it."""
    texts = [*_users_text(subject), *(names.labels.values() if names else ())]
    fonts, lacks_glyphs = fonts_for(frozenset("".join(texts)))
    with _styled(fonts):
        figure = StyledFigure(figsize=(width, width))
        figure.fonts, figure.lacks_glyphs = fonts, lacks_glyphs
        yield figure


def _users_text(subject: Subject) -> list[str]:
    if not isinstance(subject, Run):
        texts = (text for each in subject.parameters for text in (each["name"], *each["options"]))
        return [*subject.objectives, *texts]
    schema = subject.table.schema
    names = [schema.target, schema.exposure or "", *map(str, schema.classes)]
    return names + [name for column in schema.features for name in (column.name, *column.levels)]


@contextlib.contextmanager
def _styled(fonts: tuple[str, ...]) -> Iterator[None]:
    style = _STYLE | {
        "font.family": [*fonts, "sans-serif"],
        "font.sans-serif": ["DejaVu Sans", "Arial"],
    }
    with matplotlib.style.context(style, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield
