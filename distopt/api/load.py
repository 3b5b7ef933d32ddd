"""`load`: opens whatever an entry point has stored."""

from typing import TYPE_CHECKING

from distopt.results import layout
from distopt.results.search.loading import holds_search, load_search
from distopt.results.search.result import Result
from distopt.storage import Folder, Location

if TYPE_CHECKING:
    from distopt.results.run import Run


def load(location: Location, *, trust: bool = False) -> "Run | Result":
    """Opens the folder at `location`.

    A run folder of `tune` gives a `Run`. A journal of `minimize` or `SearchCV` gives a `Result`
    with the trials so far, also while its search runs.

    It runs none of the folder's content as code, unless `trust` lets it unpickle the user's own
    estimators that a run was given.
    """
    folder = Folder(location)
    is_unfinished = folder.exists() and layout.SUMMARY not in folder.names(recursive=False)
    if is_unfinished and holds_search(folder):
        return load_search(location)
    from distopt.results import run  # It imports scikit-learn, which a journal does not need.

    return run.load(location, trust=trust)
