"""From a table to a study, and from its searches to the fitted winners."""

from dataclasses import replace
from typing import Any

import numpy as np

from distopt.arrays import Floats
from distopt.engine.schedule.job import Call, Job, Searches
from distopt.engine.search.coordinator import Coordinator
from distopt.engine.search.journal import Journal
from distopt.engine.search.trial import Trial
from distopt.errors import InputError
from distopt.evaluation.bundles import bundles_of
from distopt.evaluation.predictions import predict_baselines, predict_family
from distopt.evaluation.splits import plan_splits
from distopt.evaluation.study import Study
from distopt.evaluation.tasks import task_of
from distopt.progress import Progress
from distopt.results import layout, publish
from distopt.results.publish import Files
from distopt.tables import Dataset, Source, load_dataset
from distopt.tables.encode.wild import without_wild_cells
from distopt.tuning.bars import family_bars
from distopt.tuning.searches import SearchSet
from distopt.tuning.settings import Settings


def study_of(source: Source, settings: Settings) -> Study:
    """Its `data.notes` say all that was decided about the table."""
    data = load_dataset(source, settings.roles, settings.reading, settings.test_data)
    data = without_wild_cells(data, data.roles.keep)
    try:
        return _study(data, settings)
    except InputError:
        if data.times is None or settings.roles.time or settings.roles.time_order:
            raise
    # The user did not ask for the order of time, so too few dates must not stop the run.
    return _study(data.without_time_order(), settings)


def _study(data: Dataset, settings: Settings) -> Study:
    task = task_of(data.schema, data.y, settings.extrapolate)
    metric = task.chosen_metric(settings.scoring, data.y)
    bundles = bundles_of(data, settings.cv, settings.split_repeats)
    outer_splits = plan_splits(
        data,
        bundles.labels,
        task.strata(data.y),
        folds=settings.cv,
        repeats=settings.repeats if data.times is None else 1,
        test_size=settings.test_size,
        nested=settings.nested,
        seed=settings.random_state,
    )
    notes = [*data.notes, *task.notes(data.y, settings.cv), *bundles.notes]
    main = outer_splits[0]
    # The user fixed a test file's rows, so rows that belong together may be on both sides.
    if shared := np.isin(bundles.labels[main.test], bundles.labels[main.train]).sum():
        notes.append(f"{shared:,} test rows share their inputs or group with training rows.")
    return Study(
        replace(data, notes=tuple(notes)),
        outer_splits,
        bundles,
        task,
        metric,
        settings.random_state,
        settings.ensemble,
    )


def search_and_fit(
    study: Study, search_set: SearchSet, journal: Journal, about: dict[str, Any], progress: Progress
) -> Job[Files]:
    if journal.n_recorded:
        progress.say(f"Resuming: the journal holds {journal.n_recorded:,} trials")
    coordinators = yield Searches(
        [entry.search for entry in search_set.entries],
        study,
        journal,
        callbacks=search_set.settings.callbacks,
        watch=family_bars(study, search_set, progress),
    )

    skipped_before = set(search_set.skipped)
    winners = search_set.winners(coordinators)
    for family in search_set.skipped.keys() - skipped_before:
        progress.say(f"Leaving out {family}: {search_set.skipped[family]}")
    delivered = {family: best.params for (outer, family), (_, best) in winners.items() if not outer}
    outer_splits = range(len(study.outer_splits))

    calls = [
        Call(predict_family, (*key, best.params, _kept(coordinators[near], best)), near)
        for key, (near, best) in winners.items()
    ]
    calls += [Call(predict_baselines, (outer,)) for outer in outer_splits]
    results = iter((yield calls))
    by_key = {key: next(results) for key in winners}
    predicted = [
        {family: by_key[outer, family] for family in delivered} | next(results)
        for outer in outer_splits
    ]

    fits = yield [
        Call(publish.final_model, (family, params, predicted[0][family]), needs_room=True)
        for family, params in delivered.items()
    ]
    finals = dict(zip(delivered, fits, strict=True))
    about = about | {
        "searches": search_set.described(),
        "skipped": search_set.skipped,
        "stopped": not all(coordinator.finished for coordinator in coordinators),
        "refits": {family: remark for family, (_, remark) in finals.items() if remark},
    }
    evidence = predicted, delivered, search_set.trials(coordinators), about
    (findings,) = yield [Call(publish.findings, evidence, needs_room=True)]
    return {layout.model_file(name): content for name, (content, _) in finals.items()} | findings


def _kept(coordinator: Coordinator, trial: Trial) -> dict[int, Floats]:
    return {
        fold: output.predictions
        for (number, fold), output in coordinator.outputs.items()
        if number == trial.number and output.predictions is not None
    }
