"""YAHPO Gym's networks, which predict how a training run would have gone."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.trials.problem import Problem
from distopt import Choice, Integer, Real
from distopt.arrays import Floats
from distopt.spaces.space import Params


class Scenario:
    """One learner on one data set. Its losses are error rates."""

    def __init__(self, folder: Path, instance: str) -> None:
        import onnxruntime

        self._meta, space, self._codes = (
            json.loads((folder / f"{name}.json").read_text())
            for name in ("metadata", "config_space", "encoding")
        )
        self._name = f"{folder.name}_{instance}"
        self._fixed = {self._meta["instance"]: instance, **self._meta["fixed"]}
        listed = {each["name"]: each for each in space["hyperparameters"]}
        self._full = listed.pop(self._meta["fidelity"])["upper"]
        self._dimensions = {n: _dimension(d) for n, d in listed.items() if n not in self._fixed}
        self._conditions = {
            each["child"]: (each["parent"], each.get("values") or [each["value"]])
            for each in space["conditions"]
        }
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        self._network = onnxruntime.InferenceSession(folder / "model.onnx", options)

    @property
    def whole(self) -> Problem:
        def error(params: Params) -> float:
            return float(self._predict(params, [self._full])[0, 0])

        return Problem(self._name, self._dimensions, error, self._conditions)

    @property
    def by_epoch(self) -> Problem:
        def errors(params: Params) -> Iterator[float]:
            yield from self._predict(params, range(1, self._full + 1))[:, 0].tolist()

        name = f"{self._name}_by_epoch"
        return Problem(name, self._dimensions, errors, self._conditions, n_steps=self._full)

    @property
    def with_time(self) -> Problem:
        def both(params: Params) -> tuple[float, ...]:
            return tuple(self._predict(params, [self._full])[0].tolist())

        return Problem(f"{self._name}_with_time", self._dimensions, both, self._conditions, 2)

    def _predict(self, params: Params, fidelities: range | list[float]) -> Floats:
        """A row for each fidelity: the error, and the logarithm of the training time."""
        meta, given = self._meta, self._fixed | params
        codes = [self._codes[name][given[name]] for name in meta["categorical"]]
        # The networks take 0 for an inactive parameter.
        numbers = np.tile([given.get(name, 0) for name in meta["continuous"]], (len(fidelities), 1))
        numbers[:, meta["continuous"].index(meta["fidelity"])] = fidelities
        inputs = {
            "x_cat": np.tile(np.int32(codes), (len(fidelities), 1)),
            "x_cont": np.float32(numbers),
        }
        outputs = dict(zip(meta["outputs"], self._network.run(None, inputs)[0].T, strict=True))
        accuracy = outputs[meta["target"]] / (100 if meta["target"] == "val_accuracy" else 1)
        return np.column_stack([1 - accuracy, np.log1p(outputs[meta["runtime"]].clip(0))])


def _dimension(listed: dict) -> Real | Integer | Choice:
    if listed["type"] == "categorical":
        return Choice(listed["choices"])
    kind = Integer if listed["type"] == "uniform_int" else Real
    return kind(listed["lower"], listed["upper"], log=listed["log"])
