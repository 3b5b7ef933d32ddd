"""Times predictions beside LightGBM's: python -m benchmarks.predicting

Each table gets a default run, which is kept for later calls. LightGBM is given the very trees of
that run's model, and their inputs already encoded. It rewrites the tables in docs/predicting.md.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd

import distopt
from benchmarks.pages import markdown_table, rewrite
from benchmarks.speed.process import scratch, timed
from benchmarks.speed.tables import CACHE, TABLES, as_file
from distopt import steps, threads
from distopt.arrays import Floats
from distopt.evaluation.table_model import TableModel
from distopt.models.plain.combined import Average, Chain
from distopt.models.plain.part import Part
from distopt.models.plain.trees import Nodes, Trees
from distopt.tables import csv_bytes
from distopt.wording import counted

NAMES = ("quakes", "diamonds", "credit_data", "hpc_data", "cells")
PAGE = Path(__file__).parents[1] / "docs" / "predicting.md"
MANY_ROWS, SINGLE_ROWS = 1_000_000, 300
PEER_SECONDS, PEER_BLOCK = 8, 10_000
"""LightGBM is stopped after so long, and its time scaled to all the rows."""


def run_folder(name: str) -> Path:
    folder = CACHE.parent / "predicting" / name
    if not (folder / "summary.json").exists():
        timed("tune", as_file(name), "--task", TABLES[name].task, "--no-report", "--out", folder)
    return folder


def generated_rows(table: pd.DataFrame) -> pd.DataFrame:
    """The table's rows drawn at random, with noise on the numbers so that none repeats."""
    rng = np.random.default_rng(0)
    rows = table.iloc[rng.integers(len(table), size=MANY_ROWS)].reset_index(drop=True)
    for name, values in rows.select_dtypes("number").items():
        rows[name] = (values + 0.05 * values.std() * rng.normal(size=MANY_ROWS)).round(5)
    return rows


class SameTrees:
    """All of a model's trees as one LightGBM model, which adds up their first values."""

    def __init__(self, model: TableModel) -> None:
        self._schema, self._encoders, self._members = model.schema, [], []
        texts, width = [], 0
        for fitted in model.parts_.values():
            chain = getattr(fitted.estimator.model_, "part", None)
            if chain and (members := list(_trees_in(chain))):
                self._encoders.append([fitted.preprocessor.transform, *chain.before])
                self._members += [(each, width) for each in members]
                texts += [_tree_text(tree, width) for each in members for tree in each._each()]
                width += fitted.estimator.n_features_in_
        self.trees = len(texts)
        self.leaves = sum(text["num_leaves"][0] for text in texts) / max(self.trees, 1)
        self.booster = lightgbm.Booster(model_str=_model_text(texts, width)) if texts else None

    def encode(self, rows: pd.DataFrame) -> Floats:
        X = self._schema.encode(rows)[0]
        return np.hstack([steps.run(encoder, X) for encoder in self._encoders])

    def check(self, X: Floats) -> None:
        """That LightGBM reaches the same leaves."""
        ours = sum(
            each._add_leaves(X[:, first:], np.zeros((len(X), each.values.shape[1])))[:, 0]
            for each, first in self._members
        )
        np.testing.assert_allclose(self.booster.predict(X), ours, atol=1e-8)


def _trees_in(part: Part) -> Iterator[Trees]:
    if isinstance(part, Trees):
        yield part
    elif isinstance(part, Chain):
        yield from _trees_in(part.predictor)
    elif isinstance(part, Average):
        for member in part.members:
            yield from _trees_in(member)


def _tree_text(tree: Nodes, first_column: int) -> dict[str, Any]:
    splits = ~tree.is_leaf
    numbers = np.where(splits, splits.cumsum() - 1, -tree.is_leaf.cumsum())
    return {
        "num_leaves": [tree.is_leaf.sum()],
        "num_cat": [0],
        "split_feature": tree.columns[splits] + first_column,
        "threshold": tree.thresholds[splits].clip(-1e300, 1e300),
        "decision_type": 8 + 2 * tree.missing_left[splits],  # NaN is missing, and may go left
        "left_child": numbers[tree.left[splits]],
        "right_child": numbers[tree.right[splits]],
        "leaf_value": tree.values[tree.is_leaf, 0],
    }


def _model_text(trees: list[dict[str, Any]], width: int) -> str:
    lines = ["tree", "version=v4", "num_class=1", "num_tree_per_iteration=1", "label_index=0"]
    lines += [f"max_feature_idx={width - 1}", "objective=regression"]
    lines += ["feature_names=" + " ".join(f"x{at}" for at in range(width))]
    lines += ["feature_infos=" + " ".join(["none"] * width), ""]
    for number, tree in enumerate(trees):
        fields = (f"{key}={' '.join(map(str, np.asarray(tree[key]).tolist()))}" for key in tree)
        lines += [f"Tree={number}", *fields, "", ""]
    return "\n".join([*lines, "end of trees", ""])


@dataclass(frozen=True)
class Stopwatch:
    clock: Callable[[], float]

    def seconds(self, predict: Callable[[Any], object], rows: Any) -> float:
        started = self.clock()
        predict(rows)
        return self.clock() - started

    def median_ms(self, predict: Callable[[Any], object], rows: Iterable[Any]) -> str:
        return f"{1e3 * statistics.median(self.seconds(predict, row) for row in rows):.2f}"

    def peer_seconds(self, peer: SameTrees, rows: pd.DataFrame) -> str:
        spent, done = 0.0, 0
        while done < len(rows) and spent < PEER_SECONDS:
            spent += self.seconds(peer.booster.predict, peer.encode(rows[done : done + PEER_BLOCK]))
            done += PEER_BLOCK
        return f"{spent * len(rows) / done:,.0f}" + f" (from {done:,} rows)" * (done < len(rows))


def measure(name: str, watch: Stopwatch) -> tuple[list[str], list[str]]:
    """Its lines in the tables for one row and for many."""
    run = distopt.load(run_folder(name))
    model, table = run.model, pd.read_csv(as_file(name))[run.model.schema.inputs]
    predict = getattr(model, "predict_proba", model.predict)
    frames = [table[at : at + 1] for at in range(SINGLE_ROWS)]
    lists = [frame.to_numpy(object).tolist() for frame in frames]
    predict(table[:SINGLE_ROWS])
    ours = [watch.median_ms(predict, rows) for rows in (frames, lists)]
    many, peer = generated_rows(table), SameTrees(model)
    took, theirs = f"{watch.seconds(predict, many):.1f}", ("no trees", "no trees")
    if peer.booster:
        peer.check(X := peer.encode(table[:SINGLE_ROWS]))
        theirs = watch.median_ms(peer.booster.predict, X[:, None]), watch.peer_seconds(peer, many)
    families = ", ".join(dict.fromkeys(run.members[member]["model"] for member in model.parts_))
    texts, blanks = len(table.select_dtypes(exclude="number").columns), table.isna().any(axis=None)
    inputs = f"{table.shape[1]}" + f", {texts} of text" * bool(texts) + ", blanks" * bool(blanks)
    classes = str(len(model.schema.classes) or "–")
    return (
        [name, inputs, classes, f"{len(model.parts_)}: {families}", *ours, theirs[0]],
        [name, f"{peer.trees:,}", f"{peer.leaves:.0f}", took, theirs[1]],
    )


def command(name: str, watch: Stopwatch) -> Iterator[list[str]]:
    with scratch() as folder:
        table = pd.read_csv(as_file(name))
        for rows in (table, generated_rows(table)):
            (path := folder / f"{len(rows)}.csv").write_bytes(csv_bytes(rows))
            arguments = "predict", run_folder(name), path, "--out", f"{path}-out.csv"
            took = watch.seconds(lambda given: timed(*given), arguments)
            yield [name, f"{len(rows):,}", f"{took:.1f}"]


def cpu_time() -> float:
    """With that of the commands that have ended."""
    return time.process_time() + sum(os.times()[2:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--cpu-time", action="store_true", help="for a busy machine; set OMP_NUM_THREADS=1 too"
    )
    by_cpu = parser.parse_args().cpu_time
    watch = Stopwatch(cpu_time if by_cpu else time.perf_counter)
    single, many = zip(*(measure(name, watch) for name in NAMES), strict=True)
    of_single = ["Table", "Inputs", "Classes", "Members", "DataFrame, ms", "List, ms"]
    sections = [
        f"{'CPU' if by_cpu else 'Wall'} time, with {counted(threads.allowed(), 'thread')} for each "
        f"library. One row, as the median of {SINGLE_ROWS}:\n",
        markdown_table([*of_single, "LightGBM, ms"], single),
        f"A DataFrame of {MANY_ROWS:,} rows:\n",
        markdown_table(["Table", "Trees", "Leaves", "distopt, s", "LightGBM, s"], many),
        "`distopt predict`, from a CSV file to another:\n",
        markdown_table(["Table", "Rows", "Seconds"], command("credit_data", watch)),
    ]
    print(text := "\n".join(sections))
    rewrite(PAGE, "predicting", text)


if __name__ == "__main__":
    main()
