"""A folder of one target's run, or of several targets', opened to choose settings."""

from distopt.results.designs import Designs
from distopt.results.run import Run
from distopt.results.targets import runs_by_target
from distopt.storage import Location


class SavedRuns(Designs):
    def __init__(self, location: Location, trust: bool = False) -> None:
        self._runs = runs_by_target(location, trust)

    def runs_by_target(self) -> dict[str, Run]:
        return self._runs
