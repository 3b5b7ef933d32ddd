"""`python -m benchmarks.accuracy.gains`: what each family adds to the blend, and at what cost."""

import time
from typing import Any

import numpy as np
import pandas as pd

import distopt
from benchmarks.accuracy.contest import warm_up
from benchmarks.accuracy.tables import Split, outer_splits
from distopt.arrays import Floats
from distopt.evaluation.blend import blend_shares
from distopt.evaluation.metrics import METRICS, Targets
from distopt.models.catalogue import FAST_FAMILIES

TABLES = ("trees", "airquality", "Auto", "concrete", "Computers")
STEPS: dict[str, dict[str, Any]] = {
    "The five, briefly": {"models": FAST_FAMILIES},
    **{f"+ {name}": {"models": [name]} for name in ("gpr", "boosting", "tree", "svr")},
    "200 trials for the five": {"models": FAST_FAMILIES, "n_trials": 200},
}
"""Each step adds its winners to the blend, or replaces those of the same families."""


def main() -> None:
    warm_up()
    print(f"| Table | {' | '.join(STEPS)} |\n| --- |{' ---: |' * len(STEPS)}")
    for table in TABLES:
        steps = np.array([_errors_and_seconds(split) for split in outer_splits(table)])
        errors, seconds = steps.mean(axis=0).T
        ratios = np.sqrt(errors / errors[0])
        cells = (f"{ratio:.3f}, {cost:.1f} s" for ratio, cost in zip(ratios, seconds, strict=True))
        print(f"| {table} | {' | '.join(cells)} |", flush=True)


def _errors_and_seconds(split: Split) -> list[tuple[float, float]]:
    """After each step, the blend's mean squared test error; and the step's CPU time."""
    test = split.test.assign(**{split.train.columns[-1]: split.truth})
    winners: dict[str, pd.Series] = {}
    steps = []
    brief = {"n_trials": 30 if len(split.train) < 200 else 60}
    for number, options in enumerate(STEPS.values()):
        options = options if number else options | brief
        start = time.process_time()
        run = distopt.tune(split.train, test_data=test, n_jobs=1, report=False, **options)
        seconds = time.process_time() - start
        predictions = run.predictions.set_index("split")
        winners |= {name: predictions[name] for name in options["models"]}
        errors = _blend_errors(pd.DataFrame(winners), predictions["reference"])
        steps.append((float(np.mean(errors**2)), seconds))
    return steps


def _blend_errors(winners: pd.DataFrame, reference: pd.Series) -> Floats:
    targets = Targets.of(reference["out_of_fold"].to_numpy(), None)
    shares = blend_shares(targets, winners.loc["out_of_fold"].to_numpy().T, METRICS["rmse"])
    return winners.loc["test"].to_numpy() @ shares - reference["test"].to_numpy()


if __name__ == "__main__":
    main()
