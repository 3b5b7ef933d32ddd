"""What is not yet known about a response, and how much of that an experiment would settle.

A Gaussian process gives the doubt that comes from having no rows nearby. Members that share a form
cannot show it: they agree just as well where all of them are wrong.
"""

from typing import NamedTuple

import numpy as np

from distopt.arrays import Floats, random_rows
from distopt.design.experiments.gaussian_process import GaussianPosterior
from distopt.design.fitted import Response
from distopt.design.problem import Candidates, DesignProblem

MOST_ROWS = 600
MOST_LEVELS = 30
MARGIN = 0.3
"""How far beyond the targets a log scale may start, in their standard deviations."""


class Moments(NamedTuple):
    """On the scale that the process was fitted on."""

    means: Floats
    variances: Floats


class ResponseScale(NamedTuple):
    """Standardises a response, or the logarithm of its distance from `origin`."""

    centre: float
    spread: float
    origin: float | None = None
    nearest: float = 0.0
    """A signed distance from `origin`. A prediction counts as no closer."""

    @classmethod
    def of(cls, y: Floats, origin: float | None = None) -> "ResponseScale":
        nearest = 0.0 if origin is None else (y - origin)[np.abs(y - origin).argmin()] / 2
        values = cls(0, 1, origin, nearest).apply(y)
        return cls(values.mean(), values.std() or 1.0, origin, nearest)

    def apply(self, y: Floats) -> Floats:
        if self.origin is not None:
            y = np.sign(self.nearest) * np.log(((y - self.origin) / self.nearest).clip(1))
        return (y - self.centre) / self.spread

    def log_slopes(self, y: Floats) -> float:
        bend = 0.0 if self.origin is None else np.log(np.abs(y - self.origin)).sum()
        return float(-len(y) * np.log(self.spread) - bend)


class Uncertainty:
    """Averages the run's model and a process, each as far as it predicts rows that it did not see.

    Their disagreement adds to the process's variance.
    """

    def __init__(self, problem: DesignProblem, response: Response) -> None:
        self._response, target = response, response.target
        self._distances = distances = problem.region.distances
        chosen = random_rows(len(response.measured), MOST_ROWS)
        rows, y = problem.fitted.rows[target][chosen], response.measured[chosen]
        self._levels = {at: _commonest(rows[:, at]) for at in distances.levels}
        weights = None if target.rows.weights is None else target.rows.weights[chosen]
        weights = None if weights is None else weights / weights.mean()

        self._centre = self._columns(rows).mean(axis=0)
        features = self.features(rows)
        fits = {s: GaussianPosterior(features, s.apply(y), weights) for s in _scales(y, response)}
        self.scale = max(fits, key=lambda s: fits[s].log_likelihood + s.log_slopes(y))
        self.process = fits[self.scale]

        theirs = self.scale.apply(response.of(target.out_of_fold)[chosen])
        ours, known = self.process.left_out, ~np.isnan(theirs)
        lead, errors = (theirs - ours)[known], (self.scale.apply(y) - ours)[known]
        self._share = float(np.clip(lead @ errors / (lead @ lead or 1), 0, 1))

    def features(self, settings: Floats) -> Floats:
        return self._columns(settings) - self._centre

    def at(self, candidates: Candidates) -> Moments:
        means, before, after = self.process.at(self.features(candidates.settings))
        if not self._share:
            return Moments(means, after)
        lead = self.scale.apply(candidates[self._response]) - means
        disagreement = self._share * (1 - self._share) * lead**2
        return Moments(means + self._share * lead, after * (1 + disagreement / before))

    def ambiguity(self, candidates: Candidates) -> Floats | float:
        """Little is to be learnt where a class is all but certain."""
        if self._response.label is None:
            return 1.0
        return candidates[self._response] * (1 - candidates[self._response])

    def plan(self, setting: Floats) -> None:
        self.process.plan(self.features(setting))

    def _columns(self, settings: Floats) -> Floats:
        flags = [settings[:, at, None] == levels for at, levels in self._levels.items()]
        return np.hstack([self._distances.standard(settings), *flags])


def _commonest(codes: Floats) -> Floats:
    levels, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
    return levels[np.argsort(-counts, kind="stable")[:MOST_LEVELS]]


def _scales(y: Floats, response: Response) -> list[ResponseScale]:
    origins: list[float | None] = [None]
    if response.label is None and np.ptp(y):
        origins += [0.0] * bool(y.min() > 0)
        origins += [y.min() - MARGIN * y.std(), y.max() + MARGIN * y.std()]
    return [ResponseScale.of(y, origin) for origin in origins]
