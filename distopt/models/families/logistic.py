"""Bagged logistic regression, on the columns as they are or on polynomial and spline terms."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from sklearn.linear_model import LogisticRegression

from distopt.arrays import Floats, Ints
from distopt.cache import CacheScope
from distopt.errors import InputError
from distopt.models.base import spaces
from distopt.models.base.bagged import BaggedClassifier
from distopt.models.base.bootstrap import BLOCK, Bootstrap
from distopt.models.base.on_terms import OnTerms, cached_members
from distopt.models.base.rules import POSITIVE, Rule
from distopt.models.base.terms import MAX_TERMS, Recipe, Terms
from distopt.models.family import FAMILY_TRIALS, Family, Fold, Shape, State
from distopt.models.kernels.bfgs import Goal, Problem
from distopt.models.kernels.design import Design, cached_tiles
from distopt.models.kernels.glm import Start, fit_members, fit_whole
from distopt.models.kernels.losses import Softmax, mean_probabilities
from distopt.models.plain.sklearn_parts import bagging_of, chain, classifier_of, fitted
from distopt.spaces.dimensions import Choice, Dimension, Integer
from distopt.spaces.space import Params

ROUGHLY = 0.3
"""The `tol` of the whole fold's fit, which is only a starting point."""
MAX_CURVATURES = 2**25
"""Classes times the square of the terms."""
SEARCH_TOL = 1e-2
"""Moves the ensemble far less than another seed does, in about half of the passes."""
MEMBERS_WORK, TRIALS_WORK = 1.6e7, 1e8
"""Bounds on a search's most members, and on its default trials, times `_work`."""
FEWEST_TRIALS = 6
PENALTIES = (1e-3, 1e-2, 0.1, 1.0, 10.0, 100.0)


@dataclass(frozen=True)
class LogisticModel:
    recipe: Recipe
    terms: Terms
    coefficients: Floats
    """For each member, and each class after the first, the log odds against the first: an
    intercept, then a slope for each term."""
    present: Ints
    """The numbers of those classes. Any other has no probability."""
    classes: int

    holds_rows = False

    def predict(self, X: Floats, cache: CacheScope) -> Floats:
        tiles = cached_tiles(self.terms, X, cache.within(self.recipe))
        probabilities = np.zeros((len(X), self.classes))
        parts = [mean_probabilities(self.coefficients, tile) for tile in tiles]
        probabilities[:, self.present] = np.concatenate(parts, axis=1).T
        return probabilities

    def state(self) -> State:
        return self.terms.state() | {"coefficients": self.coefficients}

    def export(self, columns: int) -> Any:
        if self.classes == 1:
            return classifier_of([], 1)
        scores = self.coefficients
        if self.classes > 2:
            # scikit-learn scores every class, and its scores sum to zero.
            scores = np.insert(scores, 0, 0.0, axis=1)
            scores -= scores.mean(axis=1, keepdims=True)
        shared = {"classes_": self.present, "n_features_in_": self.terms.size}
        members = [
            fitted(LogisticRegression(), intercept_=each[:, 0], coef_=each[:, 1:], **shared)
            for each in scores
        ]
        bagging = bagging_of(members, [np.arange(self.terms.size)] * len(members), self.classes)
        return chain(self.terms.export(self.recipe, columns), bagging)


@dataclass(frozen=True)
class _BlockFitter:
    """Fits blocks of members. Nothing is built until a block is missing from the cache."""

    design: Design
    bootstrap: Bootstrap
    y: Floats
    classes: int
    C: float
    tol: float

    def fit(self, block: bytes) -> Floats:
        draws, masks = self.bootstrap.draws, self.bootstrap.column_masks(block)
        start = self.design.target_cache.get(("logistic", self.C, self._rotated), self._fit_whole)
        problem, counts = self._problem(draws), self.bootstrap.counts(block)
        goal = self._goal(self.tol, draws)
        if not self._rotated:
            return fit_members(problem, start, counts, masks, goal)
        members = fit_members(problem, start, counts, masks[:, : len(self.y)], goal)
        slopes = members[..., 1:] @ self.design.row_space[1]
        return np.concatenate([members[..., :1], slopes], axis=-1)

    @cached_property
    def _rotated(self) -> bool:
        return len(self.y) < self.bootstrap.kept == self.bootstrap.columns

    def _fit_whole(self) -> Start:
        rows = len(self.y)
        return fit_whole(self._problem(rows), self.design.fold.weights, self._goal(ROUGHLY, rows))

    def _problem(self, draws: int) -> Problem:
        matrix = self.design.row_space[0] if self._rotated else self.design.matrix
        width = len(self.y) + 1 if self._rotated else self.design.width
        return Problem.of(matrix, width, self.y, Softmax.of(self.classes), 1 / (self.C * draws))

    def _goal(self, fall: float, draws: int) -> Goal:
        # Where classes separate, all that is left of the loss shrinks with the penalty.
        return Goal(fall / draws / min(max(self.C, 1.0), 1e4))


class _Logistic(OnTerms[LogisticModel], BaggedClassifier[LogisticModel]):
    C: float
    tol: float

    _rules: ClassVar[dict[str, Rule]] = OnTerms._rules | {"C": POSITIVE, "tol": POSITIVE}

    @property
    def _recipe(self) -> Recipe:
        """One recipe for the bare columns, so that the two families share those members."""
        recipe = super()._recipe
        return Recipe() if recipe == Recipe(indicators="add") else recipe

    def _member_work(self, shape: Shape, terms: int) -> float:
        return (2.5 + terms / 50) * _work(shape, terms)

    def _train(self, fold: Fold) -> LogisticModel:
        design = Design(fold, self._recipe, log_target=False)
        bootstrap = Bootstrap.of(self, fold, design.terms.size)
        present, y = fold.cache.get(("present classes",), lambda: _renumbered(fold.y))
        if design.terms.size > (limit := _most_terms(len(present))):
            raise InputError(
                f"there are {design.terms.size:,} terms, and the limit for {len(present):,} "
                f"classes is {limit:,}; use fewer columns or classes, a lower degree or fewer knots"
            )
        members: Floats = np.zeros((self.n_estimators, 0, design.width))
        if len(present) > 1:
            fit = _BlockFitter(
                design, bootstrap, y, len(present), float(self.C), float(self.tol)
            ).fit
            settings = ("logistic", self.C, self.tol)
            members = design.uncentred(cached_members(design, bootstrap, settings, fit))
        return LogisticModel(self._recipe, design.terms, members, present, fold.classes)

    def _load(self, state: State) -> LogisticModel:
        coefficients, classes = np.array(state["coefficients"], np.float64), len(self.classes_)
        terms = Terms.load(state)
        return LogisticModel(self._recipe, terms, coefficients, np.arange(classes), classes)

    def _sklearn_regressor(self, fold: Fold) -> Any:
        member = LogisticRegression(C=self.C, solver="newton-cholesky", tol=1e-10)
        return self._sklearn_bagging(member, fold)


def _most_terms(classes: int) -> int:
    return min(MAX_TERMS, math.isqrt(MAX_CURVATURES // max(classes, 1)))


def _renumbered(y: Floats) -> tuple[Ints, Floats]:
    """The classes that have rows, and each row's place among them."""
    present, places = np.unique(y, return_inverse=True)
    return present.astype(np.int64), places.astype(np.float64)


class BaggedLogistic(_Logistic):
    """`BaggingClassifier(LogisticRegression(C=C))`: multinomial, with a ridge penalty of 1 / `C`.

    `n_estimators`, `max_samples`, `max_features` and `random_state` are `BaggingClassifier`'s. A
    member gives next to no probability to a class that it did not draw. Its fit ends when a step
    promises to lower its summed log loss by less than `tol`, or `tol` / `C` if that is less.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        tol: float = 1e-8,
        n_estimators: int = 10,
        max_samples: float = 1.0,
        max_features: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.tol = tol
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.max_features = max_features
        self.random_state = random_state


class BaggedPolynomialLogistic(_Logistic):
    """`BaggedLogistic` on the terms of `BaggedPolynomial`.

    `degree`, `interaction_only`, `n_knots` and `indicators` decide the terms, and `max_features`
    is a share of them. `C`, `tol`, `n_estimators`, `max_samples` and `random_state` are as in
    `BaggedLogistic`.
    """

    def __init__(
        self,
        degree: int = 2,
        *,
        C: float = 1.0,
        tol: float = 1e-8,
        interaction_only: bool = False,
        n_knots: int = 0,
        indicators: str = "expand",
        n_estimators: int = 10,
        max_samples: float = 1.0,
        max_features: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.degree = degree
        self.C = C
        self.tol = tol
        self.interaction_only = interaction_only
        self.n_knots = n_knots
        self.indicators = indicators
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.max_features = max_features
        self.random_state = random_state


def _work(shape: Shape, terms: int) -> int:
    """Of one member's pass over a fold. A row's exponential costs as much as about 16 terms."""
    return shape.rows * (terms + 16) * max(shape.classes - 1, 1)


def _member_space(shape: Shape, terms: int) -> dict[str, Dimension]:
    spaces.require_columns(shape, _most_terms(shape.classes))
    blocks = max(int(MEMBERS_WORK / _work(shape, terms) / BLOCK), 1)
    space: dict[str, Dimension] = {"C": Choice(PENALTIES), "tol": Choice([SEARCH_TOL])}
    space |= spaces.bagging_space()
    if blocks * BLOCK < 100:
        space["n_estimators"] = Integer(10, blocks * BLOCK, log=True)
    return space


def _terms_space(shape: Shape) -> tuple[dict[str, Dimension], int]:
    """With the most terms that it can give."""
    outputs, numbers = max(shape.classes - 1, 1), shape.numbers
    # Terms that less than double a wide table's are affordable wherever its columns are.
    few_more = min(7 * shape.columns // 4, 400)
    most = min(max(min(160, 600 // outputs), few_more), _most_terms(shape.classes))
    space = spaces.terms_space(shape, spaces.TermLimits(most, 1e8 / outputs, max(30, few_more)))
    [largest] = spaces.starts_within(space, {}, dict.fromkeys(space, spaces.MOST))
    if space["degree"].code(2) and numbers > 1:
        space["interaction_only"] = Choice([False, True])
    return space, Recipe(**largest).most_terms(numbers, shape.indicators)


def has_room_for_terms(shape: Shape) -> bool:
    """Without, the polynomial family can only repeat the plain one."""
    return _terms_space(shape)[1] > shape.columns


def _family(
    description: str,
    estimator: type[_Logistic],
    terms_space: Callable[[Shape], tuple[dict[str, Dimension], int]],
    *changes: Params,
) -> Family:
    def space(shape: Shape) -> dict[str, Dimension]:
        of_terms, terms = terms_space(shape)
        return of_terms | _member_space(shape, terms)

    def starts(shape: Shape) -> list[Params]:
        return spaces.starts_within(space(shape), {"C": 1.0, "n_estimators": BLOCK}, *changes)

    def trials(shape: Shape) -> int:
        affordable = int(TRIALS_WORK / _work(shape, terms_space(shape)[1]))
        return min(max(affordable, FEWEST_TRIALS), FAMILY_TRIALS)

    return Family(description, estimator, space, starts, trials)


LOGISTIC = _family(
    "bagged logistic regression",
    BaggedLogistic,
    lambda shape: (spaces.many_levels_space(shape), shape.columns),
    *({"C": C} for C in (1.0, 0.1, 10.0)),
)
POLY_LOGISTIC = _family(
    "bagged polynomial logistic regression",
    BaggedPolynomialLogistic,
    _terms_space,
    {"degree": 2, "C": 0.1},
    {"degree": 1, "n_knots": spaces.MOST},
    {"degree": 2, "n_knots": spaces.MOST, "indicators": "cross"},
    {"degree": spaces.MOST, "n_knots": spaces.MOST, "C": 10.0},
)
