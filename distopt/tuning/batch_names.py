"""A folder name for each table of a batch, whatever the order of the arguments."""

import hashlib
import itertools
import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath

from distopt.errors import InputError
from distopt.results import layout, written
from distopt.storage import Folder, is_remote
from distopt.tuning.batch_tables import BatchTable
from distopt.tuning.run_folder import holds_run

LONGEST = 80


class BatchNames:
    """The batch's mark records which file each run is of, so that no other file takes its place."""

    def __init__(self, tables: Sequence[BatchTable], folder: Folder | None) -> None:
        self._folder = folder
        self._origins: dict[str, list[str]] = {}
        if folder and layout.BATCH_MARK in folder.names(recursive=False):
            try:
                self._origins = dict(json.loads(folder.read(layout.BATCH_MARK) or "{}"))
            except (ValueError, TypeError) as error:
                raise InputError(f"{folder.locate(layout.BATCH_MARK)} is damaged") from error
        self.tables = _distinctly_named(tables)
        origins = [self._origin(table) for table in self.tables.values()]
        names, taken = list(self.tables), {name.lower() for name in self.tables}
        for at, origin in enumerate(origins):
            earlier = [name for name in self._origins if self._origins[name] == origin]
            is_clear = len(earlier) == origins.count(origin) == 1
            if is_clear and earlier[0] == _safe(earlier[0]) and earlier[0].lower() not in taken:
                names[at] = earlier[0]
        self.tables = dict(zip(names, self.tables.values(), strict=True))
        for name in self.tables:
            if folder and not holds_run(folder / name):
                self.settle(name)

    def check_may_overwrite(self, name: str) -> None:
        table = self.tables[name]
        if not self._folder or table.is_named or self._origins.get(name) == self._origin(table):
            return
        run = self._folder / name
        if name not in self._origins:
            # Format 1 kept no such record, but its first note names the file.
            if layout.SUMMARY not in written.ours(run):
                return
            if f" {table.source}" in json.loads(run.read(layout.SUMMARY))["notes"][0]:
                return
        raise InputError(
            f"{run} holds the run of another file than {table.source}, so it is not overwritten. "
            "Use another --out, remove that folder, or give the table its name in a manifest"
        )

    def settle(self, name: str) -> None:
        self._origins[name] = self._origin(self.tables[name])

    def save(self) -> None:
        if self._folder:
            self._folder.write({layout.BATCH_MARK: json.dumps(self._origins, indent=1).encode()})

    def _origin(self, table: BatchTable) -> list[str]:
        """A relative path stays true when a project is moved, or copied to a cluster."""
        file = _file_of(table)
        if file and self._folder and not is_remote(file):
            out = "." if is_remote(self._folder.location) else self._folder.location
            file = os.path.relpath(file, Path(out).expanduser())
        return [table.label, file]


def _distinctly_named(tables: Sequence[BatchTable]) -> dict[str, BatchTable]:
    """Letter case does not tell names apart, as on many disks."""
    tables = list({(_file_of(table), _options_of(table)): table for table in tables}.values())
    groups = defaultdict(list)
    for table in tables:
        groups[_safe(table.label).lower()].append(table)
    taken = {layout.LEADERBOARD, layout.INDEX}
    plain = {name for name, group in groups.items() if len(group) == 1} - taken
    taken |= plain
    names: dict[int, str] = {}
    for name, group in sorted(groups.items()):
        found = [_safe(group[0].label)] if name in plain else _told_apart(group, taken)
        taken.update(map(str.lower, found))
        names |= dict(zip(map(id, group), found, strict=True))
    return {names[id(table)]: table for table in tables}


def _told_apart(group: list[BatchTable], taken: set[str]) -> list[str]:
    """Adds to equal names what differs between their tables, until that is enough."""
    paths = [PurePosixPath(_file_of(table)) for table in group]
    levels = zip(*(path.parent.parts for path in paths), strict=False)
    shared = len([*itertools.takewhile(lambda level: len(set(level)) == 1, levels)])
    folders = ["-".join(path.parent.parts[shared:]) for path in paths]
    endings = ["".join(path.suffixes).lstrip(".") for path in paths]
    sheets = [table.settings.reading.sheet or "" for table in group]
    targets = [table.settings.roles.target or "" for table in group]

    names = [table.label for table in group]
    steps: list[tuple[list[str], Callable[[str, str], str]]] = [
        (folders, "{1}-{0}".format),
        *((words, "{}-{}".format) for words in (endings, sheets, targets)),
    ]
    for words, joined in steps:
        if len(set(words)) > 1:
            names = list(map(_safe, map(joined, names, words)))
            if len(set(map(str.lower, names)) - taken) == len(group):
                return names
    described = map(repr, zip(folders, endings, map(_options_of, group), strict=True))
    codes = (hashlib.sha256(ascii(each).encode()).hexdigest()[:8] for each in described)
    return [_safe(f"{_safe(name)[: LONGEST - 9]}-{next(codes)}") for name in names]


def _file_of(table: BatchTable) -> str:
    """Links are not resolved, since a table is named after the path that the user gave."""
    if not isinstance(table.source, str | os.PathLike):
        return ""
    file = os.fspath(table.source)
    return file if is_remote(file) else os.path.normpath(Path(file).expanduser().absolute())


def _options_of(table: BatchTable) -> str:
    test_data = table.settings.test_data
    test_file = os.path.relpath(test_data) if isinstance(test_data, str) else ""
    return repr([table.label, table.settings.to_json(), test_file])


def _safe(label: str) -> str:
    return re.sub(r"[^\w.-]+", "_", label)[:LONGEST].strip("._-") or "table"
