"""`tune`: a table in, a tuned model out."""

from typing import Any, overload

from distopt.api.batch import Batch, run_batch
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
from distopt.engine.schedule.scheduler import run_jobs
from distopt.progress import progress_display
from distopt.results.run import Run
from distopt.storage import Location
from distopt.tables import Source
from distopt.tuning.batch_tables import one_per_target
from distopt.tuning.job import pool_for, tune_job
from distopt.tuning.run_folder import out_folder
from distopt.tuning.search_options import Callbacks, RandomState, as_list
from distopt.tuning.settings import Settings


@overload
def tune(
    data: Source,
    target: str | None = None,
    *,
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
    drop_duplicates: bool = False,
    effort: Effort | None = None,
    time_budget: float | None = None,
    models: Models | None = None,
    ensemble: Ensemble | None = None,
    spaces: Spaces | None = None,
    blend: bool = True,
    extrapolate: bool = False,
    optimizer: Optimizers = "mvo",
    n_trials: int | None = None,
    random_state: RandomState = 0,
    search_seeds: int = 1,
    search_rows: int | None = None,
    population: int | None = None,
    islands: int | None = None,
    lag: int | None = None,
    patience: int | None = None,
    trial_timeout: float | None = None,
    callbacks: Callbacks = None,
    scoring: str | None = None,
    cv: int = 5,
    repeats: int = 1,
    test_size: float | None = None,
    test_data: Source | None = None,
    nested: bool | None = None,
    leave_one_out: bool = False,
    split_repeats: bool = False,
    drop_outliers: bool = False,
    sheet: str | int | None = None,
    missing: Marks | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool = True,
    dayfirst: bool | None = None,
    report: bool = True,
    out: Location | None = None,
    overwrite: bool = False,
    n_jobs: Jobs = "auto",
    address: str | None = None,
    progress: bool = False,
) -> Run: ...
@overload
def tune(data: Source, target: list[str] | tuple[str, ...], **as_for_one_target: Any) -> Batch: ...
@also_by_command_line_names  # type: ignore[misc]
def tune(
    data: Source,
    target: Names | None = None,
    *,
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
    drop_duplicates: bool = False,
    effort: Effort | None = None,
    time_budget: float | None = None,
    models: Models | None = None,
    ensemble: Ensemble | None = None,
    spaces: Spaces | None = None,
    blend: bool = True,
    extrapolate: bool = False,
    optimizer: Optimizers = "mvo",
    n_trials: int | None = None,
    random_state: RandomState = 0,
    search_seeds: int = 1,
    search_rows: int | None = None,
    population: int | None = None,
    islands: int | None = None,
    lag: int | None = None,
    patience: int | None = None,
    trial_timeout: float | None = None,
    callbacks: Callbacks = None,
    scoring: str | None = None,
    cv: int = 5,
    repeats: int = 1,
    test_size: float | None = None,
    test_data: Source | None = None,
    nested: bool | None = None,
    leave_one_out: bool = False,
    split_repeats: bool = False,
    drop_outliers: bool = False,
    sheet: str | int | None = None,
    missing: Marks | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool = True,
    dayfirst: bool | None = None,
    report: bool = True,
    out: Location | None = None,
    overwrite: bool = False,
    n_jobs: Jobs = "auto",
    address: str | None = None,
    progress: bool = False,
) -> Run | Batch:
    """Searches every model family on a table, and returns the `Run`.

    >>> run = tune("concrete.csv", models=["knn", "poly"], n_trials=200)
    >>> run.leaderboard
    >>> run.model.predict(frame)

    Columns
        data: A DataFrame, or the path of a table.
        target: The column to predict; by default the last. With two or more the result is a
            `Batch` with a run for each, and none is an input for another.
        task: By default a target of text, of true and false, or of 0 and 1 is classified.
        features, drop: Use only these inputs, or leave these out.
        keep: Use these as they are, even a counter, an identifier or a copy of the target.
        categories: Take these as text, even if they hold numbers.
        group: Rows with the same value here stay on one side of every split.
        time: Always test on rows that are later in this column.
        time_order: Whether the rows are in time order; by default, if a date column says so.
        weight: How much each row counts, in the fits and the scores.
        exposure: Fit the target per unit of this column.
        drop_duplicates: Keep one of identical rows.

    Search
        effort: "quick", "default" or "best". The same call with more goes on from `out`.
        time_budget: Seconds for the whole call. Without an `effort`, the search uses them up.
        models: Families, such as "knn", "poly" or "boosting"; by default those that suit the table.
            Also your own scikit-learn estimators, each alone, as (estimator, space) or as
            (name, estimator, space).
        ensemble: For every family, in place of its own.
        spaces: Replaces parts of a family's space: {"knn": {"n_neighbors": Integer(1, 10)}}.
        blend: Whether to average the good candidates, which wins unless it is clearly worse.
        extrapolate: Do not hold predictions near the training range.
        optimizer: "mvo", "jellyfish", "mvo-classic", "jellyfish-classic", "random" or an instance.
            Several are compared.
        n_trials: Exactly so many distinct candidates for each family, in place of an `effort`.
        random_state: Fixes the splits, the bootstrap draws and the search.
        search_seeds: Repeat each search with this many seeds, on the same folds.
        search_rows: Search on a sample of so many training rows; the winners are fitted on all.
            By default a table has a sample from 200,000 training rows.
        population, islands, lag: The optimizer's; see `MVO`.
        patience: End a family's search after this many trials without improvement.
        trial_timeout: Seconds after which a trial fails. Trials then run on Ray actors.
        callbacks: Functions called with each finished trial (`search`, `number`, `params`, `loss`,
            `status`). A true result ends that trial's search.

    Evaluation
        scoring: "rmse" (default), "r2", "mae", "mape", "max_error", "tweedie_deviance" or
            "log_rmse", which also fits the logarithm; for classes "log_loss" (default), "roc_auc",
            "accuracy", "balanced_accuracy", "f1", "average_precision" or "mcc".
        cv, repeats: The folds, and how many times they are shuffled anew.
        test_size, test_data, nested: Test on this share of the rows, on this table, or on outer
            folds. By default on a fifth, and under 200 rows on outer folds.
        leave_one_out: Test on each row in turn, or on each group, with a whole search for each.
        split_repeats: Let rows with identical inputs fall on both sides of a split.
        drop_outliers: Do not train on rows whose target is far from what the others predict. They
            are still scored.

    Reading a file
        sheet: A workbook's sheet, by name or number.
        missing: More marks for an empty cell, such as -200, or "depth=-200" for one column.
        decimal, encoding, dayfirst: Settle what a file leaves open: ",", "cp1251", True.
        header: False if the first row is data.

    Running
        out: A folder that keeps the run, and from which the same call resumes it. Without one
            nothing is written.
        overwrite: Start afresh. The run in `out` stays until its replacement is ready.
        report: Whether to draw report.html and its figures in `out`.
        n_jobs: 1 for this process, N Ray actors, -1 for every CPU, or "auto": Ray when it pays.
        address: A Ray cluster to join, as "HOST:PORT" or "auto".
        progress: Show the notes and bars.

    Bad input raises `InputError`, and `SearchFailed` means that no model could be fitted.
    """
    options, targets = table_options(locals()), as_list(target)
    if len(targets) > 1:
        tables = one_per_target(data, options | {"target": targets}, name="")
        return run_batch(tables, out, overwrite, n_jobs, address, progress)
    settings = Settings.of(options | {"target": next(iter(targets), None)})
    with progress_display(progress) as display:
        job = tune_job(data, settings, out_folder(out), overwrite, display)
        run: Run = run_jobs([job], pool_for([settings], n_jobs, address, display))[0]
    return run
