"""The record from which a search can be rebuilt.

It is a folder of numbered JSON Lines segments, because an object store cannot append. Each
segment opens with the run's identity and stands alone. Whatever is missing or torn is simply
proposed and scored again, with the same result.
"""

import json
import math
import time
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from distopt.arrays import Floats
from distopt.engine.journal.about import SEARCH
from distopt.engine.journal.files import read_segments, split_segment
from distopt.engine.journal.format_1 import EarlierTrials
from distopt.engine.journal.identity import VERSION, DifferentRun, Identity, version_of
from distopt.engine.journal.records import (
    Records,
    RoundRecord,
    named_trial_line,
    proposal_line,
    round_line,
    trial_line,
)
from distopt.engine.journal.segment_writer import BackgroundWriter, SegmentWriter
from distopt.engine.search.coordinator import Proposal
from distopt.engine.search.island import IslandMoves
from distopt.engine.search.trial import Candidate, Outcome, Trial
from distopt.storage import Folder, is_remote

COMMIT_SECONDS = 0.5


class Journal:
    """Without a folder it keeps nothing."""

    def __init__(
        self,
        folder: Folder | None = None,
        identity: Identity | None = None,
        retry_failed: bool = False,
        replaced: Sequence[str] = (),
    ) -> None:
        """The `replaced` segments are not read, and are removed once there is a new one."""
        identity = identity or Identity({}, [])
        self._folder, self._identity = folder, identity
        self._retry_failed = retry_failed
        self._candidates: dict[int, Candidate] = {}
        """Of a user's own search, whose trials are written with their parameters."""
        self._records, format_1 = Records(), Records()
        self._lines: list[str] = []
        segments = []  # Of today's format.
        for name, content in (read_segments(folder) if folder else {}).items():
            if name in replaced:
                continue
            header, lines = split_segment(content)
            identity.check(folder, header)
            if version_of(header) == VERSION:
                self._lines += self._records.read(lines)
                segments.append(name)
            else:
                format_1.read(lines)
        for plan in identity.plans if identity.users_objective else []:
            # A search that only the clock ended has no budget in its header.
            if (held := max(self._records[plan.name].trials, default=-1) + 1) > plan.n_trials:
                raise DifferentRun(
                    f"{folder} holds {held:,} trials, and n_trials is {plan.n_trials:,}. Ask for "
                    "at least as many, or open them with distopt.load."
                )
        self._writer: SegmentWriter | None = None
        if folder:
            writer = BackgroundWriter if is_remote(folder.location) else SegmentWriter
            self._writer = writer(folder, identity, segments, replaced)

        self._earlier = EarlierTrials(format_1, identity)
        for search in list(self._earlier.records):
            for number, (point, outcome) in self._records[search].trials.items():
                self._earlier.compare(search, number, np.array(point), outcome)
        self.notice = "" if segments else self._earlier.notice(folder)
        """What the user should be told about a journal of format 1."""
        self._committed = len(self._lines)
        # A user's search can be looked at while it runs, so it must not wait for its first trial.
        self._committed_at = -math.inf if identity.about else time.monotonic()
        self._seconds_at_risk = 0.0

    @property
    def n_recorded(self) -> int:
        """How many scored trials it held when it was opened."""
        return self._records.n_trials

    def best(self, search: str) -> tuple[list[float], Outcome] | None:
        """The point and outcome of the best trial that it held when it was opened."""
        scored = (each for each in self._records[search].trials.values() if each[1].status == "ok")
        return min(scored, key=lambda each: each[1].loss, default=None)

    def reach(self, search: str) -> int:
        """How many trials the search must have, to include every one that is recorded."""
        numbers = [*self._records[search].trials, *self._earlier.records[search].trials]
        return max(numbers, default=-1) + 1

    def moves(self, search: str, generation: int, island: int) -> IslandMoves | None:
        key = generation, island
        return self._records[search].moves.get(key) or self._earlier.records[search].moves.get(key)

    def outcome(self, search: str, number: int, point: Floats) -> Outcome | None:
        if recorded := self._records[search].outcome(number, point):
            return None if self._retry_failed and recorded.status == "failed" else recorded
        if (reused := self._earlier.reusable(search, number, point)) and self._identity.about:
            # Without its point, because a later trial may yet show that its loss is stale.
            self._lines.append(named_trial_line(self._trial(number, reused)))
        return reused

    def round(self, number: int) -> RoundRecord | None:
        return self._records.rounds.get(number)

    def add_round(self, number: int, record: RoundRecord) -> None:
        if self._folder:
            self._lines.append(round_line(number, record))

    def add_proposal(self, search: str, proposal: Proposal) -> None:
        first = proposal.candidates[0]
        if self._identity.about:
            self._candidates |= {each.number: each for each in proposal.candidates}
        if self._folder and (first.generation, first.island) not in self._records[search].moves:
            self._lines.append(proposal_line(search, proposal))

    def add_outcome(self, search: str, number: int, point: Floats, outcome: Outcome) -> None:
        if self._folder:
            self._lines.append(
                named_trial_line(self._trial(number, outcome), point)
                if self._identity.about
                else trial_line(search, number, point, outcome)
            )
            self._seconds_at_risk += outcome.seconds
            self._earlier.compare(search, number, point, outcome)

    def commit_if_due(self) -> None:
        if max(time.monotonic() - self._committed_at, self._seconds_at_risk) >= COMMIT_SECONDS:
            self._append_new()

    def commit(self) -> None:
        """Returns once everything is stored."""
        self._append_new()
        if self._writer:
            self._writer.flush()

    def compact(self) -> None:
        """Commits everything as one segment, then removes the others."""
        if self._writer and (self._committed < len(self._lines) or self._writer.is_scattered):
            self._writer.merge(list(dict.fromkeys(self._lines)))
            self._note_commit()

    def _trial(self, number: int, outcome: Outcome) -> Trial:
        each = self._candidates[number]
        place = each.generation, each.island, each.search, each.origin
        return Trial(number, each.params, *place, outcome)

    def _append_new(self) -> None:
        if self._writer and self._committed < len(self._lines):
            self._writer.append(self._lines[self._committed :])
            self._note_commit()

    def _note_commit(self) -> None:
        self._committed, self._committed_at = len(self._lines), time.monotonic()
        self._seconds_at_risk = 0.0


def all_failed_segments(folder: Folder) -> list[str]:
    """Those of a user's search in which every trial failed.

    The cause may have passed or the function been mended, so such a search begins again.
    """
    names, records = defaultdict(list), defaultdict[str, Records](Records)
    for name, content in read_segments(folder).items():
        header, lines = split_segment(content)
        if "about" in header and version_of(header) == VERSION:
            search = json.dumps(header["identity"], sort_keys=True)
            names[search].append(name)
            records[search].read(lines)
    return [
        name
        for search, held in records.items()
        if all(trial.status == "failed" for trial in held[SEARCH].named.values())
        for name in names[search]
    ]
