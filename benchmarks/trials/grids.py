"""Published benchmarks in which the loss of every cell is known."""

import json
from pathlib import Path

import numpy as np

from benchmarks.trials.problem import Problem
from distopt import Choice, Integer
from distopt.arrays import Floats


class Grid:
    """A file with `loss`, which has a dimension for each axis, and `axes`, as JSON."""

    def __init__(self, path: Path) -> None:
        with np.load(path) as stored:
            # HPOLib's losses span twelve decades, which would hinder the peers.
            losses, axes = np.log(stored["loss"].astype(float)), json.loads(str(stored["axes"]))
        self._sorted = np.sort(losses, axis=None)
        options = {axis["name"]: list(map(str, axis["values"])) for axis in axes}
        dimensions = {
            axis["name"]: Integer(0, len(axis["values"]) - 1)
            if axis["kind"] == "ordered"
            else Choice(options[axis["name"]])
            for axis in axes
        }

        def loss(params: dict) -> float:
            values = ((params[name], own) for name, own in options.items())
            return losses[tuple(own.index(v) if isinstance(v, str) else v for v, own in values)]

        self.problem = Problem(path.stem, dimensions, loss)

    def places(self, losses: Floats) -> Floats:
        """After each trial, the place of the best so far among all cells. The optimum's is 1."""
        return self._sorted.searchsorted(np.minimum.accumulate(losses, axis=-1)) + 1
