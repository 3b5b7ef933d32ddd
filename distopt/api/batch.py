"""`batch`: many tables on one pool of workers."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from distopt.api.keywords import (
    Effort,
    Ensemble,
    Marks,
    Models,
    Names,
    Optimizers,
    Spaces,
    TaskName,
    also_by_command_line_names,
    table_options,
)
from distopt.engine.pools.placement import Jobs
from distopt.engine.schedule.job import Job
from distopt.engine.schedule.scheduler import run_jobs
from distopt.errors import DistoptError
from distopt.evaluation.table_model import predict_targets
from distopt.progress import Progress, progress_display
from distopt.results import layout, written
from distopt.results.designs import Designs
from distopt.results.run import Run, load
from distopt.results.stored.score_tables import score_columns
from distopt.results.targets import by_target
from distopt.storage import Folder, Location
from distopt.tables import Source, csv_bytes
from distopt.tuning.batch_delegation import FILE_THREADS, Delegator
from distopt.tuning.batch_names import BatchNames
from distopt.tuning.batch_tables import BatchTable, Sources, list_tables
from distopt.tuning.job import pool_for, tune_job
from distopt.tuning.run_folder import check_usable, out_folder
from distopt.tuning.search_options import Callback, Callbacks, RandomState

_FIRST_COLUMNS = (
    *("table", "status", "target", "task", "rows", "model", "beaten_by"),
    *("metric", "cv_score", "test_score"),
)


@dataclass(frozen=True)
class Batch(Designs):
    """What `batch` returns.

    leaderboard: A row for each table: its target, winner and scores, or why it failed.
    runs: The `Run` of each table that finished, by name.
    failures: The cause for each table that did not, by name.
    """

    leaderboard: pd.DataFrame
    runs: Mapping[str, Run]
    failures: dict[str, str]

    def runs_by_target(self) -> dict[str, Run]:
        """For a table of several targets."""
        return by_target(self.runs)

    def predict_table(self, X: Any, *args: Any, **options: Any) -> pd.DataFrame:
        """As a model's `predict_table`, for every target: `<target>:prediction` and so on."""
        models = {target: run.model for target, run in self.runs_by_target().items()}
        return predict_targets(models, X, *args, **options)


@also_by_command_line_names
def batch(
    tables: Sources,
    *,
    target: Names | None = None,
    task: TaskName | None = None,
    features: Names | None = None,
    drop: Names | None = None,
    keep: Names | None = None,
    categories: Names | None = None,
    group: str | None = None,
    time: str | None = None,
    time_order: bool | None = None,
    weight: str | None = None,
    exposure: str | None = None,
    drop_duplicates: bool | None = None,
    effort: Effort | None = None,
    time_budget: float | None = None,
    models: Models | None = None,
    ensemble: Ensemble | None = None,
    spaces: Spaces | None = None,
    blend: bool | None = None,
    extrapolate: bool | None = None,
    optimizer: Optimizers | None = None,
    n_trials: int | None = None,
    random_state: RandomState = None,
    search_seeds: int | None = None,
    search_rows: int | None = None,
    population: int | None = None,
    islands: int | None = None,
    lag: int | None = None,
    patience: int | None = None,
    trial_timeout: float | None = None,
    callbacks: Callbacks = None,
    scoring: str | None = None,
    cv: int | None = None,
    repeats: int | None = None,
    test_size: float | None = None,
    test_data: Source | None = None,
    nested: bool | None = None,
    leave_one_out: bool | None = None,
    split_repeats: bool | None = None,
    drop_outliers: bool | None = None,
    sheet: str | int | None = None,
    missing: Marks | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    dayfirst: bool | None = None,
    report: bool | None = None,
    out: Location | None = None,
    overwrite: bool = False,
    n_jobs: Jobs = "auto",
    address: str | None = None,
    progress: bool = False,
) -> Batch:
    """Tunes each table as `tune` would, on one pool of workers. A bad table does not stop the rest.

    >>> result = batch("tables/", out="runs/tonight", n_trials=100)
    >>> result.leaderboard, result.failures

    tables: A folder, a TOML manifest, a list of files and folders, or a dict from names to files
        and DataFrames.
    out: Gets a run folder for each table, leaderboard.csv and index.html. The same call skips the
        tables that are finished. Without it, all runs are held in memory.
    time_budget: For each table, from when its turn comes.
    callbacks: A trial's `search` begins with its table's name, as in "sales/knn".

    The other options are those of `tune`; see `help(tune)`. They override a manifest's defaults,
    and None leaves one to the manifest, or else to the default of `tune`.
    """
    listed = list_tables(tables, table_options(locals()))
    return run_batch(listed, out, overwrite, n_jobs, address, progress)


def run_batch(
    tables: list[BatchTable],
    out: Location | None,
    overwrite: bool,
    n_jobs: Jobs,
    address: str | None,
    progress: bool,
) -> Batch:
    settings = [table.settings for table in tables]
    with_index = any(each.report for each in settings)
    if folder := out_folder(out):
        check_usable(folder, for_batch=True)
    with (
        folder.claimed() if folder else contextlib.nullcontext(),
        progress_display(progress) as display,
        ThreadPoolExecutor(FILE_THREADS) as file_threads,
    ):
        if folder:
            written.check_free(folder, [layout.LEADERBOARD, *[layout.INDEX] * with_index])
        names, runs = BatchNames(tables, folder), _Runs()
        names.save()
        tally = _Tally(display, len(names.tables))
        pool = pool_for(settings, n_jobs, address, display)
        delegator = Delegator(pool, len(names.tables), file_threads)
        jobs = [
            _table_job(name, names, folder, overwrite, delegator, tally, runs)
            for name in names.tables
        ]
        rows = run_jobs(jobs, pool)
        names.save()
        leaderboard = _leaderboard(rows)
        if folder:
            files = {layout.LEADERBOARD: csv_bytes(leaderboard)}
            if with_index:
                from distopt.results.report import index_page

                files[layout.INDEX] = index_page(leaderboard)
            written.replace(folder, files)
    runs.keep_order(list(names.tables))
    return Batch(leaderboard, runs, {row["table"]: row["cause"] for row in rows if row["cause"]})


def _leaderboard(rows: list[dict[str, Any]]) -> pd.DataFrame:
    board = pd.DataFrame(rows)
    scores = [column for column in board if column not in (*_FIRST_COLUMNS, "cause")]
    return board.reindex(columns=[*_FIRST_COLUMNS, *scores, "cause"]).astype({"rows": "Int64"})


def _table_job(
    name: str,
    names: BatchNames,
    parent: Folder | None,
    overwrite: bool,
    delegator: Delegator,
    tally: "_Tally",
    runs: "_Runs",
) -> Job[dict[str, Any]]:
    table, bar = names.tables[name], _TableBar(tally.display, name)
    callbacks = tuple(_naming_the_table(name, each) for each in table.settings.callbacks)
    try:
        if overwrite:
            names.check_may_overwrite(name)
        settings = replace(table.settings, callbacks=callbacks)
        arguments = table.source, settings, parent and parent / name, overwrite, bar
        run = (yield from delegator.tune(*arguments)) or (yield from tune_job(*arguments))
    except Exception as error:
        cause = (
            str(error) if isinstance(error, DistoptError) else f"{type(error).__name__}: {error}"
        )
        tally.count(name, f"failed: {cause}")
        return {"table": name, "status": "failed", "cause": cause}
    names.settle(name)
    runs.add(name, run, trust=bool(settings.own_models))
    row = _facts(run.summary)
    outcome = f"{row['model']} for {row['target']!r}, test {row['metric']} {row['test_score']:.4g}"
    tally.count(name, outcome + f", no better than {row['beaten_by']}" * bool(row["beaten_by"]))
    return {"table": name, "status": "ok", **row, "cause": ""}


def _facts(summary: Mapping[str, Any]) -> dict[str, Any]:
    best, metric = summary["best"], summary["settings"]["scoring"]
    return {
        "target": summary["target"],
        "task": summary.get("task", "regression"),
        "rows": summary["rows"],
        "model": best["model"],
        "beaten_by": best.get("beaten_by") or "",
        "metric": metric,
        **{f"{kind}_score": best[kind].get(metric, float("nan")) for kind in ("cv", "test")},
        **score_columns(best),
    }


def _naming_the_table(name: str, callback: Callback) -> Callback:
    return lambda trial: callback(replace(trial, search=f"{name}/{trial.search}"))


class _Runs(Mapping[str, Run]):
    """Runs that have a folder are opened on demand, so that memory does not grow with the batch."""

    def __init__(self) -> None:
        self._runs: dict[str, Run | Callable[[], Run]] = {}

    def add(self, name: str, run: Run, trust: bool) -> None:
        self._runs[name] = partial(load, run.location, trust=trust) if run.location else run

    def keep_order(self, names: list[str]) -> None:
        self._runs = {name: self._runs[name] for name in names if name in self._runs}

    def __getitem__(self, name: str) -> Run:
        run = self._runs[name]
        return run if isinstance(run, Run) else run()

    def __iter__(self) -> Iterator[str]:
        return iter(self._runs)

    def __len__(self) -> int:
        return len(self._runs)


class _Tally:
    def __init__(self, display: Progress, total: int) -> None:
        self.display, self._total, self._done = display, total, 0
        display.update("tables", 0, total)

    def count(self, name: str, outcome: str) -> None:
        self._done += 1
        self.display.remove(f"  {name}")
        self.display.say(f"{name}: {outcome}")
        self.display.update("tables", self._done, self._total)


class _TableBar(Progress):
    """Sums a table's families into one bar, and puts its name before its notes."""

    def __init__(self, display: Progress, name: str) -> None:
        self._display, self._name = display, f"  {name}"
        self._families: dict[str, tuple[int, int]] = {}

    def say(self, message: str) -> None:
        self._display.say(f"{self._name}: {message}")

    def update(self, name: str, done: int, total: int | None, detail: str = "") -> None:
        self._families[name] = done, total or done
        all_done, all_total = map(sum, zip(*self._families.values(), strict=True))
        self._display.update(self._name, all_done, all_total)
