"""Going on from a journal of format 1, whose identity cannot vouch for its losses.

Its candidates are tried again under their old numbers. Its files are only ever read.
"""

import dataclasses
import math
from typing import Any

import numpy as np

from distopt.arrays import Floats
from distopt.engine.journal.identity import Identity
from distopt.engine.journal.records import Records, SearchRecords
from distopt.engine.search.in_process import InProcessSearch
from distopt.engine.search.plan import Plan
from distopt.engine.search.trial import Outcome
from distopt.errors import DistoptError
from distopt.optimizers.base import Optimizer
from distopt.values import without_addresses

AGREEMENTS_NEEDED = 5
LATER_SETTINGS = ("ramp",)
"""Of optimizers. No identity of format 1 has them."""


def optimizer_settings(optimizer: Optimizer) -> dict[str, Any]:
    """As the identity of a table's run has them."""
    return {k: v for k, v in dataclasses.asdict(optimizer).items() if k not in LATER_SETTINGS}


def optimizer_text(optimizer: Optimizer) -> str:
    """As the identity of a user's own search has it."""
    text = without_addresses(repr(optimizer))
    for name in LATER_SETTINGS:
        text = text.replace(f", {name}={getattr(optimizer, name, None)!r}", "")
    return text


class EarlierTrials:
    """A user's own objective may be costly, so its losses are reused once the first trials have
    scored the same again. Its best trial is always scored again, and so is all of a table's run.
    """

    def __init__(self, records: Records, identity: Identity) -> None:
        self.records = Records()
        self._n_found, self._n_replayed = records.n_trials, 0
        self._may_reuse = identity.users_objective
        self._agreements, self._reused = 0, False
        for plan in identity.plans:
            if plan.name in records and _begins_alike(plan, search := records[plan.name]):
                self.records[plan.name] = search
                self._n_replayed += sum(number < plan.n_trials for number in search.trials)
        losses = [each.loss for search in records.values() for _, each in search.trials.values()]
        self._best_loss = min(filter(math.isfinite, losses), default=math.inf)

    def notice(self, folder: object) -> str:
        if not self._n_found:
            return ""
        scoring = (
            "They keep their losses if the first few and the best score the same again"
            if self._may_reuse
            else "They are scored again, because this version computes losses differently"
        )
        left_out = self._n_found - self._n_replayed
        sentences = [
            f"{folder} holds {self._n_found:,} trials from an earlier distopt",
            self._n_replayed and f"The search goes on from {self._n_replayed:,} of them. {scoring}",
            left_out and f"{left_out:,} are left out, because their searches have changed since",
            "The earlier journal's files stay as they are.",
        ]
        return ". ".join(sentence for sentence in sentences if sentence)

    def reusable(self, search: str, number: int, point: Floats) -> Outcome | None:
        if self._may_reuse and self._agreements >= AGREEMENTS_NEEDED:
            outcome = self.records[search].outcome(number, point)
            if outcome and outcome.status == "ok" and outcome.loss > self._best_loss:
                self._reused = True
                return outcome
        return None

    def compare(self, search: str, number: int, point: Floats, today: Outcome) -> None:
        before = self.records[search].outcome(number, point)
        if not (self._may_reuse and before and before.status == "ok"):
            return
        self._agreements += 1
        self._may_reuse = math.isclose(before.loss, today.loss, rel_tol=1e-9)
        if self._reused and not self._may_reuse:
            raise DistoptError(
                f"trial {number} no longer gives the loss that an earlier distopt recorded. "
                "Run the same search again: it will reuse none of those losses."
            )


def _begins_alike(plan: Plan, recorded: SearchRecords) -> bool:
    """Whether today's first generation is the recorded one.

    Format 1 holds points and not parameters. These follow from the seed, the optimizer, the
    space's coordinates and where in it the starting points lie.
    """
    alike = []
    for proposal in InProcessSearch(plan).proposals():
        first = proposal.candidates[0]
        if first.generation == 0 and (before := recorded.moves.get((0, first.island))):
            today, then = proposal.scored.points, before.options[:, 0]
            alike.append(np.array_equal(today[: len(then)], then[: len(today)]))
    return any(alike) and all(alike)
