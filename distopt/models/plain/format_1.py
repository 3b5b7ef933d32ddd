"""Reads the scikit-learn estimators that format 1 stored with skops, as inert records.

Such a file is a zip of one JSON tree and its arrays. Nothing that it names is imported or called,
so reading it depends on the version of neither library.
"""

import io
import json
import zipfile
from types import SimpleNamespace
from typing import Any

import numpy as np


def read_estimator(content: bytes) -> Any:
    """A record with the estimator's class name and attributes."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return _value(json.loads(archive.read("schema.json")), archive)


def _value(node: dict[str, Any], archive: zipfile.ZipFile) -> Any:
    content: Any = node.get("content")
    match node["__loader__"]:
        case "JsonNode":
            return json.loads(content)
        case "NdArrayNode" if "file" in node:
            return np.load(io.BytesIO(archive.read(node["file"])), allow_pickle=False)[()]
        case "ListNode" | "TupleNode":
            return [_value(each, archive) for each in content]
        case "DictNode":
            return {name: _value(each, archive) for name, each in content.items()}
        case "ObjectNode" | "TreeNode" if content:
            return type(node["__class__"], (SimpleNamespace,), {})(**_value(content, archive) or {})
    return None  # Generators, losses and the like, which predicting does not need.
