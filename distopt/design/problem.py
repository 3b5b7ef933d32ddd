"""What `optimize` and `suggest` share: the region, the user's limits, and distinct picks."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from distopt.arrays import Floats
from distopt.design.fitted import Fitted, FittedTarget, Response
from distopt.design.request import Quantity, Request
from distopt.design.search import search
from distopt.design.space.inputs import CategoryInput
from distopt.design.space.region import Region
from distopt.errors import InputError
from distopt.wording import listed

POOL = 600
"""So many points each are drawn among the rows, between them and all over the box."""
EFFECT_ROWS, MOST_WEIGHED_INPUTS = 40, 100


class Candidates:
    """Points and their settings. Each model predicts them at most once."""

    def __init__(self, problem: "DesignProblem", points: Floats) -> None:
        self._problem, self.points = problem, points
        self.settings, self.excess = problem.region.settings(points)
        self._predicted: dict[FittedTarget, Floats] = {}

    def __getitem__(self, quantity: Quantity) -> Floats:
        if isinstance(quantity, int):
            return self.settings[:, quantity]
        if (target := quantity.target) not in self._predicted:
            self._predicted[target] = self._problem.predict(target, self.settings)
        return quantity.of(self._predicted[target])


class Separation(NamedTuple):
    least: float
    """As a share of an input's range."""
    weights: Floats | float = 1.0


class DesignProblem:
    def __init__(self, fitted: Fitted, request: Request, reach: float | None, seed: int) -> None:
        self.fitted, self.request, self._seed = fitted, request, seed
        self.region = Region(fitted, request, reach)
        self._stays_near = reach is not None
        self._searches = 0
        self.pool = self.at(self._draw())

    def at(self, points: Floats) -> Candidates:
        return Candidates(self, points)

    def predict(self, target: FittedTarget, settings: Floats) -> Floats:
        group = self.request.group
        return self.fitted.predict(target, settings, group.ids.get(target) if group else None)

    def name(self, quantity: Quantity) -> str:
        return (self.fitted.columns[quantity] if isinstance(quantity, int) else quantity).name

    def excess(self, candidates: Candidates) -> Floats:
        """Over the region and the limits on the targets."""
        excess = candidates.excess
        for response, ends in self.request.limits.items():
            values = candidates[response]
            excess = excess + np.abs(values - values.clip(*ends)) / response.measured.std()
        return excess

    def best(
        self,
        loss: Callable[[Candidates], Floats],
        taken: list[Floats],
        apart: Separation,
        starts: Candidates | None = None,
    ) -> Floats:
        """Allowed points that are `apart` from those `taken`, the best first; perhaps none."""
        pool, others = starts or self.pool, self.at(np.array(taken)) if taken else None

        def score(points: Floats) -> tuple[Floats, Floats]:
            candidates = pool if points is pool.points else self.at(points)
            excess = self.excess(candidates)
            if others:
                gaps = self._gaps(candidates, others, apart.weights)
                excess = excess + (apart.least - gaps).clip(0)
            return loss(candidates), excess

        self._searches += 1
        points, excess = search(score, pool.points, f"design {self._searches}", self._seed)
        if excess[0] > 0 and not taken:
            raise InputError(self._why_none(self.at(points[:1])))
        return points[excess == 0]

    def effects(self, quantities: list[Quantity]) -> Floats | float:
        """How far each searched input moves any of these, as a share of what the strongest does."""
        coordinates = self.pool.points.shape[1]
        if not 0 < coordinates <= MOST_WEIGHED_INPUTS:
            return 1.0
        usual = self.pool.points[-EFFECT_ROWS:]
        swapped = np.where(np.eye(coordinates, dtype=bool)[:, None], np.roll(usual, 1, 0), usual)
        both = self.at(np.vstack([usual, *swapped]))
        values = np.array([both[each].reshape(-1, len(usual)) for each in quantities])
        moves = np.abs(values[:, 1:] - values[:, :1]).mean(axis=2)
        strongest = moves.max(axis=1, keepdims=True)
        return np.divide(moves, strongest, out=np.ones_like(moves), where=strongest > 0).max(axis=0)

    def _gaps(self, ours: Candidates, theirs: Candidates, weights: Floats | float) -> Floats:
        region = self.region
        steps = region.points(ours.settings)[:, None] - region.points(theirs.settings)
        unordered = [isinstance(region.inputs[at], CategoryInput) for at in region.searched]
        squares = np.where(unordered, steps != 0, steps**2) * weights
        return np.sqrt(squares.sum(axis=2).min(axis=1))

    def _draw(self) -> Floats:
        rng = np.random.default_rng([self._seed, len(self.region.rows)])
        rows = self.region.points(self.region.rows)
        first, second = rows[rng.integers(len(rows), size=(2, POOL))]
        between = first + rng.random((POOL, 1)) ** 2 * (second - first)
        # A little wider than the box, since the best settings often lie on its faces.
        anywhere = rng.uniform(-0.05, 1.05, first.shape).clip(0, 1)
        return np.vstack([rows, between, anywhere])

    def _why_none(self, closest: Candidates) -> str:
        limits: list[Response] = list(self.request.limits)
        if limits and not (self.pool.excess > 0).all():
            reached = ", ".join(f"{closest[each][0]:.4g}" for each in limits)
            problem = (
                f"no setting is predicted to keep {listed([each.name for each in limits])} in "
                f"range; the closest gives {reached}"
            )
        else:
            problem = (
                "no setting within these bounds is like the rows, in which the inputs vary "
                "together, as a mixture's parts do"
            )
        return f"{problem}. Loosen --fix or --range" + ", or give --extrapolate" * self._stays_near
