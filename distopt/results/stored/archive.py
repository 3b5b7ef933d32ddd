"""Arrays and JSON values in one .npz file, with nothing pickled."""

import io
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

_JSON = "json"


def pack(values: Mapping[str, Any]) -> bytes:
    arrays: dict[str, Any] = {k: v for k, v in values.items() if isinstance(v, np.ndarray)}
    plain = {name: value for name, value in values.items() if name not in arrays}
    arrays[_JSON] = np.frombuffer(json.dumps(plain, default=np.generic.item).encode(), np.uint8)
    if objects := [name for name, array in arrays.items() if array.dtype.hasobject]:
        raise ValueError(f"arrays of objects would be pickled: {', '.join(objects)}")
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


def unpack(content: bytes) -> dict[str, Any]:
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        values = dict(archive)
    return json.loads(values.pop(_JSON).tobytes()) | values


def pack_sections(sections: Mapping[str, Mapping[str, Any]]) -> bytes:
    """Each value goes under the name `section.key`."""
    return pack({f"{n}.{key}": v for n, section in sections.items() for key, v in section.items()})


def unpack_sections(content: bytes) -> dict[str, dict[str, Any]]:
    sections: dict[str, dict[str, Any]] = {}
    for name, value in unpack(content).items():
        section, _, key = name.partition(".")
        sections.setdefault(section, {})[key] = value
    return sections
