"""A batch's TOML manifest: `[defaults]`, then a `[[tables]]` entry for each table."""

import os
import tomllib
from typing import Any, NamedTuple

from distopt.errors import InputError
from distopt.storage import Location, is_remote, read_bytes

FILE_OPTIONS = ("path", "test_data")
"""The options that name files; relative ones start from the manifest's folder."""


class Manifest(NamedTuple):
    defaults: dict[str, Any]
    tables: list[dict[str, Any]]


def is_manifest(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and os.fspath(source).lower().endswith(".toml")


def read_manifest(location: Location) -> Manifest:
    try:
        content = tomllib.loads(read_bytes(location).decode("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{location} is not valid TOML: {error}") from error
    defaults, tables = content.pop("defaults", {}), content.pop("tables", None)
    well_formed = isinstance(defaults, dict) and isinstance(tables, list) and not content
    if not well_formed or not all(
        isinstance(t, dict) and isinstance(t.get("path"), str) for t in tables
    ):
        raise InputError(
            f"{location} must hold [[tables]] entries, each with a path, "
            "and nothing else but [defaults]"
        )
    folder = os.path.dirname(location)  # noqa: PTH120 (pathlib would mangle s3://)
    return Manifest(_anchored(defaults, folder), [_anchored(table, folder) for table in tables])


def _anchored(options: dict[str, Any], folder: str) -> dict[str, Any]:
    options = {name.replace("-", "_"): value for name, value in options.items()}
    for name in FILE_OPTIONS:
        if name in options and not is_remote(path := str(options[name])):
            options[name] = os.path.join(folder, os.path.expanduser(path))  # noqa: PTH111, PTH118
    return options
