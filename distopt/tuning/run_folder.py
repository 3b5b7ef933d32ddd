"""What a new run may do to the folder that it is given."""

import contextlib
from collections.abc import Mapping
from pathlib import PurePath

from distopt.engine.journal.files import SEGMENT, read_segments, segments
from distopt.engine.journal.identity import DifferentRun, Identity
from distopt.engine.journal.journal import Journal
from distopt.errors import InputError
from distopt.results import layout, written
from distopt.storage import CLAIM, UNFINISHED, Folder, Location
from distopt.tables import is_table

REPLACEMENT = ".replacement"
"""Holds the journal of a run that overwrites another, so that the other stays whole meanwhile."""

_OTHER_FILE_KINDS = (".html", ".json", ".pdf", ".pkl", ".pickle", ".joblib", ".png", ".gz", ".tar")


def holds_run(folder: Folder) -> bool:
    return bool(segments(folder)) or layout.SUMMARY in written.ours(folder)


def out_folder(out: Location | None) -> Folder | None:
    """Refuses to make a folder under a name by which the user meant a file."""
    folder = None if out is None else Folder(out)
    if folder and _is_files_name(name := folder.location) and not folder.exists():
        check_usable(folder)
        raise InputError(
            f"--out names the folder for the results, and cannot write a {PurePath(name).suffix} "
            f"file. Name a folder, such as {name.rpartition('.')[0]}"
        )
    return folder


def as_folders_name(name: str) -> str:
    """With a closing slash, if it could be taken for a file's."""
    return name + "/" * _is_files_name(name)


def check_usable(folder: Folder, for_batch: bool = False) -> None:
    """Refuses a folder that holds files, unless the same kind of run has been there."""
    if folder.is_file():
        raise InputError(f"{folder} is a file; name a new or empty folder")
    top = [name for name in folder.names(recursive=False) if not _is_scratch(name)]
    if (layout.BATCH_MARK in top) if for_batch else holds_run(folder):
        return
    if others := top or [name for name in folder.names() if not _is_scratch(name)]:
        raise InputError(
            f"{folder} holds other files, such as {others[0]}; name a new or empty folder"
        )


def distopts_files(folder: Folder) -> list[str]:
    """All that a later run goes on from, and nothing that a user put beside it."""
    marks = {written.RECORD, layout.BATCH_MARK}.intersection(folder.names(recursive=False))
    return [*sorted(marks), *written.ours(folder), *_replacement_files(folder)]


class RunFolder:
    """Gives a run its journal, and takes its results."""

    def __init__(self, folder: Folder, identity: Identity, overwrite: bool) -> None:
        self._folder, self._identity = folder, identity
        self.is_replacing = overwrite and holds_run(folder)
        if overwrite:
            folder.delete(_replacement_files(folder))
        else:
            # An overwrite that was interrupted goes on like any other run.
            with contextlib.suppress(DifferentRun):
                self.is_replacing = Journal(folder / REPLACEMENT, identity).n_recorded > 0

    def journal(self) -> Journal:
        place = self._folder / REPLACEMENT if self.is_replacing else self._folder
        return Journal(place, self._identity)

    def publish(self, files: Mapping[str, bytes]) -> None:
        folder = self._folder
        if self.is_replacing:
            written.replace(
                folder, {**read_segments(folder / REPLACEMENT), **files}, lambda _: True
            )
            folder.delete(_replacement_files(folder))
        else:
            written.replace(folder, files, lambda name: not SEGMENT.fullmatch(name))


def _replacement_files(folder: Folder) -> list[str]:
    return [f"{REPLACEMENT}/{name}" for name in segments(folder / REPLACEMENT)]


def _is_files_name(name: str) -> bool:
    is_known = is_table(name) or PurePath(name).suffix.lower() in _OTHER_FILE_KINDS
    return is_known and not name.endswith("/")


def _is_scratch(name: str) -> bool:
    return name == CLAIM or name.endswith(UNFINISHED)
