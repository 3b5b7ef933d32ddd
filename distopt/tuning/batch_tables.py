"""Which tables a batch tunes, under what names and with what settings."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any, TypeAlias

from distopt.errors import InputError
from distopt.storage import Folder, Location
from distopt.tables import SUFFIXES, Source
from distopt.tuning.manifest import is_manifest, read_manifest
from distopt.tuning.search_options import as_list
from distopt.tuning.settings import Settings, canonical

Sources: TypeAlias = Location | Sequence[Location] | Mapping[str, Source]


@dataclass(frozen=True)
class BatchTable:
    name: str
    """Safe as the name of its run folder."""
    source: Source
    settings: Settings


def list_tables(sources: Sources, options: Mapping[str, Any]) -> list[BatchTable]:
    """`options` override a manifest's defaults, and a table's own entry overrides both."""
    options = {name: value for name, value in canonical(options).items() if value is not None}
    if isinstance(sources, Mapping):
        tables = [
            t
            for name, source in sources.items()
            for t in one_per_target(str(name), source, options)
        ]
    else:
        tables = [table for source in _each(sources) for table in _tables_at(source, options)]
    if not tables:
        raise InputError("the batch has no tables")
    return with_distinct_names(tables)


def one_per_target(name: str, source: Source, options: Mapping[str, Any]) -> list[BatchTable]:
    targets = as_list(options.get("target")) or [None]
    tables = []
    for target in targets:
        # Another target is as unknown as this one when the time comes to predict.
        others = [other for other in targets if other != target]
        own = {**options, "target": target, "drop": as_list(options.get("drop")) + others}
        label = "-".join(filter(None, [name, str(target) if others else ""]))
        tables.append(BatchTable(_folder_name(label), source, Settings.of(own)))
    return tables


def with_distinct_names(tables: list[BatchTable]) -> list[BatchTable]:
    """Numbers the later ones of a name. Letter case does not count, as on many disks."""
    taken, seen = {table.name.lower() for table in tables}, Counter[str]()
    distinct = []
    for table in tables:
        name = table.name
        seen[name.lower()] += 1
        number = seen[name.lower()]
        while seen[table.name.lower()] > 1 and name.lower() in taken:
            name, number = f"{table.name}-{number}", number + 1
        taken.add(name.lower())
        distinct.append(replace(table, name=name))
    return distinct


def _each(sources: Any) -> list[Any]:
    # Going through a DataFrame would give its column names, which look like paths.
    return [sources] if hasattr(sources, "columns") else as_list(sources)


def _tables_at(source: Any, options: Mapping[str, Any]) -> list[BatchTable]:
    if not isinstance(source, str | os.PathLike):
        raise InputError("a batch takes paths, or a dict from names to paths and DataFrames")
    if is_manifest(source):
        manifest, tables = read_manifest(source), []
        for entry in manifest.tables:
            path = entry.pop("path")
            name = str(entry.pop("name", _stem(path)))
            tables += one_per_target(
                name, path, canonical(manifest.defaults) | dict(options) | canonical(entry)
            )
        return tables
    folder = Folder(source)
    paths = [folder.location]
    if folder.exists():
        # A leading dot or ~$ marks what an editor or a spreadsheet leaves behind.
        names = [name for name in folder.names(recursive=False) if not name.startswith((".", "~$"))]
        paths = [
            folder.locate(name) for name in names if PurePosixPath(name).suffix.lower() in SUFFIXES
        ]
        if not paths:
            raise InputError(f"{folder} holds no tables ({', '.join(sorted(SUFFIXES))})")
    return [table for path in paths for table in one_per_target(_stem(path), path, options)]


def _stem(path: str) -> str:
    return PurePosixPath(path).stem


def _folder_name(label: str) -> str:
    return re.sub(r"[^\w.-]+", "_", label).strip("._-")[:80] or "table"
