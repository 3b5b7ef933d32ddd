"""The local --out folder: what a job starts from, and what it may replace when it is back."""

from collections import defaultdict
from collections.abc import Iterable

from distopt.errors import InputError
from distopt.remote.download import Download
from distopt.results import layout
from distopt.results.written import digest
from distopt.storage import CLAIM, UNFINISHED, Folder
from distopt.tuning.run_folder import check_usable, distopts_files


def run_files(folder: Folder) -> list[str]:
    """What a run or a batch wrote there, and nothing that a user put beside it."""
    names = folder.names()
    runs = _by_run(names, layout.BATCH_MARK in names)
    return [run + name for run in runs for name in distopts_files(folder / run)]


def receive(download: Download, folder: Folder) -> bool:
    """Writes the runs in `download`, if it has any. All is checked before the first write."""
    files = {n: c for n, c in download.files.items() if not n.endswith((CLAIM, UNFINISHED))}
    if not files:
        return False
    is_batch = layout.BATCH_MARK in files
    runs = _by_run(files, is_batch)
    check_usable(folder, for_batch=is_batch)
    with folder.claimed():
        for run in filter(None, runs):
            check_usable(folder / run)
        here = _by_run(folder.names(), is_batch)
        replaced = {
            run: {*distopts_files(folder / run), *(n for n in here[run] if run + n in files)}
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
            summary = run + layout.SUMMARY if layout.SUMMARY in names else None
            folder.write({run + name: files[run + name] for name in names}, replacing=summary)
            folder.delete([run + name for name in replaced[run] if name not in names])
    return True


def _by_run(names: Iterable[str], is_batch: bool) -> defaultdict[str, list[str]]:
    """The names inside each run's folder, by its prefix: "table/", or "" for the top."""
    runs = defaultdict(list)
    for name in names:
        start = name.find("/") + 1 if is_batch else 0
        runs[name[:start]].append(name[start:])
    return runs
