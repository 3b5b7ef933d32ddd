"""Saves a figure as journals ask for it, to the same bytes every time."""

import functools
import io
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from PIL import Image

_BITMAPS: dict[str, dict[str, Any]] = {
    "png": {"format": "png", "compress_level": 3},  # A third faster than 6, and a tenth larger.
    "tiff": {"format": "tiff", "compression": "tiff_lzw"},
    "jpg": {"format": "jpeg", "quality": 95, "subsampling": 0},
}
_UNDATED: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def saved(figure: Figure, wanted: Iterable[tuple[str, int]]) -> dict[tuple[str, int], bytes]:
    """For each kind of file and dpi. A thread compresses the bitmaps while the rest is drawn."""
    wanted = list(dict.fromkeys(wanted))
    pixels = functools.cache(functools.partial(_pixels, figure))
    with ThreadPoolExecutor(1) as pool:
        bitmaps = {
            (kind, dpi): pool.submit(_bitmap, pixels(dpi), kind, dpi)
            for kind, dpi in wanted
            if kind in _BITMAPS
        }
        vectors = {each: _vector(figure, *each) for each in wanted if each not in bitmaps}
        return vectors | {each: content.result() for each, content in bitmaps.items()}


def _vector(figure: Figure, kind: str, dpi: int) -> bytes:
    figure.savefig(out := io.BytesIO(), format=kind, dpi=dpi, metadata=_UNDATED[kind])
    return out.getvalue()


def _pixels(figure: Figure, dpi: int) -> np.ndarray:
    before = figure.dpi
    try:
        figure.set_dpi(dpi)
        width, height = np.round(figure.get_size_inches() * dpi).astype(int)
        figure.draw(renderer := RendererAgg(width, height, dpi))
    finally:
        figure.set_dpi(before)
    pixels = np.asarray(renderer.buffer_rgba())
    # Each text keeps its renderer, which would keep the pixels for as long as the figure lasts.
    RendererAgg.__init__(renderer, 1, 1, dpi)
    return pixels


def _bitmap(pixels: np.ndarray, kind: str, dpi: int) -> bytes:
    """`savefig` would keep the alpha channel, which journals refuse and which costs time."""
    out = io.BytesIO()
    Image.fromarray(pixels).convert("RGB").save(out, dpi=(dpi, dpi), **_BITMAPS[kind])
    return out.getvalue()
