"""From a table to a study, and from its searches to the fitted winners."""

from typing import Any

import numpy as np

from distopt.engine.schedule.job import Call, Job, Searches
from distopt.engine.search.journal import Journal
from distopt.evaluation.predictions import predict_baselines, predict_family
from distopt.evaluation.splits import bundles_of, plan_splits
from distopt.evaluation.study import Study
from distopt.progress import Progress
from distopt.results import publish
from distopt.results.publish import Files
from distopt.tables import Source, load_dataset
from distopt.tuning.bars import family_bars
from distopt.tuning.searches import SearchSet
from distopt.tuning.settings import Settings


def study_of(source: Source, settings: Settings) -> Study:
    data = load_dataset(source, settings.roles, settings.reading, settings.test_data)
    outer_splits = plan_splits(
        data,
        folds=settings.cv,
        repeats=settings.repeats,
        test_size=settings.test_size,
        nested=settings.nested,
        seed=settings.random_state,
    )
    metric = settings.scoring or "rmse"
    return Study(data, outer_splits, metric, settings.random_state, settings.ensemble)


def overlap_notes(study: Study) -> list[str]:
    """The user fixed a test file's rows, so rows that belong together may be on both sides."""
    if not study.data.test_rows:
        return []
    bundles, outer = bundles_of(study.data), study.outer_splits[0]
    shared = np.isin(bundles[outer.test], bundles[outer.train]).sum()
    return [f"{shared:,} test rows share their inputs or group with training rows"] * bool(shared)


def search_and_fit(
    study: Study, search_set: SearchSet, journal: Journal, about: dict[str, Any], progress: Progress
) -> Job[Files]:
    if journal.n_recorded:
        progress.say(f"Resuming: the journal holds {journal.n_recorded:,} trials")
    searches = [entry.search for entry in search_set.entries]
    coordinators = yield Searches(
        searches, study, journal, watch=family_bars(study, search_set, progress)
    )

    skipped_before = set(search_set.skipped)
    winners = search_set.winners(coordinators)
    for family in search_set.skipped.keys() - skipped_before:
        progress.say(f"Leaving out {family}: {search_set.skipped[family]}")
    delivered = {family: params for (outer, family), (_, params) in winners.items() if outer == 0}
    outer_splits = range(len(study.outer_splits))

    calls = [Call(predict_family, (*key, params), near) for key, (near, params) in winners.items()]
    calls += [Call(predict_baselines, (outer,)) for outer in outer_splits]
    results = iter((yield calls))
    by_key = {key: next(results) for key in winners}
    predicted = [
        {family: by_key[outer, family] for family in delivered} | next(results)
        for outer in outer_splits
    ]

    about = about | {"skipped": search_set.skipped}
    evidence = predicted, delivered, search_set.trials(coordinators), about
    calls = [Call(publish.final_model, each, needs_room=True) for each in delivered.items()]
    parts = yield [*calls, Call(publish.findings, evidence, needs_room=True)]
    return {name: content for part in parts for name, content in part.items()}
