"""The optimizers for people who have their own loop."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from distopt.api.search.starts import Starts, starting_points
from distopt.engine.journal.about import SEARCH, About
from distopt.engine.search.goals import Bounds, Direction, Goals, stored
from distopt.engine.search.in_process import InProcessSearch
from distopt.engine.search.trial import Candidate, Outcome, Trial
from distopt.errors import InputError
from distopt.optimizers.base import Optimizer
from distopt.results.search.result import Result
from distopt.spaces.space import Space, SpaceLike
from distopt.tuning.search_options import RandomState, SearchOptions
from distopt.values import own_copy


@dataclass(frozen=True, slots=True)
class AskedCandidate(Candidate):
    """A copy that its user may edit, or send to another process."""

    codes: tuple[float, ...] = field(repr=False)
    """By these it is known again, which its `params` need not allow."""


class Search:
    """Asks for candidates and is told their results; gives the same trials as `minimize`.

    >>> search = Search({"x": Real(-5, 5)}, n_trials=50, random_state=0)
    >>> while candidates := search.ask():
    ...     for candidate in candidates:
    ...         search.tell(candidate, (candidate.params["x"] - 1) ** 2)

    `space`, `direction`, `objectives`, `constraints`, `optimizer`, `n_trials`, `random_state` and
    `starts` are those of `minimize`. A search and its candidates can be pickled.
    """

    def __init__(
        self,
        space: SpaceLike,
        *,
        direction: Direction = "min",
        objectives: Mapping[str, Direction] | None = None,
        constraints: Mapping[str, Bounds] | None = None,
        optimizer: str | Optimizer = "mvo",
        n_trials: int = 100,
        random_state: RandomState = None,
        starts: Starts = None,
    ) -> None:
        options, searched = SearchOptions.of(locals()), Space(space)
        self._goals = Goals.of(direction, objectives, constraints)
        points = starting_points(starts, searched)
        plan = options.plan(SEARCH, searched, points, n_objectives=len(self._goals.objectives))
        self._search = InProcessSearch(plan)
        self._coordinator = self._search.coordinator
        self._untold: dict[tuple[int, tuple[float, ...]], Candidate] = {}
        """By number and codes."""

    @property
    def best(self) -> Trial | None:
        """Its `loss` is negated where the first objective is maximised."""
        return self._coordinator.best

    @property
    def trials(self) -> list[Trial]:
        """The finished trials, as the records that callbacks get."""
        return self._coordinator.trials

    @property
    def result(self) -> Result:
        """The trials so far, as `minimize` returns them."""
        return Result(About.of(SEARCH, self._coordinator.plan, self._goals), self.trials)

    @property
    def finished(self) -> bool:
        """Whether the search has ended, so that there is nothing more to ask for."""
        return self._coordinator.finished

    @property
    def pending(self) -> list[Candidate]:
        """The candidates that were asked for and not yet told, as after a restart."""
        return [_handed_out(each, codes) for (_, codes), each in self._untold.items()]

    def ask(self) -> list[Candidate]:
        """New candidates, to be scored in any order.

        Empty when the search is finished, or while it waits to be told of `pending` ones.
        """
        asked: list[Candidate] = []
        for proposal in self._search.proposals():
            for each, codes in zip(proposal.candidates, map(tuple, proposal.codes), strict=True):
                self._untold[each.number, codes] = each
                asked.append(_handed_out(each, codes))
        return asked

    def tell(self, candidate: Candidate, loss: float | Mapping[str, Any]) -> None:
        """Records what `minimize`'s function would return: a number or a dict. NaN is a failure."""
        if not isinstance(candidate, AskedCandidate):
            raise InputError(f"tell takes a candidate that ask gave, got {candidate!r}")
        if (key := (candidate.number, candidate.codes)) not in self._untold:
            raise InputError(
                f"candidate {candidate.number} is not waiting for a loss: it has been told, or is "
                "of another search. `pending` lists those that are."
            )
        outcome = Outcome.of([stored(self._goals.scores(loss))])
        self._coordinator.record(self._untold.pop(key), outcome)


def _handed_out(candidate: Candidate, codes: tuple[float, ...]) -> AskedCandidate:
    values = {each.name: own_copy(getattr(candidate, each.name)) for each in fields(candidate)}
    return AskedCandidate(**values, codes=codes)
