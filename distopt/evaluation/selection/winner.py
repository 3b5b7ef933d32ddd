"""From the winners' predictions to a delivered model and honest scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from distopt.arrays import Floats, Ints
from distopt.evaluation.metrics import METRICS, Estimates, Targets
from distopt.evaluation.selection.out_of_fold import consecutive
from distopt.evaluation.selection.ranking import ModelPredictions, Ranking
from distopt.evaluation.study import Study
from distopt.evaluation.tasks.base import Calibration, HeldOut

Measures = dict[str, float]

PROCEDURE = "whole procedure"
"""In a nested run, each outer fold's own winner. No model's name has a space."""
ENOUGH_TESTED = 1_000
"""So many independent test rows are enough for intervals."""


@dataclass(frozen=True)
class ModelScores:
    train: Measures
    """Of the saved model, on rows that it has seen."""
    cv: Measures
    cv_std: Measures
    test: Measures
    test_std: Measures
    """Over the outer folds; empty for a single split, and if each leaves one out."""


class Selection:
    """The first outer split picks the model; those with test rows grade that way of picking.

    Without a name, a method is about the winner; if nested, each outer fold has its own.
    """

    def __init__(self, study: Study, compared: Sequence[ModelPredictions]) -> None:
        self._study, self._metric = study, METRICS[study.metric]
        self._metrics = study.task.metrics_for(study.data.y)
        rankings = [Ranking(study, outer, each) for outer, each in enumerate(compared)]
        self._main, self._tested = rankings[0], rankings[1:] or rankings
        self._test_rows = np.concatenate([ranking.outer.test for ranking in self._tested])
        self._test_targets = self._as_tested(study.targets(0, self._test_rows))
        self.ranking, self.leader = self._main.ranking, self._main.leader

    @property
    def winner(self) -> str:
        return self.ranking[0]

    def scores(self, name: str | None = None) -> ModelScores:
        main, test = self._main, self._test(name)
        own, folds = main.estimates[name or self.winner], main.pooled_if_single(main.folds)
        train = self.measures(self._study.targets(0, main.outer.searched), own.train)
        cv, cv_std = self._mean_and_spread(main.targets, own.out_of_fold, folds)
        outer, test_std = consecutive([len(each.outer.test) for each in self._tested]), {}
        if 1 < len(outer) < len(self._test_rows) and not self._study.leaves_one_out:
            test_std = self._mean_and_spread(self._test_targets, test, outer)[1]
        return ModelScores(train, cv, cv_std, self.measures(self._test_targets, test), test_std)

    def tested(self) -> tuple[Ints, Targets, Estimates]:
        """The rows behind the run's own test scores."""
        return self._test_rows, self._test_targets, self._test(None)

    def beaten_by(self) -> str | None:
        """The simplest baseline that the winner does not beat.

        Picking the best of many candidates gains a little even on noise, so beating means by a
        standard error over the folds, and on the test rows too.
        """
        # An outlier's error is the same for all, and would leave the comparison to chance.
        sound = np.flatnonzero(~np.isin(self._test_rows, self._study.dropped))
        sound = sound if len(sound) else np.arange(len(self._test_rows))
        for baseline in reversed(list(self._study.task.baselines)):
            theirs, ours = (
                self._metric.loss_of(self._test_targets.part(sound), self._test(name).part(sound))
                for name in (baseline, None)
            )
            if not self._main.beats(self.winner, baseline, 1) or theirs < ours:
                return baseline
        return None

    def measures(self, targets: Targets, estimates: Estimates) -> Measures:
        """Of held-out rows. R² compares with their own mean, unless they are all the same."""
        return self._named(self._measure(self._as_tested(targets), estimates))

    def unseen(self) -> Floats:
        """The winner's held-out prediction for each row of the table; NaN where it has none."""
        main, predicted = self._main, self._main.predicted[self.winner]
        unseen = np.full((len(self._study.data.y), *predicted.out_of_fold.shape[1:]), np.nan)
        unseen[main.rows], unseen[main.outer.test] = predicted.out_of_fold, predicted.test
        return unseen

    def calibration(self, name: str) -> Calibration:
        study, main = self._study, self._main
        tests = [(each.outer.test, each.predicted[name].test) for each in self._tested]
        in_time, calibration = study.data.times is not None, main.calibrations[name]
        if study.nested:
            # On a small table the search has fitted the inner folds' noise.
            predicted = np.concatenate([predicted for _, predicted in tests])
            calibration = study.task.calibrate(self._metric, self._test_targets, predicted)
            held_out = self._held_out(tests, tuned_on=False)
        elif study.is_sampled and not in_time and self._bundles(self._test_rows) >= ENOUGH_TESTED:
            # Models of a sample err more than the saved one does.
            held_out = self._held_out(tests, tuned_on=False)
        else:
            parts = [(main.rows[f], main.predicted[name].out_of_fold[f]) for f in main.folds]
            # The latest rows say most about the next ones.
            held_out = self._held_out(parts + tests * in_time, tuned_on=True)
        return study.task.to_deliver(calibration, held_out)

    def _bundles(self, rows: Ints) -> int:
        return int(np.count_nonzero(np.bincount(self._study.bundles.labels[rows])))

    def _held_out(self, parts: list[tuple[Ints, Floats]], tuned_on: bool) -> HeldOut:
        data = self._study.data
        sound = [~np.isin(rows, self._study.dropped) for rows, _ in parts]
        parts = [(rows[at], each[at]) for (rows, each), at in zip(parts, sound, strict=True)]
        rows, predicted = map(np.concatenate, zip(*parts, strict=True))
        stretches, names = [], [column.name for column in data.schema.features]
        if data.times is not None:
            places = consecutive([len(part) for part, _ in parts])
            stretches = [at[data.times[rows[at]].argsort(kind="stable")] for at in places]
        return HeldOut(
            data.y[rows],
            predicted,
            tuned_on=tuned_on,
            bundles=self._bundles(rows),
            stretches=stretches,
            clock=names.index(data.roles.time) if data.roles.time in names else None,
            table_rows=len(data.y),
        )

    def predictions(self) -> pd.DataFrame:
        main = self._main
        names: dict[str, str | None] = {name: name for name in self.ranking}
        names |= {PROCEDURE: None} if self._study.nested else {}
        own = {column: main.estimates[name or self.winner] for column, name in names.items()}
        parts = [
            self._frame("train", main.outer.searched, {c: each.train for c, each in own.items()}),
            self._frame("out_of_fold", main.rows, {c: each.out_of_fold for c, each in own.items()}),
            self._frame("test", self._test_rows, {c: self._test(n) for c, n in names.items()}),
        ]
        return pd.concat(parts, ignore_index=True)

    def _frame(self, split: str, rows: Ints, estimates: dict[str, Estimates]) -> pd.DataFrame:
        data, task = self._study.data, self._study.task
        columns: dict[str, Any] = {"split": split, "row": data.rows[rows]}
        if data.weights is not None:
            columns["weight"] = data.weights[rows]
        columns["reference"] = task.as_written(data.y[rows])
        for name, (values, decisions) in estimates.items():
            columns[name] = task.as_written(decisions)
            columns |= {f"{name}:{key}": p for key, p in task.probability_columns(values).items()}
        return pd.DataFrame(columns).iloc[np.argsort(rows, kind="stable")]

    def _as_tested(self, targets: Targets) -> Targets:
        own = self._study.task.targets(targets.y, targets.weights)
        return own if own.spread else targets

    def _test(self, name: str | None) -> Estimates:
        return Estimates.joined(
            [each.estimates[name or each.ranking[0]].test for each in self._tested]
        )

    def _measure(self, targets: Targets, estimates: Estimates) -> list[float]:
        metrics = (METRICS[name] for name in self._metrics)
        return [
            metric.from_loss(metric.loss_of(targets, estimates))
            if metric.defined(targets.y)
            else np.nan
            for metric in metrics
        ]

    def _mean_and_spread(
        self, targets: Targets, estimates: Estimates, folds: list[Ints]
    ) -> tuple[Measures, Measures]:
        """Over the folds in which each metric is defined."""
        table = pd.DataFrame([self._measure(targets.part(f), estimates.part(f)) for f in folds])
        peaks = table.abs().max().replace(0, 1)  # so that squares neither overflow nor vanish
        with np.errstate(all="ignore"):
            spread = (table / peaks).std() * peaks
        return self._named(table.mean().tolist()), self._named(spread.tolist())

    def _named(self, values: list[float]) -> Measures:
        return {
            n: value for n, value in zip(self._metrics, values, strict=True) if np.isfinite(value)
        }
