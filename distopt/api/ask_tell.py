"""The optimizers for people who have their own loop."""

from collections.abc import Iterable

from threadpoolctl import ThreadpoolController

from distopt.engine.search.coordinator import Coordinator
from distopt.engine.search.island import Island
from distopt.engine.search.trial import Candidate, Outcome, Trial
from distopt.errors import InputError
from distopt.optimizers.base import Optimizer
from distopt.spaces.space import Params, Space, SpaceLike
from distopt.tuning.search_options import RandomState, SearchOptions


class Search:
    """Asks for candidates and is told their losses; gives the same trials as `minimize`.

    >>> search = Search({"x": Real(-5, 5)}, n_trials=50, random_state=0)
    >>> while candidates := search.ask():
    ...     for candidate in candidates:
    ...         search.tell(candidate, (candidate.params["x"] - 1) ** 2)
    """

    def __init__(
        self,
        space: SpaceLike,
        *,
        optimizer: str | Optimizer = "mvo",
        n_trials: int = 100,
        random_state: RandomState = None,
        starts: Iterable[Params] = (),
    ) -> None:
        options = SearchOptions.of(locals())
        plan = options.plan("search", Space(space), starts)
        self._coordinator = Coordinator(plan)
        self._islands = [Island(plan, index) for index in range(plan.optimizer.islands)]
        self._threads = ThreadpoolController()
        self._untold: dict[int, Candidate] = {}

    @property
    def best(self) -> Trial | None:
        return self._coordinator.best

    @property
    def trials(self) -> list[Trial]:
        return self._coordinator.trials

    @property
    def finished(self) -> bool:
        return self._coordinator.finished

    def ask(self) -> list[Candidate]:
        """New candidates, to be scored in any order.

        Empty when the search is finished, or while it waits to be told of earlier ones.
        """
        candidates: list[Candidate] = []
        for generation, island in self._coordinator.take_due():
            briefing = self._coordinator.brief(generation, island, heard=max(0, generation - 1))
            with self._threads.limit(limits=1):
                moves = self._islands[island].propose(briefing)
            for proposal in self._coordinator.receive(generation, island, moves):
                candidates += proposal.candidates
        self._untold |= {candidate.number: candidate for candidate in candidates}
        return candidates

    def tell(self, candidate: Candidate, loss: float) -> None:
        """Records a candidate's loss. NaN marks a failure, which ranks last."""
        if self._untold.get(candidate.number) is not candidate:
            raise InputError(f"candidate {candidate.number} is not waiting for a loss")
        outcome = Outcome.of([{"loss": float(loss)}])
        self._coordinator.record(self._untold.pop(candidate.number), outcome)
