"""Saves a figure as journals ask for it, to the same bytes every time."""

import io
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


def saved(figure: Figure, kind: str, dpi: int) -> bytes:
    out = io.BytesIO()
    if kind in _BITMAPS:
        _bitmap(figure, dpi).save(out, dpi=(dpi, dpi), **_BITMAPS[kind])
    else:
        figure.savefig(out, format=kind, dpi=dpi, metadata=_UNDATED[kind])
    return out.getvalue()


def _bitmap(figure: Figure, dpi: int) -> Image.Image:
    """`savefig` would keep the alpha channel, which journals refuse and which costs time."""
    before = figure.dpi
    try:
        figure.set_dpi(dpi)
        width, height = np.round(figure.get_size_inches() * dpi).astype(int)
        figure.draw(renderer := RendererAgg(width, height, dpi))
    finally:
        figure.set_dpi(before)
    return Image.fromarray(np.asarray(renderer.buffer_rgba())).convert("RGB")
