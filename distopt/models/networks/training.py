"""Trains a perceptron by AdamW, an epoch at a time in compiled code.

Activations are units by rows. A layer's last unit is always 1, which gives the next its biases.
"""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from distopt.arrays import Floats, Ints
from distopt.models.family import Fold
from distopt.models.kernels.compiling import cached_njit
from distopt.models.kernels.simd import inlined, item, put, subroutine
from distopt.models.kernels.single import (
    LINKS,
    baselines_of,
    draw,
    exp,
    f32,
    targets_of,
    undo_link,
    uniform,
)
from distopt.models.networks.inputs import Inputs
from distopt.models.plain import predictors
from distopt.models.plain.combined import Chain
from distopt.models.plain.layers import Layer
from distopt.models.plain.part import Part

MOMENTUM, MEMORY = 0.9, 0.95
WARM_UP = 0.05
"""The share of the steps over which the rate rises. It then falls as a cosine does."""
AVERAGED = 0.15
"""The weights that predict are a running mean over about this share of the steps so far."""
GAIN_PACE = 6.0
"""How much faster than a weight an input's gain learns."""
MANY_INPUTS = 150
"""With more, the first layer learns more slowly, since all its weights move a unit together."""

# Unlike other kernels these count references, without which numba cannot hand on a view.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_kernel = cached_njit(nogil=True, **_OPTIONS)
_INNER: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
_with_views: Any = njit(**_INNER)


class Schedule(NamedTuple):
    layers: int
    width: int
    batch: int
    steps: int
    rate: float
    decay: float
    dropout: float

    def work(self, rows: int, inputs: int, outputs: int) -> float:
        """Of one epoch."""
        first, rest = self.width * inputs, self.width * ((self.layers - 1) * self.width + outputs)
        each_row = (4 * first + 6 * rest) / 100 + 1.3 * self.layers * self.width
        return rows * (each_row + (1.2 * (first + rest) + 3_000) / self.batch)


class _Learner(NamedTuple):
    values: Floats
    """Each input's gain, then each layer's weights, units by inputs."""
    gradients: Floats
    momenta: Floats
    variances: Floats
    averages: Floats
    shapes: Ints
    """For each layer: where its weights start, its units and its inputs."""
    counts: Ints
    random: Ints


class _Buffers(NamedTuple):
    batch: Floats
    first: Floats
    """The first layer's weights times the gains."""
    activations: Floats
    slopes: Floats
    errors: Floats
    scores: Floats
    means: Floats


class Trainer:
    """A fit that goes on epoch by epoch, and can predict the fold's other rows at any time."""

    def __init__(self, fold: Fold, steps: int, schedule: Schedule, link: str, seed: int) -> None:
        cache = fold.cache.within("network inputs", steps)
        inputs = self._inputs = cache.get((), lambda: Inputs.of(fold, steps))
        self._X = cache.get(("training",), lambda: inputs.matrix(fold.X))
        self._others = cache.get((len(fold.X_valid),), lambda: inputs.matrix(fold.X_valid))
        self._targets, self._weights = targets_of(fold), fold.weights_or_ones.astype(f32)
        self._schedule, self._link, self._rng = schedule, link, np.random.default_rng(seed)
        self._learner = self._untrained()
        width, batch, outputs = schedule.width, schedule.batch, len(self._targets)
        hidden = (schedule.layers, width, batch)
        shapes = [(batch, self._X.shape[1]), (width, self._X.shape[1]), hidden, hidden]
        shapes += [(2, width, batch), (outputs, batch), (outputs + 1, batch)]
        self._buffers = _Buffers(*(np.zeros(shape, f32) for shape in shapes))
        self.work = 0.0

    def advance(self, epochs: int) -> None:
        rows, inputs = self._X.shape
        data = self._X, self._targets, self._weights, LINKS.index(self._link)
        _train(self._learner, self._buffers, self._schedule, *data, epochs)
        self.work += self._schedule.work(
            epochs * rows + len(self._others) // 3, inputs, len(self._targets)
        )

    def predictions(self) -> Floats:
        scores = np.empty((len(self._others), len(self._targets)))
        _predict(self._learner, self._buffers, self._others, scores)
        return predictors.undo_link(scores, self._link)

    def part(self) -> Part:
        averages, inputs = self._learner.averages.astype(np.float64), self._inputs
        layers = [
            averages[start : start + units * width].reshape(units, width)
            for start, units, width in self._learner.shapes
        ]
        first = layers[0]
        first *= averages[: first.shape[1]]
        first[:, :-1] /= inputs.scales
        first[:, -1] -= first[:, :-1] @ inputs.centres
        hidden = [Layer(each[:-1, :-1].T.copy(), each[:-1, -1].copy()) for each in layers[:-1]]
        last = predictors.Linear(layers[-1][:, :-1].copy(), layers[-1][:, -1].copy(), self._link)
        return Chain([inputs.embedding, *hidden], last, [])

    def _untrained(self) -> _Learner:
        sizes = [self._X.shape[1], *[self._schedule.width] * self._schedule.layers]
        layers = [
            self._rng.normal(size=(units, inputs)) / math.sqrt(inputs)
            for inputs, units in itertools.pairwise(sizes)
        ]
        layers.append(np.zeros((len(self._targets), sizes[-1])))
        layers[-1][:, -1] = baselines_of(self._targets, self._weights, self._link)
        values = np.concatenate([np.ones(sizes[0]), *map(np.ravel, layers)]).astype(f32)
        starts = np.cumsum([sizes[0], *(layer.size for layer in layers[:-1])])
        return _Learner(
            values,
            np.zeros_like(values),
            np.zeros_like(values),
            np.zeros_like(values),
            values.copy(),
            np.column_stack([starts, [layer.shape for layer in layers]]),
            np.zeros(1, np.int64),
            self._rng.integers(2**63, size=1, dtype=np.uint64),
        )


@_kernel
def _train(
    learner: _Learner,
    buffers: _Buffers,
    schedule: Schedule,
    X: Floats,
    targets: Floats,
    weights: Floats,
    link: int,
    epochs: int,
) -> None:
    batch, order = schedule.batch, np.empty(len(X), np.int64)
    for _ in range(epochs):
        for row in range(len(order)):
            other = draw(learner.random, row + 1)
            order[row] = order[other]
            order[other] = row
        # The few rows that do not fill a batch differ from one epoch to the next.
        for start in range(0, len(order) - batch + 1, batch):
            rows = order[start : start + batch]
            for at in range(batch):
                _copy(X[rows[at]], buffers.batch[at])
            seed = draw(learner.random, 2**32)
            _forward(learner.values, learner.shapes, buffers, schedule.dropout, seed)
            undo_link(buffers.scores, link, buffers.means)
            for each in range(len(targets)):
                for at in range(batch):
                    error = buffers.means[each, at] - targets[each, rows[at]]
                    buffers.scores[each, at] = error * weights[rows[at]] / batch
            _backward(learner, buffers)
            _step(learner, schedule)


@_kernel
def _predict(learner: _Learner, buffers: _Buffers, X: Floats, scores: Floats) -> None:
    for start in range(0, len(X), len(buffers.batch)):
        count = min(len(buffers.batch), len(X) - start)
        for at in range(count):
            _copy(X[start + at], buffers.batch[at])
        _forward(learner.averages, learner.shapes, buffers, 0.0, np.int64(0))
        for at in range(count):
            for each in range(scores.shape[1]):
                scores[start + at, each] = buffers.scores[each, at]


@inlined
def _copy(source: Floats, target: Floats) -> None:
    for at in range(len(source)):
        put(target, (at,), item(source, (at,)))


@_with_views
def _layer(flat: Floats, shapes: Ints, layer: int) -> Floats:
    start, units, inputs = shapes[layer, 0], shapes[layer, 1], shapes[layer, 2]
    return flat[start : start + units * inputs].reshape(units, inputs)


@_with_views
def _forward(values: Floats, shapes: Ints, buffers: _Buffers, dropout: float, seed: int) -> None:
    """From `buffers.batch` to `buffers.scores`."""
    activations, first, weights = buffers.activations, buffers.first, _layer(values, shapes, 0)
    for unit in range(len(first)):
        for at in range(first.shape[1]):
            put(first, (unit, at), item(weights, (unit, at)) * item(values, (at,)))
    np.dot(first, buffers.batch.T, activations[0])
    for layer in range(len(activations)):
        sums, slopes = activations[layer], buffers.slopes[layer]
        _activate(sums.reshape(-1), slopes.reshape(-1), f32(dropout), seed + layer)
        sums[-1, :], slopes[-1, :] = 1, 0
        following = buffers.scores if layer + 1 == len(activations) else activations[layer + 1]
        np.dot(_layer(values, shapes, layer + 1), sums, following)


@subroutine
def _activate(sums: Floats, slopes: Floats, dropout: float, seed: int) -> None:
    for at in range(len(sums)):
        z = item(sums, (at,))
        gate = f32(1) / (f32(1) + exp(min(-z, f32(20))))
        put(sums, (at,), z * gate)
        put(slopes, (at,), gate * (f32(1) + z * (f32(1) - gate)))
    if dropout:
        for at in range(len(sums)):
            kept = f32(1) / (f32(1) - dropout) if uniform(seed, at) >= dropout else f32(0)
            put(sums, (at,), item(sums, (at,)) * kept)
            put(slopes, (at,), item(slopes, (at,)) * kept)


@_with_views
def _backward(learner: _Learner, buffers: _Buffers) -> None:
    """From the errors in `buffers.scores` to `learner.gradients`."""
    values, gradients, shapes, errors = (
        learner.values,
        learner.gradients,
        learner.shapes,
        buffers.scores,
    )
    for layer in range(len(shapes) - 1, 0, -1):
        np.dot(errors, buffers.activations[layer - 1].T, _layer(gradients, shapes, layer))
        earlier = buffers.errors[layer % 2]
        np.dot(_layer(values, shapes, layer).T, errors, earlier)
        flat, slopes = earlier.reshape(-1), buffers.slopes[layer - 1].reshape(-1)
        for at in range(len(flat)):
            put(flat, (at,), item(flat, (at,)) * item(slopes, (at,)))
        errors = earlier
    first, weights = _layer(gradients, shapes, 0), _layer(values, shapes, 0)
    np.dot(errors, buffers.batch, first)
    gradients[: first.shape[1]] = 0
    for unit in range(len(first)):
        for at in range(first.shape[1]):
            slope = item(first, (unit, at))
            put(gradients, (at,), item(gradients, (at,)) + slope * item(weights, (unit, at)))
        for at in range(first.shape[1]):
            put(first, (unit, at), item(first, (unit, at)) * item(values, (at,)))


@inlined
def _step(learner: _Learner, schedule: Schedule) -> None:
    learner.counts[0] += 1
    step, first, second = learner.counts[0], learner.shapes[0, 0], learner.shapes[1, 0]
    along = step / (schedule.steps + 1)
    rate = schedule.rate * min(along / WARM_UP, (1 + math.cos(math.pi * along)) / 2)
    unbiased = rate * math.sqrt(1 - MEMORY**step) / (1 - MOMENTUM**step)
    decay, share = rate * schedule.decay, 1 / (1 + AVERAGED * step)
    _adam(learner, np.int64(0), first, GAIN_PACE * unbiased, decay, share)
    _adam(learner, first, second, min(1.0, MANY_INPUTS / first) * unbiased, decay, share)
    _adam(learner, second, len(learner.values), unbiased, decay, share)


@subroutine
def _adam(
    learner: _Learner, start: int, stop: int, rate: float, decay: float, share: float
) -> None:
    for at in range(start, stop):
        place = (at,)
        # The tiny terms keep the running means of idle weights from turning slow and denormal.
        gradient = item(learner.gradients, place) + f32(1e-15)
        momentum = f32(MOMENTUM) * item(learner.momenta, place) + f32(1 - MOMENTUM) * gradient
        variance = f32(MEMORY) * item(learner.variances, place) + f32(1 - MEMORY) * gradient**2
        change = f32(rate) * momentum / (np.sqrt(variance) + f32(1e-8))
        value = item(learner.values, place) * f32(1 - decay) - change
        average = item(learner.averages, place)
        put(learner.momenta, place, momentum)
        put(learner.variances, place, variance)
        put(learner.values, place, value)
        put(learner.averages, place, average + f32(share) * (value - average))
