"""Learns how far a group's own rows should move a prediction, and scores the result.

A model that has seen a group has learnt some of its effect already, through whichever columns give
the group away. So an offset mixes three of the group's mean errors: the model's, the model's before
it had seen the group, and those of knowing no input. Rows held out of their groups set the mix.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from distopt import steps
from distopt.arrays import Floats, Ints, rows_of
from distopt.cache import CacheScope
from distopt.evaluation.known_groups.group_errors import GroupErrors
from distopt.evaluation.known_groups.model import KnownGroups
from distopt.evaluation.known_groups.splits import SplitsWithin
from distopt.evaluation.metrics import METRICS, Estimates, Targets
from distopt.evaluation.selection.ranking import CLEARLY, is_clear
from distopt.evaluation.splits import Split, without
from distopt.evaluation.study import Study
from distopt.evaluation.tasks.base import Calibration, HeldOut
from distopt.evaluation.training import scores_in_target_units
from distopt.spaces.space import Params

PULLS = (1 / 16, 1 / 4, 1.0, 4.0, 16.0)
"""In rows' worth of evidence, towards no error."""
PARTS = 10
"""Of the held-out rows. Each is scored under the mix that the others give."""


@dataclass(frozen=True)
class Evidence:
    """One model's predictions, with a place for every row of the table."""

    splits: SplitsWithin
    by_fold: list[Floats]
    """By a fit to each fold's training rows."""
    saved: Floats


@dataclass(frozen=True)
class GroupFit:
    groups: KnownGroups | None
    """None unless they clearly help."""
    targets: Targets
    estimates: Estimates
    """For the held-out rows, with the groups or without, as the model is delivered."""


def predict_groups(
    study: Study, cache: CacheScope, number: int, fold: Split, family: str, params: Params
) -> Floats:
    """For all rows of the groups that the fold holds rows out of, and NaN for the others."""
    ids, encoding = study.data.ids, study.encoding(family, params)
    assert ids is not None
    split = Split(fold.train, np.flatnonzero(np.isin(ids, ids[fold.valid])))
    prepared = study.prepared(split, encoding, cache.within("within groups", number))
    own = prepared.predict(study.estimator(family, params).predict_fold)
    predicted = np.full((len(ids), *own.shape[1:]), np.nan)
    predicted[split.valid] = own
    return predicted


def learn(study: Study, evidence: Evidence, unseen: Floats, calibration: Calibration) -> GroupFit:
    """`unseen` has each row's prediction from a fit without its group, or NaN."""
    held = _HeldRows(study, evidence, GroupErrors(study, unseen), calibration)
    pull = min(PULLS, key=held.fitted_loss)
    as_known, as_new = held.cross_fitted(pull), held.unmoved()
    gains = held.part_losses(as_new) - held.part_losses(as_known)
    if is_clear(gains / study.resolution(0), CLEARLY):
        return GroupFit(held.known_groups(pull, as_known), held.targets, as_known)
    return GroupFit(None, held.targets, as_new)


class _HeldRows:
    """The rows that were held out of their groups, one fold after another."""

    def __init__(
        self, study: Study, evidence: Evidence, errors: GroupErrors, calibration: Calibration
    ) -> None:
        self._study, self._task, self._errors = study, study.task, errors
        self._saved, self._calibration = evidence.saved, calibration
        self._metric = study.task.smooth_metric(METRICS[study.metric])

        self._fits = list(zip(evidence.splits.folds, evidence.by_fold, strict=True))
        rows = np.concatenate([fold.valid for fold in evidence.splits.folds])
        rates = np.concatenate([errors.rates(each)[fold.valid] for fold, each in self._fits])
        self._scores: Floats = steps.run(study.task.link.steps, rates)
        self.targets, self._rates = study.targets(0, rows), errors.targets.part(rows)
        self._exposure, self._groups = rows_of(study.data.exposure, rows), errors.ids[rows]
        self._units = pd.factorize(evidence.splits.units[rows])[0]
        self._all = np.arange(len(rows))
        self._sound = np.flatnonzero(~np.isin(rows, study.dropped))
        """Outliers that were dropped are scored, and decide nothing."""
        self._parts = [self._all[self._units % PARTS == part] for part in range(PARTS)]

    def unmoved(self) -> Estimates:
        return self._calibrated(np.exp(self._scores) if self._task.fits_logs else self._scores)

    def fitted_loss(self, pull: float) -> float:
        moved = self._moved(self._terms(pull), self._all, self._sound)
        return self._loss(self._estimates(moved), self._sound)

    def cross_fitted(self, pull: float) -> Estimates:
        terms, moved = self._terms(pull), np.empty(self._scores.shape)
        for part in self._parts:
            moved[part] = self._moved(terms, part, without(self._sound, part))
        return self._estimates(moved)

    def part_losses(self, estimates: Estimates) -> Floats:
        parts = [np.intersect1d(part, self._sound) for part in self._parts]
        return np.array([self._loss(estimates, part) for part in parts if len(part)])

    def known_groups(self, pull: float, cross_fitted: Estimates) -> KnownGroups:
        """For the saved model, from all of each group's rows."""
        errors, link, rows = self._errors, self._task.link, np.arange(len(self._saved))
        factors, intercepts = self._mix(self._terms(pull), self._sound)
        # The factors make up for the pull on a fold's rows, and would overshoot on more rows.
        sizes = [errors.sizes(f.train)[errors.ids[f.valid]] for f, _ in self._fits]
        growth = errors.sizes(rows)[self._groups].sum() / np.concatenate(sizes).sum()
        scales = errors.scales(rows, self._saved, pull * growth)
        means = errors.means(rows, self._saved, pull * growth)
        of_scales, of_means = np.split(factors, [scales.shape[1]])
        slopes, offsets = 1 + scales @ of_scales, means @ of_means + intercepts
        if self._task.fits_logs:
            slopes, offsets = np.exp(offsets[:, 0]), np.zeros_like(offsets)
        held_out = HeldOut(
            self.targets.y[self._sound],
            cross_fitted.values[self._sound],
            tuned_on=False,
            bundles=int(self._units.max()) + 1,
            stretches=[],
            clock=None,
            table_rows=len(rows),
            spreads=link.spreads(np.concatenate(sizes), pull)[self._sound],
        )
        return KnownGroups(
            errors.column,
            *self._calibration.undo(slopes, offsets),
            errors.limits,
            *errors.traits(),
            link.spreads(errors.sizes(rows), pull),
            self._task.to_deliver(self._calibration, held_out),
        )

    def _terms(self, pull: float) -> Floats:
        """Rows by scores by terms: the score times the group's scales, then its mean errors."""
        ids = self._errors.ids
        scales, means = (
            np.concatenate([of(f.train, each, pull)[ids[f.valid]] for f, each in self._fits])
            for of in (self._errors.scales, self._errors.means)
        )
        return np.dstack([self._scores[:, :, None] * scales[:, None], means])

    def _mix(self, terms: Floats, train: Ints) -> tuple[Floats, Floats]:
        return self._task.link.fit(self._scores[train], terms[train], self._rates.part(train))

    def _moved(self, terms: Floats, valid: Ints, train: Ints) -> Floats:
        factors, intercepts = self._mix(terms, train)
        return self._scores[valid] + terms[valid] @ factors + intercepts

    def _estimates(self, moved: Floats) -> Estimates:
        scores = self._calibration.undo(np.ones(1), moved)[1]
        scores = np.exp(scores) if self._task.fits_logs else scores
        return self._calibrated(scores.clip(*self._errors.limits))

    def _calibrated(self, scores: Floats) -> Estimates:
        return self._calibration.of_scores(scores_in_target_units(scores, self._exposure))

    def _loss(self, estimates: Estimates, rows: Ints) -> float:
        return self._metric.loss_of(self.targets.part(rows), estimates.part(rows))
