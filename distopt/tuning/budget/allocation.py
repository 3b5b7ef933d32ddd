"""Shares out the work of a table's searches, round by round.

Work is counted and never timed, and a round does not know how many follow. So a run of less
effort is the beginning of one with more.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

EFFORTS = {"quick": 1, "default": 6, "best": 11}
"""How many rounds each has."""
FIRST_ROUND = 1.2e7
"""Its work, over the table's size: its rows to the power 0.6, and more if it is wide."""
GROWTH = 1.5
"""Of all the work so far, from one round to the next."""
DOUBT = 0.5
"""How much of its promise a family keeps once it has been tried."""
CHEAP = 0.06
"""As a share of all the work."""
USUAL_BY = 5
"""The round in which the usual families are tried, if they have not earned it before."""
FEW_ROWS = 500
"""With fewer, they are tried in the first round: each costs little, and a simple one often wins."""


def rounds_wanted(effort: str | None, time_budget: float | None) -> float:
    return math.inf if time_budget and not effort else EFFORTS[effort or "default"]


def work_after(rounds: int, rows: int, columns: int, nested: bool) -> float:
    """What one outer split may have spent. A nested test has six of them."""
    size = rows**0.6 * max(columns / 10, 1) ** 0.25
    return FIRST_ROUND * size * GROWTH ** (rounds - 1) / (1 + nested)


@dataclass
class SearchState:
    """One family's search, as the allocator sees it."""

    promise: float
    tunability: float
    estimates: Sequence[float]
    """The work of each of its presets,"""
    typical: float
    """and of an average point of its space."""
    spent: list[float]
    """The work of each of its trials so far."""
    most: int
    expected: bool = False
    """Whether it gets a first trial at any cost, and its other presets if they are cheap."""
    share: float = 0.0
    """Of the blend."""
    new_share: float = 0.0
    """The part of that which the last round's trials hold."""

    @property
    def worth(self) -> float:
        """What it is taken to gain each time that its work grows by the same factor."""
        if not self.spent:
            return self.promise
        return DOUBT * self.promise + self.tunability * (self.share + self.new_share)

    def cost(self, trial: int) -> float:
        tried = min(len(self.spent), len(self.estimates))
        correction = sum(self.spent[:tried]) / sum(self.estimates[:tried]) if tried else 1.0
        if trial < len(self.estimates):
            return correction * self.estimates[trial]
        # Costs vary much, so the estimate counts for as much as two trials do.
        known = [correction * self.typical] * 2 + self.spent[tried:]
        return sum(known) / len(known)


def allocate(states: Sequence[SearchState], total: float) -> list[int]:
    """How many trials each is to have, so that all the work comes to about `total`.

    Returns diminish, so the next trial goes to the family with the most worth for its work so far
    and that trial's.
    """
    counts = [len(each.spent) for each in states]
    work = [sum(each.spent) for each in states]

    def after_next(at: int) -> float:
        return work[at] + states[at].cost(counts[at])

    def is_owed(at: int) -> bool:
        cheap = counts[at] < len(states[at].estimates) and after_next(at) <= CHEAP * total
        return states[at].expected and (cheap or not counts[at])

    while open_ := [at for at, each in enumerate(states) if counts[at] < each.most]:
        owed = list(filter(is_owed, open_))
        best = max(owed or open_, key=lambda at: states[at].worth / after_next(at))
        if not owed and sum(work) + states[best].cost(counts[best]) / 2 > total:
            # The family with the most promise is tried even if it takes more than the round has.
            best = max(open_, key=lambda at: states[at].promise)
            if counts[best]:
                break
        work[best] = after_next(best)
        counts[best] += 1
    return counts
