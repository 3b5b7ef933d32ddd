"""`tune`: a table in, a tuned model out."""

from collections.abc import Sequence
from typing import Any

from distopt.api.batch import run_batch
from distopt.engine.pools.placement import Jobs, open_pool
from distopt.engine.schedule.scheduler import run_jobs
from distopt.progress import progress_display
from distopt.results.run import Run
from distopt.storage import Folder, Location
from distopt.tables import Source
from distopt.tuning.batch_tables import one_per_target, with_distinct_names
from distopt.tuning.job import tune_job
from distopt.tuning.search_options import as_list
from distopt.tuning.settings import Settings


def tune(
    data: Source,
    target: str | Sequence[str] | None = None,
    *,
    out: Location | None = None,
    overwrite: bool = False,
    n_jobs: Jobs = "auto",
    address: str | None = None,
    progress: bool = False,
    **options: Any,
) -> Any:
    """Searches every model family on a table, and returns the `Run`.

    >>> run = tune("concrete.csv", models=["knn", "poly"], n_trials=200, random_state=0)
    >>> run.leaderboard
    >>> run.model.predict(frame)

    `data` is a DataFrame or a file, and `target` its column to predict (the last by default).
    With a list of targets the result is a `Batch`, with a run for each. With `out` the run is kept
    in that folder, and the same call resumes it. `options` are those of `distopt tune`; see
    docs/python.md.
    """
    if len(targets := as_list(target)) > 1:
        tables = with_distinct_names(one_per_target("", data, {**options, "target": targets}))
        return run_batch(tables, out, overwrite, n_jobs, address, progress)
    settings = Settings.of({**options, "target": targets[0] if targets else None})
    with progress_display(progress) as display:
        job = tune_job(data, settings, None if out is None else Folder(out), overwrite, display)
        pool = open_pool(n_jobs, address, display.say, thread_safe=settings.thread_safe)
        run: Run = run_jobs([job], pool)[0]
    return run
