"""How a run's searches went, from its table of trials."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from distopt.arrays import Floats
from distopt.results.run import Run

CLOSE = 0.01
"""A search has come close once its loss is within this share of the best that any found."""


@dataclass(frozen=True)
class OptimizerResult:
    """One optimizer on one family: the losses that its seeds ended with."""

    family: str
    optimizer: str
    seeds: int
    median: float
    best: float
    worst: float
    seeds_close: int
    trials_to_close: float
    """The median over the seeds that came close; NaN if none did."""


def by_family(run: Run) -> dict[str, pd.DataFrame]:
    """The trials of each family that has a model, in the leaderboard's order."""
    groups = dict(list(run.trials.groupby("model")))
    return {name: groups[name] for name in run.models if name in groups}


def is_comparison(run: Run) -> bool:
    settings = run.summary["settings"]
    return len(settings["optimizer"]) * settings["search_seeds"] > 1


def best_so_far(trials: pd.DataFrame) -> dict[str, Floats]:
    """For each optimizer, a row for each seed: the least loss after each trial, or infinity."""
    length = trials["trial"].max() + 1
    curves: dict[str, list[Floats]] = {}
    for (optimizer, _), search in trials.groupby(["optimizer", "seed"], sort=False):
        # A dropped trial's loss is only a projection.
        scored, losses = (search["status"] == "ok").to_numpy(), np.full(length, np.inf)
        losses[search["trial"].to_numpy()[scored]] = search["loss"].to_numpy()[scored]
        curves.setdefault(optimizer, []).append(np.minimum.accumulate(losses))
    return {optimizer: np.array(seeds) for optimizer, seeds in curves.items()}


def optimizer_results(run: Run) -> list[OptimizerResult]:
    rows = []
    for family, trials in by_family(run).items():
        curves = best_so_far(trials)
        goal = (1 + CLOSE) * min(seeds.min() for seeds in curves.values())
        for optimizer, seeds in curves.items():
            final = seeds[:, -1]
            needed = 1 + (seeds[final <= goal] > goal).sum(axis=1)
            losses = float(np.median(final)), float(final.min()), float(final.max())
            typical = float(np.median(needed)) if len(needed) else np.nan
            rows.append(
                OptimizerResult(family, optimizer, len(seeds), *losses, len(needed), typical)
            )
    return rows
