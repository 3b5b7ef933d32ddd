"""The optimizers for people who have their own loop."""

from collections.abc import Iterable
from dataclasses import replace

from threadpoolctl import ThreadpoolController

from distopt.engine.search.coordinator import Coordinator
from distopt.engine.search.island import Island
from distopt.engine.search.trial import Candidate, Outcome, Trial
from distopt.errors import InputError
from distopt.optimizers.base import Optimizer
from distopt.spaces.space import Params, Space, SpaceLike
from distopt.tuning.search_options import RandomState, SearchOptions
from distopt.values import own_copy


class Search:
    """Asks for candidates and is told their losses; gives the same trials as `minimize`.

    >>> search = Search({"x": Real(-5, 5)}, n_trials=50, random_state=0)
    >>> while candidates := search.ask():
    ...     for candidate in candidates:
    ...         search.tell(candidate, (candidate.params["x"] - 1) ** 2)

    `space` maps each parameter to a `Real`, an `Integer` or a list of options. `optimizer`, a name
    or an instance, proposes `n_trials` distinct candidates, beginning with the parameters listed
    in `starts`. The same `random_state` gives the same ones.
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
        self._untold: dict[int, tuple[Candidate, Candidate]] = {}
        """By number: the copy that was handed out, which its user may edit, and the original."""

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
        copies = [replace(each, params=own_copy(each.params)) for each in candidates]
        self._untold |= {pair[0].number: pair for pair in zip(copies, candidates, strict=True)}
        return copies

    def tell(self, candidate: Candidate, loss: float) -> None:
        """Records a candidate's loss. NaN marks a failure, which ranks last."""
        handed_out, original = self._untold.get(candidate.number, (None, candidate))
        if handed_out is not candidate:
            raise InputError(f"candidate {candidate.number} is not waiting for a loss")
        outcome = Outcome.of([{"loss": float(loss)}])
        del self._untold[candidate.number]
        self._coordinator.record(original, outcome)
