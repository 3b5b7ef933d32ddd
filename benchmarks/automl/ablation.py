"""`python -m benchmarks.automl.ablation DATA`: what the search adds to the portfolio."""

import argparse
import contextlib
from pathlib import Path
from statistics import geometric_mean
from unittest import mock

import pandas as pd

from benchmarks.automl import entrant
from benchmarks.automl.__main__ import PAGE
from benchmarks.automl.contest import error_of
from benchmarks.automl.tables import TABLES, files_of
from benchmarks.pages import markdown_table, rewrite
from distopt.tuning.budget import allocation, rounds

OPTIMIZERS = ("random", "mvo", "jellyfish")
SMALL = ("concrete", "segment", "ames", "diabetes", "abalone", "mlc_churn")
"""On larger tables even the best effort ends before an optimizer has made many moves."""


def only_starts(*fields: object) -> allocation.Prospect:
    prospect = allocation.Prospect(*fields)
    prospect.most = min(prospect.most, len(prospect.estimates))
    return prospect


def error(table: str, data: Path, optimizer: str | None) -> float:
    task, (train, test) = TABLES[table].task, map(pd.read_csv, files_of(table, data))
    portfolio = mock.patch.object(rounds, "Prospect", only_starts)
    with contextlib.nullcontext() if optimizer else portfolio:
        options = {"effort": "best", "optimizer": optimizer or "random"}
        predictions = entrant.distopt(task, train, test.iloc[:, :-1], **options)
    return error_of(task, test.iloc[:, -1], predictions.rename(columns=str))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data, ratios = parser.parse_args().data, {}
    for table in SMALL:
        alone = error(table, data, None)
        ratios[table] = [error(table, data, optimizer) / alone for optimizer in OPTIMIZERS]
        print(table, alone, ratios[table], flush=True)
    ratios["Geometric mean"] = list(map(geometric_mean, zip(*ratios.values(), strict=True)))
    lines = [[name, *(f"{ratio:.3f}" for ratio in own)] for name, own in ratios.items()]
    rewrite(PAGE, "ablation", markdown_table(["Table", "Random search", "MVO", "Jellyfish"], lines))


if __name__ == "__main__":
    main()
