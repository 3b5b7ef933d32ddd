"""Gives a search's islands their turns in this process, for a caller that scores by itself."""

from collections.abc import Iterator

from distopt.engine.search.coordinator import Coordinator, Proposal
from distopt.engine.search.island import Island
from distopt.engine.search.plan import Plan
from distopt.threads import one_thread


class InProcessSearch:
    def __init__(self, plan: Plan) -> None:
        self.coordinator = Coordinator(plan)
        self._islands = [Island(plan, index) for index in range(plan.optimizer.islands)]

    def proposals(self) -> Iterator[Proposal]:
        """Until the search has ended, or has to wait for a loss to be recorded."""
        while due := self.coordinator.take_due():
            for generation, island in due:
                briefing = self.coordinator.brief(generation, island, heard=max(0, generation - 1))
                with one_thread():
                    moves = self._islands[island].propose(briefing)
                yield from self.coordinator.receive(generation, island, moves)
