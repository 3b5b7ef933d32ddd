"""The local --out folder: what a job starts from, and what it may replace when it is back."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable

from distopt.errors import InputError
from distopt.remote.download import Download
from distopt.results import layout
from distopt.storage import CLAIM, UNFINISHED, Folder


def run_files(folder: Folder) -> list[str]:
    """What a run or a batch wrote there, and nothing that a user put beside it."""
    names = folder.names()
    runs = _by_run(names, layout.BATCH_MARK in names)
    return [run + name for run, inside in runs.items() for name in inside if _is_ours(name)]


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def receive(download: Download, folder: Folder) -> bool:
    """Writes the runs in `download`, if it has any. All is checked before the first write."""
    files = {n: c for n, c in download.files.items() if not n.endswith((CLAIM, UNFINISHED))}
    if not files:
        return False
    is_batch = layout.BATCH_MARK in files
    runs = _by_run(files, is_batch)
    layout.check_usable(folder, for_batch=is_batch)
    with folder.claimed():
        for run in filter(None, runs):
            layout.check_usable(folder / run)
        here = _by_run(folder.names(), is_batch)
        replaced = {
            run: [name for name in here[run] if _is_ours(name) or run + name in files]
            for run in runs
        }
        for name in (run + name for run in runs for name in replaced[run]):
            content = folder.read(name)
            if content != files.get(name) and digest(content) != download.found.get(name):
                raise InputError(
                    f"{folder} holds a run that this job did not start from ({name} differs); "
                    "fetch into a new or empty folder"
                )
        # The batch's own files come first, since they mark the folder as one to go on with.
        for run, names in sorted(runs.items()):
            names.sort(key=lambda name: name == layout.SUMMARY)
            folder.write({run + n: files[run + n] for n in names}, replacing=run + layout.SUMMARY)
            folder.delete([run + name for name in replaced[run] if name not in names])
    return True


def _by_run(names: Iterable[str], is_batch: bool) -> defaultdict[str, list[str]]:
    """The names inside each run's folder, by its prefix: "table/", or "" for the top."""
    runs = defaultdict(list)
    for name in names:
        start = name.find("/") + 1 if is_batch else 0
        runs[name[:start]].append(name[start:])
    return runs


def _is_ours(name: str) -> bool:
    return layout.is_run_file(name) or name in (layout.BATCH_MARK, layout.INDEX)
