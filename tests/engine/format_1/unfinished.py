"""Two interrupted runs. Run as a script under release 19c5c42, it wrote the folders beside it."""

import contextlib
from pathlib import Path

import numpy as np
import pandas as pd

import distopt

HERE = Path(__file__).parent
SEARCH = {"space": {"x": distopt.Real(-5, 5), "k": np.arange(1, 5)}, "n_trials": 40}
TUNE = {"models": ["knn", "linear"], "n_trials": 20, "cv": 2, "n_jobs": 1, "report": False}


def bowl(calls, shift=lambda params: 0):
    def loss(params):
        calls.append(params)
        return (params["x"] - 1) ** 2 + params["k"] + shift(params)

    return loss


def table():
    a, b, noise = np.random.default_rng(0).uniform(1, 3, (3, 240))
    return pd.DataFrame({"a": a, "b": b, "y": a * b + noise})


if __name__ == "__main__":
    from distopt.engine.journal import Journal

    add = Journal.add_outcome

    def add_then_interrupt(self, search, number, *rest):
        add(self, search, number, *rest)
        if number == {"search": 25, "knn": 9}.get(search):
            raise KeyboardInterrupt

    Journal.add_outcome = add_then_interrupt
    with contextlib.suppress(KeyboardInterrupt):
        distopt.minimize(bowl([]), **SEARCH, journal=HERE / "minimize")
    with contextlib.suppress(KeyboardInterrupt):
        distopt.tune(table(), **TUNE, out=HERE / "tune")
