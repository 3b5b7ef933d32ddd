"""Reads the journal of `minimize` or `SearchCV` without the user's code, and without its lock."""

import contextlib

from distopt.engine.journal.about import SEARCH, About
from distopt.engine.journal.files import read_segments, split_segment
from distopt.engine.journal.identity import VERSION, Header, version_of
from distopt.engine.journal.records import Records
from distopt.errors import DistoptError, InputError
from distopt.results.search.result import Result
from distopt.storage import Folder, Location

READS = 5


def holds_search(folder: Folder) -> bool:
    """Whether its journal is that of a user's own search, not that of a table's run."""
    return any(_is_of_a_search(header) for header, _ in _segments(folder))


def load_search(location: Location) -> Result:
    """The trials that the journal holds now, also while its search runs."""
    folder = Folder(location)
    segments = [each for each in _segments(folder) if _is_of_a_search(each[0])]
    if not segments:
        raise InputError(f"{folder} holds no trials of minimize or SearchCV")
    newest, records = segments[-1][0], Records()
    for header, lines in segments:
        if header["identity"] == newest["identity"]:
            records.read(lines)
    if version_of(newest) > VERSION:
        raise InputError(f"{folder} holds a search of a newer distopt; upgrade to open it")
    if "about" not in newest:
        raise InputError(
            f"{folder} holds {records.n_trials:,} trials from an earlier distopt, which did not "
            "record their parameters. Repeat the call of minimize or SearchCV that has this "
            "folder as its journal: it keeps those trials and adds what is missing."
        )
    return Result(About.from_json(newest["about"]), records[SEARCH].named.values())


def _is_of_a_search(header: Header) -> bool:
    return "about" in header or header["budgets"].keys() == {SEARCH}


def _segments(folder: Folder) -> list[tuple[Header, list[bytes]]]:
    return list(map(split_segment, _contents(folder).values()))


def _contents(folder: Folder) -> dict[str, bytes]:
    """A search that ends merges its segments, so one may vanish between listing and reading."""
    for _ in range(READS - 1):
        with contextlib.suppress(DistoptError):
            return read_segments(folder)
    return read_segments(folder)
