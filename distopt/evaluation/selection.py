"""From the winners' predicted to a blend, a winner and honest scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from distopt.arrays import Floats, Ints
from distopt.evaluation.blend import blend_shares, blend_unseen
from distopt.evaluation.intervals import Calibration
from distopt.evaluation.metrics import METRICS, Targets, measure
from distopt.evaluation.predictions import BASELINES, Predictions
from distopt.evaluation.study import Study

BLEND = "blend"

Measures = dict[str, float]


@dataclass(frozen=True)
class ModelScores:
    cv: Measures
    cv_std: Measures
    test: Measures
    test_std: Measures
    """Over the outer folds; empty for a single split."""


class Ranking:
    """The models of one outer split, ranked by cross-validation. Test rows play no part."""

    def __init__(
        self, study: Study, outer: int, predicted: Mapping[str, Predictions], blend: bool
    ) -> None:
        self.outer = study.outer_splits[outer]
        self.predicted = dict(predicted)
        self.folds = [fold.valid for fold in self.outer.folds]
        self.rows = np.concatenate(self.folds)
        pooled = study.targets(self.rows)
        self.targets = Targets(pooled.y, pooled.weights, study.targets(self.outer.train).variance)
        self._metric = METRICS[study.metric]
        self.shares: dict[str, float] = {}
        if blend:
            self._add_blend()

        def loss(name: str) -> float:
            parts = _by_fold(self.targets, self.predicted[name].out_of_fold, self.folds)
            return round(np.mean([self._metric.loss(*part) for part in parts]) / resolution)

        resolution = study.resolution(outer)
        self.ranking = sorted((name for name in self.predicted if name not in BASELINES), key=loss)

    def _add_blend(self) -> None:
        families = {name: each for name, each in self.predicted.items() if name not in BASELINES}
        stack = np.array([each.out_of_fold for each in families.values()])
        shares = blend_shares(self.targets, stack, self._metric)
        self.shares = {
            name: float(share) for name, share in zip(families, shares, strict=True) if share
        }
        self.predicted[BLEND] = Predictions(
            blend_unseen(self.targets, stack, self.folds, self._metric),
            shares @ np.array([each.test for each in families.values()]),
            shares @ np.array([each.train for each in families.values()]),
        )


class Selection:
    """The first outer split picks the model; those with test rows grade that way of picking."""

    def __init__(
        self, study: Study, predicted: Sequence[Mapping[str, Predictions]], blend: bool
    ) -> None:
        self._study = study
        blend = blend and len(predicted[0].keys() - BASELINES.keys()) > 1
        rankings = [Ranking(study, outer, each, blend) for outer, each in enumerate(predicted)]
        self._main, self._tested = rankings[0], rankings[1:] or rankings
        self._test_rows = np.concatenate([ranking.outer.test for ranking in self._tested])
        self.ranking, self.shares = self._main.ranking, self._main.shares

    @property
    def winner(self) -> str:
        return self.ranking[0]

    def scores(self, name: str | None = None) -> ModelScores:
        """With no name, the winner's; if nested, each outer fold is predicted by its own winner."""
        main, metrics = self._main, self._study.metrics
        out_of_fold = main.predicted[name or self.winner].out_of_fold
        cv, cv_std = _mean_and_spread(_by_fold(main.targets, out_of_fold, main.folds), metrics)
        targets, predicted = self._study.targets(self._test_rows), self._test(name)
        outer = _by_fold(targets, predicted, [ranking.outer.test for ranking in self._tested])
        test_std = _mean_and_spread(outer, metrics)[1] if self._study.nested else {}
        return ModelScores(cv, cv_std, _defined(measure(targets, predicted, metrics)), test_std)

    def calibration(self, name: str) -> Calibration:
        # Outer folds are preferred: on a small table the search has fitted the inner ones' noise.
        y = self._study.data.y
        nonnegative = bool(y.min() >= 0)
        if self._study.nested:
            return Calibration.fit(y[self._test_rows], self._test(name), nonnegative)
        return Calibration.fit(
            self._main.targets.y, self._main.predicted[name].out_of_fold, nonnegative
        )

    def predictions(self) -> pd.DataFrame:
        main, data = self._main, self._study.data
        parts = {
            "train": (main.outer.train, [main.predicted[name].train for name in self.ranking]),
            "out_of_fold": (main.rows, [main.predicted[name].out_of_fold for name in self.ranking]),
            "test": (self._test_rows, [self._test(name) for name in self.ranking]),
        }
        frames = [
            pd.DataFrame(
                {"split": split, "row": data.rows[rows], "reference": data.y[rows]}
                | dict(zip(self.ranking, columns, strict=True))
            ).iloc[np.argsort(rows, kind="stable")]
            for split, (rows, columns) in parts.items()
        ]
        return pd.concat(frames, ignore_index=True)

    def _test(self, name: str | None) -> Floats:
        return np.concatenate(
            [each.predicted[name or each.ranking[0]].test for each in self._tested]
        )


def _by_fold(
    targets: Targets, predicted: Floats, folds: list[Ints]
) -> list[tuple[Targets, Floats]]:
    positions = np.split(
        np.arange(len(predicted)), np.cumsum([len(fold) for fold in folds[:-1]], dtype=int)
    )
    return [(targets.part(part), predicted[part]) for part in positions]


def _mean_and_spread(
    parts: list[tuple[Targets, Floats]], metrics: list[str]
) -> tuple[Measures, Measures]:
    table = np.array([list(measure(*part, metrics).values()) for part in parts])
    with np.errstate(all="ignore"):
        mean, spread = table.mean(axis=0).tolist(), table.std(axis=0, ddof=1).tolist()
    return _defined(dict(zip(metrics, mean, strict=True))), _defined(
        dict(zip(metrics, spread, strict=True))
    )


def _defined(measures: Measures) -> Measures:
    return {name: value for name, value in measures.items() if np.isfinite(value)}
