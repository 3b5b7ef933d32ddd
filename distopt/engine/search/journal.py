"""The record from which a search can be rebuilt.

It is a folder of numbered JSON Lines segments, because an object store cannot append. Each
segment opens with the run's identity and stands alone. Whatever is missing or torn is simply
proposed and scored again, with the same result.
"""

import hashlib
import json
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from distopt.arrays import Floats
from distopt.engine.search.coordinator import Proposal
from distopt.engine.search.plan import Plan
from distopt.engine.search.trial import Outcome
from distopt.errors import InputError
from distopt.optimizers.base import Moves
from distopt.storage import Folder

SEGMENT = re.compile(r"journal/(\d+)\.jsonl")
COMMIT_SECONDS = 0.5
LONGEST_SHOWN = 60

Header = dict[str, Any]


class Journal:
    """Without a folder it keeps nothing."""

    def __init__(self, folder: Folder | None = None, header: Header | None = None) -> None:
        self._folder, self._header = folder, header or {}
        self._proposals: dict[tuple[str, int, int], dict[str, Any]] = {}
        self._outcomes: dict[tuple[str, int], dict[str, Any]] = {}
        self._lines: list[str] = []
        self._segments: list[str] = []
        if folder:
            self._segments = sorted(filter(SEGMENT.fullmatch, folder.names("journal")), key=_number)
            for segment in self._segments:
                self._read(folder.read(segment))
        self._committed = len(self._lines)
        self._committed_at = time.monotonic()
        self._seconds_at_risk = 0.0

    @staticmethod
    def header(identity: Mapping[str, Any], plans: Sequence[Plan]) -> Header:
        """What must be the same for a resume, and the budgets, which may grow."""
        spaces = "".join(f"{plan.space}{plan.starts}" for plan in plans)
        identity = {**identity, "search space": hashlib.sha256(stable(spaces).encode()).hexdigest()}
        budgets = {plan.name: int(plan.n_trials) for plan in plans}
        return json.loads(json.dumps({"identity": identity, "budgets": budgets}))

    @property
    def n_recorded(self) -> int:
        """How many scored trials it held when it was opened."""
        return len(self._outcomes)

    def moves(self, search: str, generation: int, island: int) -> Moves | None:
        record = self._proposals.get((search, generation, island))
        if record is None:
            return None
        return Moves(np.array(record["individuals"]), np.array(record["points"])[:, None])

    def outcome(self, search: str, number: int, point: Floats) -> Outcome | None:
        record = self._outcomes.get((search, number))
        if record is None or record["point"] != point.tolist():
            return None
        return Outcome(**{name: record[name] for name in Outcome.__slots__})

    def add_proposal(self, search: str, proposal: Proposal) -> None:
        first = proposal.candidates[0]
        if self._folder and (search, first.generation, first.island) not in self._proposals:
            self._add(
                search=search,
                generation=first.generation,
                island=first.island,
                individuals=proposal.scored.individuals.tolist(),
                points=proposal.scored.points.tolist(),
            )

    def add_outcome(self, search: str, number: int, point: Floats, outcome: Outcome) -> None:
        if self._folder:
            fields = {name: getattr(outcome, name) for name in Outcome.__slots__}
            self._add(search=search, trial=number, point=point.tolist(), **fields)
            self._seconds_at_risk += outcome.seconds

    def commit_if_due(self) -> None:
        if max(time.monotonic() - self._committed_at, self._seconds_at_risk) >= COMMIT_SECONDS:
            self.commit()

    def commit(self) -> None:
        if self._committed < len(self._lines):
            self._write(self._lines[self._committed :])

    def compact(self) -> None:
        """Commits everything as one segment, then removes the others."""
        if self._folder and (self._committed < len(self._lines) or len(self._segments) > 1):
            self._write(list(dict.fromkeys(self._lines)))
            self._folder.delete(self._segments[:-1])
            del self._segments[:-1]

    def _add(self, **record: Any) -> None:
        self._lines.append(json.dumps(record))

    def _write(self, lines: list[str]) -> None:
        assert self._folder
        name = f"journal/{_number(self._segments[-1]) + 1 if self._segments else 1:06}.jsonl"
        self._folder.write({name: "\n".join([json.dumps(self._header), *lines, ""]).encode()})
        self._segments.append(name)
        self._committed, self._committed_at = len(self._lines), time.monotonic()
        self._seconds_at_risk = 0.0

    def _read(self, segment: bytes) -> None:
        for line, record in _whole_records(segment):
            if "identity" in record:
                check_same_run(self._folder, record, self._header)
                continue
            self._lines.append(line)
            if "trial" in record:
                self._outcomes[record["search"], record["trial"]] = record
            else:
                self._proposals[record["search"], record["generation"], record["island"]] = record


def check_same_run(folder: Folder | None, stored: Header, wanted: Header) -> None:
    before, now = stored["identity"], wanted["identity"]
    changed = [name for name in before | now if before.get(name) != now.get(name)]
    # Spaces follow the data and the models, so they are news only if nothing else changed.
    changed = [name for name in changed if name != "search space"] or changed
    changes = [_describe(name, before.get(name), now.get(name)) for name in changed] or [
        f"trials (was {budget}, now {wanted['budgets'][search]}; they can only grow)"
        for search, budget in stored["budgets"].items()
        if wanted["budgets"].get(search, budget) < budget
    ][:1]
    if changes:
        raise InputError(
            f"{folder} holds a different run. Changed: {'; '.join(changes)}. "
            "Use another folder, or start afresh with --overwrite (overwrite=True)."
        )


def stable(text: str) -> str:
    """Drops the memory addresses from reprs, which differ from one process to the next."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text)


def _number(segment: str) -> int:
    return int(SEGMENT.sub(r"\1", segment))


def _whole_records(segment: bytes) -> Iterator[tuple[str, dict[str, Any]]]:
    for line in segment.splitlines():
        try:
            yield line.decode(), json.loads(line)
        except ValueError:
            return


def _describe(name: str, before: Any, now: Any) -> str:
    detail = f"(was {before}, now {now})"
    return name if len(detail) > LONGEST_SHOWN else f"{name} {detail}"
