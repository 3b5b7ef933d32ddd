"""A table with its splits, and its folds as each family takes them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from distopt import steps
from distopt.arrays import Floats, Ints, rows_of
from distopt.cache import DEFAULT_LIMIT, CacheScope
from distopt.errors import InputError
from distopt.evaluation.bundles import Bundles
from distopt.evaluation.metrics import METRICS, Targets
from distopt.evaluation.outliers.suspects import NO_SUSPECTS, Suspects
from distopt.evaluation.pair_choice import MOST_KEPT
from distopt.evaluation.splits import OuterSplit, Split
from distopt.evaluation.tasks import Task
from distopt.evaluation.training import Rows, Training, in_target_units
from distopt.models.catalogue import find_family
from distopt.models.family import Estimator, Family, Fold, Shape, encoding_choices
from distopt.spaces.space import Params
from distopt.steps import Step
from distopt.tables import Dataset, Encoding, Preprocessor
from distopt.tables.encode import level_means

RESOLUTION = 1e-9
"""Losses that differ by less than this share of the simplest model's loss are rounding noise."""
STOPS_EARLY_FROM = 50
"""With fewer validation rows, the round that suits them best is mostly luck, and would flatter."""
SMALL_ROWS, SMALL_COLUMNS, SMALL_CACHE = 200, 150, 24 * 2**20
"""What is cached for a small table is soon made again, so it gets few bytes."""


@dataclass(frozen=True)
class PreparedSplit:
    fold: Fold
    limit_steps: list[Step]
    exposure: Floats | None

    def predict(self, model: Callable[[Fold], Floats]) -> Floats:
        return self.in_target_units(model(self.fold))

    def in_target_units(self, rates: Floats) -> Floats:
        return in_target_units(steps.run(self.limit_steps, rates), self.exposure)


@dataclass(frozen=True)
class Study:
    data: Dataset
    outer_splits: list[OuterSplit]
    bundles: Bundles
    task: Task
    metric: str
    seed: int
    ensemble: str | None = None
    own_families: Mapping[str, Family] = field(default_factory=dict)
    suspects: Suspects = NO_SUSPECTS
    """Among all rows, so they may bear on the saved models alone."""
    drops_outliers: bool = False
    leaves_one_out: bool = False

    def __post_init__(self) -> None:
        if any(np.ptp(self.data.y[outer.train]) == 0 for outer in self.outer_splits):
            raise InputError(
                f"the target {self.data.schema.target!r} has only one value once test rows are "
                "set aside; it needs more rows with another"
            )

    @property
    def nested(self) -> bool:
        return len(self.outer_splits) > 1

    @property
    def is_sampled(self) -> bool:
        return any(outer.sample is not None for outer in self.outer_splits)

    @property
    def searched_rows(self) -> int:
        """The length of a table whose folds, with no sample, would be as large as these."""
        return round(len(self.data.y) / self.outer_splits[0].thinning)

    @property
    def cache_bytes(self) -> int:
        if self.is_sampled:  # Not all of it is given back before the fits on all rows.
            return DEFAULT_LIMIT
        rows, columns = self.data.X.shape
        return int(SMALL_CACHE * max(1, (rows / SMALL_ROWS) ** 3, columns / SMALL_COLUMNS))

    @property
    def dropped(self) -> Ints:
        """The rows that the saved models learn nothing from."""
        return (self.suspects if self.drops_outliers else NO_SUSPECTS).rows

    @property
    def rows(self) -> Rows:
        return Rows.of(self.data)

    def family(self, name: str) -> Family:
        return self.own_families.get(name) or find_family(name, self.ensemble, self.task.name)

    def estimator(self, family: str, params: Params) -> Estimator:
        return self.family(family).candidate(params, self.seed)

    def encoding(self, family: str, params: Params) -> Encoding:
        """Without missing values "raw" is "scaled", so the families share their matrices."""
        missing = self.family(family).encoding if self._has_gaps else "scaled"
        return Encoding(missing, **encoding_choices(params))

    def bags_folds(self, family: str) -> bool:
        """Whether its fold models predict the test rows: not if they saw a start or a sample."""
        return bool(self.family(family).bag) and self.data.times is None and not self.is_sampled

    def work(self, family: str, params: Params, shape: Shape) -> float:
        """An estimate for one fold."""
        _, categories, number_pairs = self.encoding(family, params)
        indicators = shape.indicators if categories in ("indicators", "both") else 0
        numbers = shape.numbers + min(2 * shape.numbers, MOST_KEPT) * number_pairs
        if categories != "indicators":
            numbers += level_means.most_columns(shape.levels, shape.scores, categories == "pairs")
        seen = replace(shape, columns=max(1, numbers + indicators), indicators=indicators)
        try:
            return float(self.estimator(family, params).work(seen))
        except (TypeError, ValueError, ArithmeticError):
            return 0.0  # A user's space may hold values that no fit takes; the trial will say so.

    @cached_property
    def _has_gaps(self) -> bool:
        return bool(np.isnan(self.data.X).any())

    @property
    def _stands_for(self) -> int:
        """A sample gets no more indicators than the fit on all rows will have."""
        return len(self.data.y) if self.is_sampled else 0

    def shape(self, outer: int) -> Shape:
        rows, folds = self.outer_splits[outer].searched, self.outer_splits[outer].folds
        preprocessor = Preprocessor.fit(
            self.data.schema, self.data.X[rows], stands_for=self._stands_for
        )
        levels = [len(np.unique(self.data.X[rows, at])) for at in preprocessor.category_slots()]
        return Shape(
            rows=min(len(fold.train) for fold in folds),
            columns=len(preprocessor.names),
            indicators=preprocessor.indicators,
            # The sign of a logarithm depends on the unit.
            target_sign=-1 if self.task.fits_logs else int(np.sign(self.data.y.min())),
            classes=len(self.data.schema.classes),
            levels=tuple(levels),
            stops_early=min(len(fold.valid) for fold in folds) >= STOPS_EARLY_FROM,
            thinning=self.outer_splits[outer].thinning,
            table_rows=len(self.data.y),
        )

    def resolution(self, outer: int) -> float:
        rows = self.outer_splits[outer].train
        targets, no_inputs = self.targets(outer, rows), np.empty((len(rows), 0))
        fold = Fold(no_inputs, targets.y, targets.weights, no_inputs, classes=len(targets.shares))
        *_, simplest = self.task.baselines.values()
        return RESOLUTION * float(METRICS[self.metric].loss(targets, simplest(fold)))

    def targets(self, outer: int, rows: Ints) -> Targets:
        """Those of `rows`, with the spread or the classes' shares of the outer training rows."""
        data, train = self.data, self.outer_splits[outer].train
        whole = self.task.targets(data.y[train], rows_of(data.weights, train))
        return replace(whole, y=data.y, weights=data.weights).part(rows)

    def fold(
        self, outer: int, fold: int, encoding: Encoding, cache: CacheScope, with_test: bool = False
    ) -> PreparedSplit:
        train, valid = self.outer_splits[outer].folds[fold]
        rows = np.concatenate([valid, self.outer_splits[outer].test]) if with_test else valid
        return self.prepared(Split(train, rows), encoding, cache.within(outer, fold))

    def prepared(self, split: Split, encoding: Encoding, cache: CacheScope) -> PreparedSplit:
        """Imputes, encodes and scales both sides by what the training side alone shows."""

        def build() -> PreparedSplit:
            training = cache.get(
                (encoding,),
                lambda: Training.of(
                    self.task, self.rows.part(split.train), encoding, self._stands_for
                ),
            )
            fold = Fold(
                training.X,
                training.y,
                training.weights,
                training.preprocessor.transform(self.data.X[split.valid]),
                cache.within(*key, "model"),
                len(self.data.schema.classes),
            )
            exposure = rows_of(self.data.exposure, split.valid)
            return PreparedSplit(fold, self.task.limit_steps(training.limits), exposure)

        key = encoding, len(split.valid)
        return cache.get(key, build)
