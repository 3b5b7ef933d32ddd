"""`load`: opens whatever an entry point has stored."""

from typing import TYPE_CHECKING

from distopt.results import layout
from distopt.results.search.loading import holds_search, load_search
from distopt.results.search.result import Result
from distopt.storage import Folder, Location

if TYPE_CHECKING:
    from distopt.api.batch import Batch
    from distopt.results.run import Run


def load(location: Location, *, trust: bool = False) -> "Run | Batch | Result":
    """Opens the folder at `location`.

    A run folder of `tune` gives a `Run`, and the folder of a batch or of several targets a `Batch`.
    A journal of `minimize` or `SearchCV` gives a `Result` with the trials so far, also while its
    search runs.

    It runs none of the folder's content as code, unless `trust` lets it unpickle the user's own
    estimators that a run was given.
    """
    folder = Folder(location)
    names = folder.names(recursive=False) if folder.exists() else None
    if names and layout.BATCH_MARK in names:
        return _load_batch(folder, trust)
    if names is not None and layout.SUMMARY not in names and holds_search(folder):
        return load_search(location)
    from distopt.results import run  # It imports scikit-learn, which a journal does not need.

    return run.load(location, trust=trust)


def _load_batch(folder: Folder, trust: bool) -> "Batch":
    from distopt.api.batch import Batch
    from distopt.results import targets
    from distopt.tables import read_own_csv

    runs, failures = targets.finished_runs(folder, trust), targets.failures(folder.location)
    return Batch(read_own_csv(folder.read(layout.LEADERBOARD)), runs, failures)
