"""From a study's searches to its blend, its fitted models and its findings."""

from collections import Counter
from collections.abc import Container
from dataclasses import replace
from typing import Any

import numpy as np

from distopt.arrays import Floats
from distopt.engine.journal.journal import Journal
from distopt.engine.schedule.job import Call, Job
from distopt.engine.search.trial_table import as_plain
from distopt.evaluation.fold_predictions import keeps_stages
from distopt.evaluation.known_groups.learning import Evidence
from distopt.evaluation.known_groups.splits import SplitsWithin, splits_within_groups
from distopt.evaluation.selection.blend import Blend, blend_of
from distopt.evaluation.selection.predictions import (
    Predictions,
    predict_baselines,
    predict_test_rows,
)
from distopt.evaluation.selection.ranking import BLEND, ModelPredictions, winner_of
from distopt.evaluation.study import Study
from distopt.progress import Progress
from distopt.results import layout
from distopt.results.stored import publish
from distopt.results.stored.publish import Files
from distopt.tuning.budget.clock import Clock
from distopt.tuning.budget.final_bags import affordable, final_bags, refit_params, refit_work
from distopt.tuning.budget.library import KeptTrial
from distopt.tuning.budget.rounds import Rounds
from distopt.tuning.known_groups import gather_evidence
from distopt.tuning.searches import UNTRIED, SearchSet

LARGE_CELLS = 2_000_000
"""With more, the search's cached work makes way for the final fits."""


class _Finalists:
    """Of one outer split: each family's best candidate, and those that the blend may draw on."""

    def __init__(self, pool: list[KeptTrial], bests: dict[str, tuple[int, int]]) -> None:
        self.pool = [each for each in pool if each.family in bests]
        by_key = {(each.search, each.trial.number): each for each in pool}
        self.bests = {family: by_key[key] for family, key in bests.items()}
        self.blend: Blend | None = None
        self.predicted = {
            each: Predictions(each.out_of_fold, each.out_of_fold[:0], each.out_of_fold[:0])
            for each in self.pool
        }
        self.seen: dict[KeptTrial, Floats] = {}
        """The saved models' predictions for the table's rows."""

    @property
    def shares(self) -> dict[KeptTrial, float]:
        """Of all that are needed, the families' best first."""
        shares = zip(self.pool, self.blend.shares.tolist(), strict=True) if self.blend else ()
        return dict.fromkeys(self.bests.values(), 0.0) | {c: s for c, s in shares if s}

    def keep_only(self, wanted: Container[KeptTrial]) -> None:
        """And each family's best. The blend has to be made again."""
        self.pool = [each for each in self.pool if each in wanted or each in self.bests.values()]
        self.predicted, self.blend = {each: self.predicted[each] for each in self.pool}, None

    def note(self, candidate: KeptTrial, **predictions: Floats) -> None:
        self.predicted[candidate] = replace(self.predicted[candidate], **predictions)

    def compared(self, baselines: dict[str, Predictions[Floats]]) -> ModelPredictions:
        own = {family: self.predicted[each] for family, each in self.bests.items()}
        return ModelPredictions(own | baselines, self.blend, list(self.predicted.values()))


def search_and_fit(
    study: Study,
    search_set: SearchSet,
    journal: Journal,
    about: dict[str, Any],
    progress: Progress,
    clock: Clock,
) -> Job[Files]:
    if journal.n_recorded:
        progress.say(f"Resuming: the journal holds {journal.n_recorded:,} trials")
    within = splits_within_groups(study, search_set.settings.split_repeats)
    clock.fits_within_groups = len(within.folds) if within else 0
    rounds, settings = Rounds(study, search_set, journal, clock), search_set.settings
    yield from rounds.run(progress)

    finalists = _finalists(study, search_set, rounds, progress)
    if settings.blend and len(finalists[0].bests) > 1:
        yield from _blend(finalists)
        if study.is_sampled:
            for own in finalists:
                own.keep_only(affordable(study, own.shares, rounds.work))
            yield from _blend(finalists)
    baselines = yield from _test(study, finalists)
    files, members, refits = yield from _fit(study, finalists[0], rounds.work)
    compared = [own.compared(each) for own, each in zip(finalists, baselines, strict=True)]
    of_groups = None
    if within:
        of_groups = yield from _of_groups(study, within, finalists[0], compared[0])

    header = about["header"]
    if settings.allocates:
        header = header | {"budgets": {c.plan.name: c.n_scored for c in rounds.coordinators}}
    about = about | {
        "header": header,
        "members": members,
        "searches": search_set.described(),
        "skipped": search_set.skipped,
        "rounds": rounds.completed if settings.allocates else None,
        "out_of_time": settings.time_budget if rounds.out_of_time else None,
        "stopped": rounds.cut_short and not rounds.out_of_time,
        "stopped_early": [name for name, each in finalists[0].bests.items() if each.rounds],
        "stopped_by_other_folds": keeps_stages(study.outer_splits[0], search_set.shapes[0].classes),
        "refits": refits,
    }
    evidence = compared, of_groups, search_set.trials(rounds.coordinators), about
    (findings,) = yield [Call(publish.findings, evidence, needs_room=True)]
    return files | findings


def _finalists(
    study: Study, search_set: SearchSet, rounds: Rounds, progress: Progress
) -> list[_Finalists]:
    known = set(search_set.skipped)
    winners = search_set.winners(rounds.coordinators)
    left_out = {name: why for name, why in search_set.skipped.items() if name not in known}
    for family, why in left_out.items():
        if why != UNTRIED:
            progress.say(f"Leaving out {family}: {why}")
    if untried := [family for family, why in left_out.items() if why == UNTRIED]:
        progress.say(f"Not tried at this effort: {', '.join(untried)}")
    return [
        _Finalists(
            rounds.library.of_outer(outer),
            {f: (at, best.number) for (own, f), (at, best) in winners.items() if own == outer},
        )
        for outer in range(len(study.outer_splits))
    ]


def _blend(finalists: list[_Finalists]) -> Job[None]:
    stacks = [np.array([each.out_of_fold for each in own.pool]) for own in finalists]
    blends = yield [Call(blend_of, each, each[0]) for each in enumerate(stacks)]
    for own, blend in zip(finalists, blends, strict=True):
        own.blend = blend


def _test(study: Study, finalists: list[_Finalists]) -> Job[list[dict[str, Predictions[Floats]]]]:
    """Notes the finalists' predictions for the test rows, and returns the baselines' for all."""
    calls, large = {}, _is_large(study)
    for outer, (own, split) in enumerate(zip(finalists, study.outer_splits, strict=True)):
        longest_first = sorted(own.shares, key=lambda each: -refit_work(study, each))
        for each in longest_first if len(split.test) else ():
            if each.test is None:
                params = refit_params(study, outer, each, len(split.train), 1)
                near = None if large else each.search
                calls[own, each] = Call(
                    predict_test_rows, (outer, each.family, params), near, large
                )
            else:
                own.note(each, test=each.test)
    baselines = [Call(predict_baselines, (outer,)) for outer in range(len(finalists))]
    results = yield [*calls.values(), *baselines]
    for (own, each), predicted in zip(calls, results, strict=False):
        own.note(each, test=predicted)
    return results[len(calls) :]


def _fit(
    study: Study, own: _Finalists, spent: float
) -> Job[tuple[Files, dict[str, Any], dict[str, str]]]:
    """The saved models' files, what the summary says of each, and remarks on those refitted."""
    shares = own.shares
    alone = min(shares, key=lambda each: each.trial.loss)
    bags = final_bags(study, shares if own.blend else shares | {alone: 1.0}, spent)
    params = {each: refit_params(study, 0, each, len(study.data.y), bags[each]) for each in bags}
    # The longest go first, so that the workers finish together.
    order = sorted(bags, key=lambda each: -bags[each] * refit_work(study, each))
    large = _is_large(study)
    fits = yield [
        Call(publish.final_model, (each.family, params[each], own.predicted[each]), None, large)
        for each in order
    ]
    finals: dict[KeptTrial, publish.FinalModel] = dict(zip(order, fits, strict=True))

    files, members, refits, seen = {}, {}, {}, Counter[str]()
    for each, share in shares.items():
        seen[each.family] += 1
        name = each.family + f"_{seen[each.family]}" * (seen[each.family] > 1)
        own.seen[each] = finals[each].seen
        own.note(each, train=finals[each].seen[study.outer_splits[0].searched])
        files[layout.model_file(name)] = finals[each].file
        described = {"params": as_plain(params[each]), "searched": as_plain(each.trial.params)}
        members[name] = {"model": each.family, **described, "share": share}
        if finals[each].remark:
            refits[each.family] = finals[each].remark
    return files, members, refits


def _is_large(study: Study) -> bool:
    return study.is_sampled or study.data.X.size > LARGE_CELLS


def _of_groups(
    study: Study, splits: SplitsWithin, own: _Finalists, compared: ModelPredictions
) -> Job[Evidence]:
    """Each model would cost more fits, so only the winner learns its groups."""
    (winner,) = yield [Call(winner_of, (compared,))]
    blended = {each: share for each, share in own.shares.items() if share}
    shares = blended if winner == BLEND else {own.bests[winner]: 1.0}
    return (yield from gather_evidence(study, splits, shares, own.seen))
