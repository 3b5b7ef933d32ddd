"""`python -m benchmarks.automl.ablation DATA`: what the search adds to the portfolio."""

import argparse
import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import stats

from benchmarks.automl import entrant
from benchmarks.automl.__main__ import PAGE
from benchmarks.automl.contest import error_of
from benchmarks.automl.tables import TABLES, split
from benchmarks.pages import RESULTS, markdown_table, rewrite
from distopt.tuning.budget import allocation, final_bags, rounds

STORED = RESULTS / "ablation.csv"
SEARCHES = {"random": "Random search", "mvo": "MVO", "jellyfish": "Jellyfish"}
NAMES = [name for name, table in TABLES.items() if not table.training_rows]
SEEDS = 2
TRAINING_ROWS = 1_000
"""On larger tables even the best effort ends before an optimizer has made many moves."""


@contextlib.contextmanager
def portfolio_alone() -> Iterator[None]:
    """Each family ends with its presets, and the work that is left goes into full bags."""

    def only_starts(*fields: object) -> allocation.SearchState:
        state = allocation.SearchState(*fields)
        state.most = min(state.most, len(state.estimates))
        return state

    with (
        mock.patch.object(rounds, "SearchState", only_starts),
        mock.patch.object(final_bags, "SHARE_OF_SEARCH", 1e3),
    ):
        yield


def errors(name: str, data: Path, seed: int) -> dict[str, float]:
    task, (train, test) = TABLES[name].task, split(name, data, seed, TRAINING_ROWS)

    def error(optimizer: str) -> float:
        options = {"effort": "best", "optimizer": optimizer, "random_state": seed, "n_jobs": 1}
        predictions = entrant.distopt(task, train, test.iloc[:, :-1], **options)
        return error_of(task, test.iloc[:, -1], predictions.rename(columns=str))

    with portfolio_alone():
        alone = error("random")
    return {"portfolio": alone} | {optimizer: error(optimizer) for optimizer in SEARCHES}


def summary(results: pd.DataFrame) -> str:
    logs = np.log(results[list(SEARCHES)].div(results["portfolio"], axis=0))
    by_table = logs.groupby(results["table"], sort=False).mean()
    # A table's samples share rows, so only the tables count as independent.
    low, high = np.exp(stats.ttest_1samp(by_table, 0).confidence_interval())
    rows = {name + " †" * TABLES[name].held_out: own for name, own in by_table.iterrows()}
    rows |= {"Geometric mean": by_table.mean(), "Median": by_table.median()}
    lines = [[name, *(f"{ratio:.3f}" for ratio in np.exp(own))] for name, own in rows.items()]
    lines.append(["95% interval of the mean", *map("{:.3f} to {:.3f}".format, low, high)])
    lines.append([f"Better, of {len(logs)} samples", *(logs < 0).sum()])
    return markdown_table(["Table", *SEARCHES.values()], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    samples = pd.DataFrame(itertools.product(NAMES, range(SEEDS)), columns=["table", "seed"])
    runs = (delayed(errors)(name, data, seed) for name, seed in samples.itertuples(index=False))
    found = samples.join(pd.DataFrame(Parallel(-1)(runs)))
    found.to_csv(STORED, index=False, float_format="%.6g")
    print(text := summary(found))
    rewrite(PAGE, "ablation", text)


if __name__ == "__main__":
    main()
