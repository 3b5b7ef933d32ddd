"""Which tables a batch tunes, and with what settings."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from distopt.errors import InputError
from distopt.storage import Folder, Location
from distopt.tables import SUFFIXES, Source, is_table, table_stem
from distopt.tuning.manifest import is_manifest, read_manifest
from distopt.tuning.search_options import as_list
from distopt.tuning.settings import Settings, canonical

Sources: TypeAlias = Location | Sequence[Location] | Mapping[str, Source]


@dataclass(frozen=True)
class BatchTable:
    label: str
    """The name that was given to it, or else its file's; with its target, if there are several."""
    is_named: bool
    source: Source
    settings: Settings


def list_tables(sources: Sources, options: Mapping[str, Any]) -> list[BatchTable]:
    """`options` override a manifest's defaults, and a table's own entry overrides both."""
    options = {name: value for name, value in canonical(options).items() if value is not None}
    if isinstance(sources, Mapping):
        each = [one_per_target(source, options, str(name)) for name, source in sources.items()]
    else:
        # Going through a DataFrame would give its column names, which look like paths.
        listed = [sources] if hasattr(sources, "columns") else as_list(sources)
        each = [_tables_at(source, options) for source in listed]
    if not any(each):
        raise InputError("the batch has no tables")
    return [table for tables in each for table in tables]


def one_per_target(
    source: Source, options: Mapping[str, Any], name: str | None = None
) -> list[BatchTable]:
    targets = as_list(options.get("target")) or [None]
    stem = table_stem(str(source)) if name is None else name
    tables = []
    for target in targets:
        # Another target is as unknown as this one when the time comes to predict.
        others = [other for other in targets if other != target]
        own = {**options, "target": target, "drop": as_list(options.get("drop")) + others}
        label = "-".join(filter(None, [stem, str(target) if others else ""]))
        tables.append(BatchTable(label, name is not None, source, Settings.of(own)))
    return tables


def tables_in(folder: Folder) -> list[str]:
    # A leading dot or ~$ marks what an editor or a spreadsheet leaves behind.
    names = [name for name in folder.names(recursive=False) if not name.startswith((".", "~$"))]
    return [folder.locate(name) for name in names if is_table(name)]


def _tables_at(source: Any, options: Mapping[str, Any]) -> list[BatchTable]:
    if not isinstance(source, str | os.PathLike):
        raise InputError("a batch takes paths, or a dict from names to paths and DataFrames")
    if is_manifest(source):
        manifest, tables = read_manifest(source), []
        for entry in manifest.tables:
            path, name = entry.pop("path"), str(entry.pop("name")) if "name" in entry else None
            own = canonical(manifest.defaults) | dict(options) | canonical(entry)
            tables += one_per_target(path, own, name)
        return tables
    folder = Folder(source)
    paths = tables_in(folder) if folder.exists() else [folder.location]
    if not paths:
        raise InputError(f"{folder} holds no tables ({', '.join(sorted(SUFFIXES))})")
    return [table for path in paths for table in one_per_target(path, options)]
