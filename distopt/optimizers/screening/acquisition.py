"""How much each candidate promises: expected improvement, weighted by its chance to be feasible."""

import numpy as np
from scipy.special import ndtr

from distopt.arrays import Bools, Floats
from distopt.optimizers.base import View
from distopt.optimizers.screening import surrogate
from distopt.optimizers.screening.improvement import expected_improvement

BOLDNESS = 1.25
"""The model's doubts count as this much larger than they are."""
RAYS = 16
MARGIN = 0.1
"""How far beyond the worst ranks the hypervolume's corner lies."""


class Acquisition:
    def __init__(self, view: View, candidates: Floats, rng: np.random.Generator) -> None:
        losses = view.history.losses[surrogate.remembered(view, len(view.history.losses))]
        *objectives, excess = (
            surrogate.posterior(view, column, candidates) if np.isfinite(values).any() else None
            for column, values in enumerate(losses.T)
        )
        self._chances = np.ones(len(candidates))
        if excess:
            self._chances = ndtr(-excess.means / excess.deviations)
        feasible: Bools = ~(losses[:, -1] > 0)
        self._models = list(filter(None, objectives)) if feasible.any() else []
        self._reached = np.array([model.fitted[feasible] for model in self._models])
        """Shaped (objectives, trials). The model's values, since the scored ones hold noise."""
        if len(self._models) > 1:
            self._worst = np.array([model.fitted.max() + MARGIN for model in self._models])
            self._rays = _rays(len(self._models), rng)

    def values(self) -> Floats:
        if not self._models:
            return self._chances.copy()
        if len(self._models) > 1:
            return self._chances * self._gains_in_volume()
        (model,) = self._models
        return self._chances * _expected_gains(self._reached.min() - model.means, model.deviations)

    def assume_scored(self, index: int) -> None:
        """Takes a candidate's mean for its result, so that its neighbours lose their appeal."""
        for model in self._models:
            model.assume_scored(index)
        if self._models and self._chances[index] > 0.5:
            self._reached = np.c_[self._reached, [model.means[index] for model in self._models]]

    def _gains_in_volume(self) -> Floats:
        """The hypervolume is a mean over rays from the worst corner, of how far the front lies.

        Zhang and Golovin (2020), arXiv:2006.04655. Along each ray, the objective on which a
        candidate gets least far decides.
        """
        rays, worst = self._rays[:, :, None], self._worst[:, None, None]
        front = ((worst - self._reached[:, None]) / rays).min(axis=0).max(axis=1, keepdims=True)
        gains = [
            _expected_gains((end - model.means) / ray - front, model.deviations / ray)
            for model, end, ray in zip(self._models, self._worst, rays, strict=True)
        ]
        return (np.min(gains, axis=0) * front ** (len(rays) - 1)).sum(axis=0)


def _expected_gains(gains: Floats, deviations: Floats) -> Floats:
    return expected_improvement(gains, BOLDNESS * deviations)


def _rays(objectives: int, rng: np.random.Generator) -> Floats:
    """Random directions of unit length, shaped (objectives, rays)."""
    directions = np.abs(rng.standard_normal((objectives, RAYS))) + 1e-3
    return directions / np.linalg.norm(directions, axis=0)
