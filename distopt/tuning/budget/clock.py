"""A time budget. It only says when the search must stop, and never what the search tries."""

import contextlib
import math
import time
from collections.abc import Iterator
from contextvars import ContextVar

from distopt.evaluation.study import Study
from distopt.results.analysis.insights import MOST_FITTED_ROWS

TOLERANCE = 0.1
REPORT_SECONDS = 4.0
"""To draw the figures, besides the fits and predictions that they need."""
WRITING_SECONDS, SECONDS_PER_PREDICTION = 0.2, 4e-6

_STARTED: ContextVar[float | None] = ContextVar("started", default=None)


@contextlib.contextmanager
def started_at(moment: float) -> Iterator[None]:
    """Counts the first budget from a moment before the call, such as a command's start."""
    token = _STARTED.set(moment)
    try:
        yield
    finally:
        _STARTED.reset(token)


class Clock:
    def __init__(self, budget: float | None) -> None:
        self.with_report, self._budget = False, budget or math.inf
        self._end = (_STARTED.get() or time.monotonic()) + self._budget
        _STARTED.set(None)
        self._waited = self._worked = 0.0
        self.fits_within_groups = 0
        """How many more fits each member of the winner needs."""

    @property
    def is_limited(self) -> bool:
        return self._end < math.inf

    @property
    def overrun(self) -> bool:
        return time.monotonic() > self._end + TOLERANCE * self._budget

    def note_round(self, waited: float, worked: float) -> None:
        """The seconds that a round took, and those that its trials took on all workers."""
        self._waited += waited
        self._worked += worked

    def deadline(self, study: Study, bags: list[tuple[int, float]]) -> float:
        """When the search must stop, given each final bag's members and the seconds for one."""
        workers = max(1.0, self._worked / self._waited) if self._waited else 1.0
        fits, rows = [members * seconds for members, seconds in bags], len(study.data.y)
        written = len(study.outer_splits[0].searched) + len(study.outer_splits[0].test)
        predictions = written * len(bags) * max(1, len(study.data.schema.classes))
        needed = max(sum(fits) / workers, *fits, 0.0)
        needed += WRITING_SECONDS + SECONDS_PER_PREDICTION * predictions
        if self.with_report:
            # It fits one member of each bag again, on a sample, to see which features matter.
            sampled = min(1.0, MOST_FITTED_ROWS / rows)
            needed += REPORT_SECONDS + sampled * sum(seconds for _, seconds in bags)
        return self._end - needed
