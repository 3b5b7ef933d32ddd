"""The lines of a journal, and what they say once read."""

import json
from collections import defaultdict
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np

from distopt.arrays import Floats
from distopt.engine.search.coordinator import Proposal
from distopt.engine.search.island import IslandMoves
from distopt.engine.search.trial import Outcome, Trial
from distopt.engine.search.trial_table import as_plain

_OUTCOME = [each.name for each in fields(Outcome)]
_ALWAYS_WRITTEN = ("status", "loss", "folds", "cause", "seconds")
_NAMED = ("search", "params", "generation", "island", "origin")


@dataclass
class SearchRecords:
    moves: dict[tuple[int, int], IslandMoves] = field(default_factory=dict)
    """By generation and island."""
    trials: dict[int, tuple[list[float], Outcome]] = field(default_factory=dict)
    """By number, the point and its outcome."""
    named: dict[int, Trial] = field(default_factory=dict)
    """By number, the trials that were written with their parameters."""

    def outcome(self, number: int, point: Floats) -> Outcome | None:
        recorded = self.trials.get(number)
        return recorded[1] if recorded and recorded[0] == point.tolist() else None


class RoundRecord(NamedTuple):
    """What was decided before a round. Both are by search."""

    allowances: dict[str, int]
    kept: dict[str, list[int]]
    """The earlier trials that were still of use."""


class Records(defaultdict[str, SearchRecords]):
    """By search."""

    def __init__(self) -> None:
        super().__init__(SearchRecords)
        self.rounds: dict[int, RoundRecord] = {}

    @property
    def n_trials(self) -> int:
        return sum(len(search.trials) for search in self.values())

    def read(self, lines: list[bytes]) -> list[str]:
        """Takes in the lines before the first that is torn or damaged, and returns them."""
        whole = []
        for line in lines:
            try:
                self._take(json.loads(line))
            except (ValueError, KeyError, TypeError):
                break
            whole.append(line.decode())
        return whole

    def _take(self, record: dict[str, Any]) -> None:
        if "round" in record:
            self.rounds[record["round"]] = RoundRecord(record["allowances"], record["kept"])
            return
        search = self[record["search"]]
        if "trial" in record:
            outcome = Outcome(**{name: record[name] for name in _OUTCOME if name in record})
            number = record["trial"]
            if "point" in record:
                search.trials[number] = record["point"], outcome
            if "params" in record:
                named = {name: record[name] for name in _NAMED}
                search.named[number] = Trial(number, outcome=outcome, **named)
        else:
            points = np.array(record["points"], float)[:, None]
            origins = record.get("origins", ["replayed"] * len(points))
            moves = IslandMoves(np.array(record["individuals"], int), points, origins)
            search.moves[record["generation"], record["island"]] = moves


def proposal_line(search: str, proposal: Proposal) -> str:
    first = proposal.candidates[0]
    record = {
        "search": search,
        "generation": first.generation,
        "island": first.island,
        "individuals": proposal.scored.individuals.tolist(),
        "points": proposal.scored.points.tolist(),
        "origins": [candidate.origin for candidate in proposal.candidates],
    }
    return json.dumps(record)


def round_line(number: int, record: RoundRecord) -> str:
    return json.dumps({"round": number, **record._asdict()})


def trial_line(search: str, number: int, point: Floats, outcome: Outcome) -> str:
    return json.dumps(_trial_record(search, number, point, outcome))


def named_trial_line(trial: Trial, point: Floats | None = None) -> str:
    """Without a point the trial is only on show: no resume takes its loss."""
    record = _trial_record(trial.search, trial.number, point, trial.outcome)
    named = {name: getattr(trial, name) for name in _NAMED}
    return json.dumps(record | named | {"params": as_plain(trial.params)})


def _trial_record(
    search: str, number: int, point: Floats | None, outcome: Outcome
) -> dict[str, Any]:
    place = {} if point is None else {"point": point.tolist()}
    values = {name: getattr(outcome, name) for name in _OUTCOME}
    written = {name: value for name, value in values.items() if value or name in _ALWAYS_WRITTEN}
    return {"search": search, "trial": number, **place, **written}
