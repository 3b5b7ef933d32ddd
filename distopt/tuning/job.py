"""One table's way from its file to a run folder, as a job for the engine."""

import contextlib
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from distopt.cache import CacheScope
from distopt.engine.schedule.job import Call, Job, Searches
from distopt.engine.search.coordinator import Coordinator
from distopt.engine.search.journal import Journal, check_same_run
from distopt.evaluation.metrics import METRICS
from distopt.evaluation.predictions import predict_baselines, predict_family
from distopt.evaluation.splits import bundles_of, plan_splits
from distopt.evaluation.study import Study
from distopt.progress import Progress
from distopt.results import layout, publish
from distopt.results.publish import Files
from distopt.results.run import Run, load
from distopt.storage import Folder
from distopt.tables import Source, load_dataset
from distopt.tuning.searches import SearchSet
from distopt.tuning.settings import Settings

NOT_IDENTITY = ("n_trials", "report", "sheet", "encoding", "decimal", "dayfirst")
"""Settings that may change on a resume: the data's digest covers how it was read."""


def tune_job(
    source: Source, settings: Settings, folder: Folder | None, overwrite: bool, progress: Progress
) -> Job[Run]:
    if folder:
        layout.check_usable(folder)
    study = study_of(source, settings)
    search_set = SearchSet(study, settings)
    notes = [*study.data.notes, *_overlap(study)]
    for line in notes + [
        f"Skipping {name}: {reason}" for name, reason in search_set.skipped.items()
    ]:
        progress.say(line)
    header = _header(study, settings, search_set)

    with folder.claimed() if folder else contextlib.nullcontext():
        if folder and overwrite:
            layout.clear(folder)
        if folder and _already_finished(folder, header):
            progress.say(f"{folder} is finished already")
            run = load(folder.location)
            yield Searches([])
        else:
            about = {"settings": settings.to_json(), "notes": notes, "header": header}
            files = yield from _search(study, search_set, Journal(folder, header), about, progress)
            if folder:
                folder.delete(layout.drawn_in(folder.names()))
                folder.write(files, replacing=layout.SUMMARY)
            run = Run(files, folder.location if folder else None)
        if folder and settings.report and layout.REPORT not in folder.names(recursive=False):
            (drawn,) = yield [Call(_draw, (run.files,), exclusive=True)]
            folder.write(drawn)
    return run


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
    return Study(data, outer_splits, settings.scoring, settings.random_state, settings.ensemble)


def _overlap(study: Study) -> list[str]:
    """The user fixed a test file's rows, so rows that belong together may be on both sides."""
    if not study.data.test_rows:
        return []
    bundles, outer = bundles_of(study.data), study.outer_splits[0]
    shared = np.isin(bundles[outer.test], bundles[outer.train]).sum()
    return [f"{shared:,} test rows share their inputs or group with training rows"] * bool(shared)


def _header(study: Study, settings: Settings, search_set: SearchSet) -> dict[str, Any]:
    plans = [entry.search.plan for entry in search_set.entries]
    identity = {
        name: value for name, value in settings.to_json().items() if name not in NOT_IDENTITY
    }
    identity |= {"data": study.data.digest(), "target": study.data.schema.target}
    return Journal.header(identity, plans)


def _already_finished(folder: Folder, header: dict[str, Any]) -> bool:
    if layout.SUMMARY not in folder.names(recursive=False):
        return False
    stored = Run({layout.SUMMARY: folder.read(layout.SUMMARY)}, folder.location).summary["header"]
    check_same_run(folder, stored, header)
    return stored["budgets"] == header["budgets"]


def _search(
    study: Study, search_set: SearchSet, journal: Journal, about: dict[str, Any], progress: Progress
) -> Job[Files]:
    if journal.n_recorded:
        progress.say(f"Resuming: the journal holds {journal.n_recorded:,} trials")
    searches = [entry.search for entry in search_set.entries]
    coordinators = yield Searches(
        searches, study, journal, watch=_watcher(study, search_set, progress)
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


def _watcher(
    study: Study, search_set: SearchSet, progress: Progress
) -> Callable[[Coordinator], None]:
    """One bar for each family, over all its searches."""
    entries = {entry.search.plan.name: entry for entry in search_set.entries}
    budgets = {name: entry.search.plan.n_trials for name, entry in entries.items()}
    scored = dict.fromkeys(entries, 0)
    done, total = Counter[str](), Counter[str]()
    for name, entry in entries.items():
        total[entry.family] += budgets[name]
    best: dict[str, float] = {}
    metric = METRICS[study.metric]

    def watch(coordinator: Coordinator) -> None:
        name, count = coordinator.plan.name, coordinator.n_scored
        family = entries[name].family
        done[family] += count - scored[name]
        scored[name] = count
        if coordinator.finished:
            # A small space runs out before its budget does.
            total[family] -= budgets[name] - count
            budgets[name] = count
        if coordinator.best and entries[name].outer == 0:
            best[family] = min(coordinator.best.loss, best.get(family, np.inf))
        detail = (
            f"best {metric.label} {metric.from_loss(best[family]):.4g}" if family in best else ""
        )
        progress.update(family, done[family], total[family], detail)

    return watch


def _draw(study: Study | None, cache: CacheScope, files: Files) -> Files:
    from distopt.results.report import report_files

    return report_files(Run(files))
