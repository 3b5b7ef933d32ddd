"""How often a target typed ten times too large is named, and how often a sound row is.

python benchmarks/suspect_rows.py FOLDER     # CSV files with the target last
"""

import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from distopt.evaluation.outliers.suspects import find_suspects
from distopt.evaluation.training import Rows
from distopt.tables import load_dataset

TYPOS, TABLES = 8, 10
NOISES = {
    "no noise": lambda rng, y: y,
    "normal": lambda rng, y: y + rng.normal(0, 0.3, len(y)),
    "Student's t(3)": lambda rng, y: y + 0.2 * rng.standard_t(3, len(y)),
    "lognormal over decades": lambda rng, y: np.exp(1.5 * y + rng.normal(0, 0.2, len(y))),
    "Poisson": lambda rng, y: rng.poisson(y),
}


def rows_of(source: Path | pd.DataFrame) -> Rows:
    data = load_dataset(source)
    return Rows.of(data)


def generated(noise: str, rows: int) -> Iterator[Rows]:
    for seed in range(TABLES):
        rng = np.random.default_rng(seed)
        X = rng.uniform(0, 2, (rows, 2 + seed % 4))
        y = 3 + X[:, 0] * X[:, 1] + np.sin(3 * X[:, 0])
        yield rows_of(pd.DataFrame(X).add_prefix("x").assign(y=NOISES[noise](rng, y)))


def measured(tables: list[Rows], typos: int) -> dict[str, object]:
    rng, started = np.random.default_rng(0), time.process_time()
    alarms = [len(find_suspects(table).rows) for table in tables]
    seconds, outcomes = (time.process_time() - started) / len(tables), []
    for table in tables:
        for row in rng.choice(np.flatnonzero(table.y), typos, replace=False):
            y = table.y.copy()
            y[row] *= 10
            named = find_suspects(replace(table, y=y)).rows
            outcomes.append((row in named, (named != row).sum()))
    found, others = np.sum(outcomes, axis=0)
    return {
        "rows": len(tables[0].y),
        "tables": len(tables),
        "sound rows named": sum(alarms),
        "typos": len(outcomes),
        "named": found,
        "others named with them": others,
        "seconds": round(seconds, 3),
    }


if __name__ == "__main__":
    with threadpool_limits(1):
        files = sorted(Path(sys.argv[1]).glob("*.csv*"))
        results = {file.name: measured([rows_of(file)], TYPOS) for file in files}
        for noise in NOISES:
            for rows in (30, 150):
                results[f"generated, {noise}, {rows}"] = measured(list(generated(noise, rows)), 2)
    print(pd.DataFrame.from_dict(results, orient="index").to_string())
