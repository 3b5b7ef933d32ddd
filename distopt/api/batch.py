"""`batch`: many tables on one pool of workers."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from distopt.engine.pools.placement import Jobs, open_pool
from distopt.engine.schedule.job import Job
from distopt.engine.schedule.scheduler import run_jobs
from distopt.errors import DistoptError
from distopt.progress import Progress, progress_display
from distopt.results import layout
from distopt.results.run import Run, load, score_columns
from distopt.storage import Folder, Location
from distopt.tables import csv_bytes
from distopt.tuning.batch_tables import BatchTable, Sources, list_tables
from distopt.tuning.job import tune_job


@dataclass(frozen=True)
class Batch:
    leaderboard: pd.DataFrame
    """A row for each table: its winner and scores, or why it failed."""
    runs: Mapping[str, Run]
    failures: dict[str, str]


def batch(
    tables: Sources,
    *,
    out: Location | None = None,
    overwrite: bool = False,
    n_jobs: Jobs = "auto",
    address: str | None = None,
    progress: bool = False,
    **options: Any,
) -> Batch:
    """Tunes each table as `tune` would, into `out/<name>/`. A bad table does not stop the rest.

    `tables` is a folder, a TOML manifest, a list of files, or a dict from names to files and
    DataFrames. Without `out`, all runs are held in memory.
    """
    return run_batch(list_tables(tables, options), out, overwrite, n_jobs, address, progress)


def run_batch(
    tables: list[BatchTable],
    out: Location | None,
    overwrite: bool,
    n_jobs: Jobs,
    address: str | None,
    progress: bool,
) -> Batch:
    folder = None if out is None else Folder(out)
    if folder:
        layout.check_usable(folder, for_batch=True)
    runs = _Runs()
    with (
        folder.claimed() if folder else contextlib.nullcontext(),
        progress_display(progress) as display,
    ):
        if folder:
            folder.write({layout.BATCH_MARK: b""})
        tally = _Tally(display, len(tables))
        jobs = [_table_job(table, folder, overwrite, tally, runs) for table in tables]
        thread_safe = all(table.settings.thread_safe for table in tables)
        rows = run_jobs(jobs, open_pool(n_jobs, address, display.say, thread_safe=thread_safe))
        leaderboard = _leaderboard(rows)
        if folder:
            folder.write({layout.LEADERBOARD: csv_bytes(leaderboard)})
            if any(table.settings.report for table in tables):
                from distopt.results.report import index_page

                folder.write({layout.INDEX: index_page(leaderboard)})
    runs.keep_order([table.name for table in tables])
    return Batch(leaderboard, runs, {row["table"]: row["cause"] for row in rows if row["cause"]})


def _leaderboard(rows: list[dict[str, Any]]) -> pd.DataFrame:
    board = pd.DataFrame(rows)
    first = ["table", "status", "target", "rows", "model"]
    scores = [column for column in board if column not in (*first, "cause")]
    return board.reindex(columns=[*first, *scores, "cause"]).astype({"rows": "Int64"})


def _table_job(
    table: BatchTable, parent: Folder | None, overwrite: bool, tally: "_Tally", runs: "_Runs"
) -> Job[dict[str, Any]]:
    folder, bar = parent and parent / table.name, _TableBar(tally.display, table.name)
    try:
        run = yield from tune_job(table.source, table.settings, folder, overwrite, bar)
    except Exception as error:
        cause = (
            str(error) if isinstance(error, DistoptError) else f"{type(error).__name__}: {error}"
        )
        tally.count(table.name, f"failed: {cause}")
        return {"table": table.name, "status": "failed", "cause": cause}
    runs.add(table.name, run)
    summary, best = run.summary, run.summary["best"]
    tally.count(table.name, f"{best['model']}, test R² {best['test'].get('r2', float('nan')):.4f}")
    facts = {"target": summary["target"], "rows": summary["rows"], "model": best["model"]}
    return {"table": table.name, "status": "ok", **facts, **score_columns(best), "cause": ""}


class _Runs(Mapping[str, Run]):
    """Runs that have a folder are opened on demand, so that memory does not grow with the batch."""

    def __init__(self) -> None:
        self._runs: dict[str, Run | str] = {}

    def add(self, name: str, run: Run) -> None:
        self._runs[name] = run.location or run

    def keep_order(self, names: list[str]) -> None:
        self._runs = {name: self._runs[name] for name in names if name in self._runs}

    def __getitem__(self, name: str) -> Run:
        run = self._runs[name]
        return load(run) if isinstance(run, str) else run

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
    """Sums a table's families into one bar. Its notes are left to its summary and report."""

    def __init__(self, display: Progress, name: str) -> None:
        self._display, self._name = display, f"  {name}"
        self._families: dict[str, tuple[int, int]] = {}

    def update(self, name: str, done: int, total: int, detail: str = "") -> None:
        self._families[name] = done, total
        all_done, all_total = map(sum, zip(*self._families.values(), strict=True))
        self._display.update(self._name, all_done, all_total)
