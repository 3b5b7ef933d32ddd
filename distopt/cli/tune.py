"""Tune models for one table."""

import argparse
import time

from distopt.cli import batch
from distopt.cli.options import add_tuning_options, chosen

ON_INTERRUPT = batch.ON_INTERRUPT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a table: CSV, Excel, Parquet and more")
    parser.add_argument("--out", metavar="DIR", help="the run folder; default: runs/<name of DATA>")
    add_tuning_options(parser)


def default_out(data: str) -> str:
    from distopt.tables import table_stem
    from distopt.tuning.run_folder import as_folders_name

    return as_folders_name(f"runs/{table_stem(data)}")


def run(arguments: argparse.Namespace) -> int:
    started = time.monotonic()
    from distopt.api.batch import Batch
    from distopt.api.tune import tune
    from distopt.cli.leaderboard import print_run
    from distopt.tuning.budget.clock import started_at

    arguments.out = arguments.out or default_out(arguments.data)
    with started_at(started):
        result = tune(**chosen(arguments), progress=True)
    if isinstance(result, Batch):
        return batch.conclude(result, arguments.out)
    print_run(result, with_report=arguments.report is None)
    return 0
