"""Expanding columns into terms: products of columns, then splines of single columns."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.interpolate import BSpline
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, SplineTransformer

from distopt.arrays import Bools, Floats, Ints
from distopt.errors import InputError
from distopt.models.family import State
from distopt.models.kernels.simd import item, kernel, put

MAX_TERMS = 2000
MAX_DEGREE = 30
MAX_CELLS = 2**29
"""Rows times terms, where there are more terms than columns."""
SPLINE_DEGREE = 3


class Recipe(NamedTuple):
    """The estimator parameters that decide the terms."""

    degree: int = 1
    interaction_only: bool = False
    n_knots: int = 0
    indicators: str = "expand"

    def most_terms(self, numbers: int, indicators: int) -> int:
        """How many terms there are at most, found without listing them."""
        if self.interaction_only:
            products = sum(math.comb(numbers, order + 1) for order in range(self.degree))
        else:
            products = math.comb(numbers + self.degree, self.degree) - 1
        crossed = numbers * indicators if self.indicators == "cross" else 0
        splines = numbers * (self.n_knots + SPLINE_DEGREE - 1) if self.n_knots else 0
        return products + indicators + crossed + splines

    def products(self, numbers: list[int], indicators: list[int]) -> tuple[tuple[int, ...], ...]:
        choose: Any = itertools.combinations_with_replacement
        if self.interaction_only:
            choose = itertools.combinations
        products = [part for order in range(self.degree) for part in choose(numbers, order + 1)]
        products += [(column,) for column in indicators]
        if self.indicators == "cross":
            products += itertools.product(numbers, indicators)
        return tuple(products)


@dataclass(frozen=True)
class Terms:
    products: tuple[tuple[int, ...], ...]
    """The columns that each product multiplies. Without its last, it is an earlier product."""
    knots: tuple[tuple[int, Floats], ...]
    """Each column that has splines, with their knots."""
    size: int

    @classmethod
    def of(cls, products: Sequence[Sequence[int]], knots: Sequence[tuple[int, Floats]]) -> "Terms":
        size = len(products) + sum(len(at) + SPLINE_DEGREE - 1 for _, at in knots)
        return cls(tuple(map(tuple, products)), tuple(knots), size)

    @classmethod
    def plan(cls, recipe: Recipe, X: Floats) -> "Terms":
        numbers, indicators = _split_columns(recipe, X)
        _check_size(recipe.most_terms(len(numbers), len(indicators)), X)
        products = recipe.products(numbers, indicators)
        knots = [(at, _knots(X[:, at], recipe.n_knots)) for at in numbers if recipe.n_knots]
        return cls.of(products, [(column, at) for column, at in knots if len(at) > 2])

    def expand(self, X: Floats) -> Floats:
        """Terms by rows."""
        columns, values = np.array(X.T, np.float64, order="C"), np.empty((self.size, len(X)))
        if self.products and self._factors[:, 1].max() >= len(columns):
            raise InputError("a term's column indices are out of range")
        _multiply(self._factors, columns, values)
        if self.knots:
            splines = [
                basis(columns[column].clip(at[0], at[-1])).T
                for (column, at), basis in zip(self.knots, self._bases, strict=True)
            ]
            np.concatenate(splines, out=values[len(self.products) :])
        return values

    @cached_property
    def _factors(self) -> Ints:
        """For each product, one more than the place of its earlier product, and its last column."""
        places = {product: at for at, product in enumerate([(), *self.products])}
        pairs = [(places[product[:-1]], product[-1]) for product in self.products]
        return np.array(pairs, np.int64).reshape(-1, 2).astype(np.uint32)

    @cached_property
    def _bases(self) -> list[BSpline]:
        return [_splines(at) for _, at in self.knots]

    def names(self, columns: Sequence[str]) -> Iterator[str]:
        yield from (product_name(product, columns) for product in self.products)
        for column, at in self.knots:
            yield from itertools.repeat(f"spline({columns[column]})", len(at) + SPLINE_DEGREE - 1)

    def export(self, recipe: Recipe, columns: int) -> ColumnTransformer:
        """A fitted transformer that gives the same terms in the same order."""
        numbers, indicators = self._kinds_of_column(recipe)
        products = PolynomialFeatures(
            recipe.degree, interaction_only=recipe.interaction_only, include_bias=False
        )
        parts = [("products", products, numbers), ("indicators", "passthrough", indicators)]
        if recipe.indicators == "cross" and indicators:
            parts += [(f"cross{at}", _times_first(indicators), [at, *indicators]) for at in numbers]
        for column, at in self.knots:
            splines = SplineTransformer(degree=SPLINE_DEGREE, knots=at[:, None])
            parts.append((f"splines{column}", splines, [column]))
        # With their knots given, its parts learn nothing from the rows.
        return ColumnTransformer(parts).fit(np.zeros((2, columns)))

    def _kinds_of_column(self, recipe: Recipe) -> tuple[list[int], list[int]]:
        """The numbers and the indicators from which `recipe` made these products."""
        alone = [product[0] for product in self.products if len(product) == 1]
        count = recipe._replace(n_knots=0).most_terms
        return next(
            (alone[:at], alone[at:])
            for at in range(len(alone), -1, -1)
            if count(at, len(alone) - at) == len(self.products)
            and recipe.products(alone[:at], alone[at:]) == self.products
        )

    def state(self) -> State:
        return {
            "products": [list(product) for product in self.products],
            "spline_columns": [column for column, _ in self.knots],
            "spline_knots": [at.tolist() for _, at in self.knots],
        }

    @classmethod
    def load(cls, state: State) -> "Terms":
        knots = zip(state["spline_columns"], map(np.array, state["spline_knots"]), strict=True)
        return cls.of(state["products"], list(knots))


def product_name(product: Sequence[int], columns: Sequence[str]) -> str:
    powers = ((columns[column], len(list(run))) for column, run in itertools.groupby(product))
    return " * ".join(name if power == 1 else f"{name}^{power}" for name, power in powers)


def is_indicator(X: Floats) -> Bools:
    return ((X == 0) | (X == 1)).all(axis=0)


def _split_columns(recipe: Recipe, X: Floats) -> tuple[list[int], list[int]]:
    apart = np.zeros(X.shape[1], dtype=bool) if recipe.indicators == "expand" else is_indicator(X)
    return np.flatnonzero(~apart).tolist(), np.flatnonzero(apart).tolist()


def _check_size(terms: int, X: Floats) -> None:
    rows, columns = X.shape
    limit = min(MAX_TERMS, max(columns, MAX_CELLS // rows))
    if terms > limit:
        raise InputError(
            f"{columns:,} columns give {terms:,} terms, and the limit for {rows:,} rows is "
            f"{limit:,}; use fewer columns, a lower degree or fewer knots"
        )


def _knots(column: Floats, count: int) -> Floats:
    """Quantiles of the distinct values, so that a common value cannot pile knots up."""
    values = np.unique(column)
    ranks: Ints = np.arange(count) * (len(values) - 1) // (count - 1)
    return values[np.unique(ranks)]


@kernel
def _multiply(factors: Ints, columns: Floats, values: Floats) -> None:
    for term in range(len(factors)):
        earlier, column = np.int64(factors[term, 0]) - 1, factors[term, 1]
        for row in range(values.shape[1]):
            factor = item(values, (earlier, row)) if earlier >= 0 else 1.0
            put(values, (term, row), factor * item(columns, (column, row)))


def _splines(knots: Floats) -> BSpline:
    """From values within the knots to rows by B-splines, as `SplineTransformer` has them."""
    steps = np.arange(1, SPLINE_DEGREE + 1)
    before = knots[0] - (knots[1] - knots[0]) * steps[::-1]
    after = knots[-1] + (knots[-1] - knots[-2]) * steps
    each_alone = np.eye(len(knots) + SPLINE_DEGREE - 1)
    return BSpline(np.concatenate([before, knots, after]), each_alone, SPLINE_DEGREE)


def _times_first(others: Sequence[int]) -> Any:
    """Multiplies the first column by each of the others; those pairs come first."""
    pairs = PolynomialFeatures((2, 2), interaction_only=True, include_bias=False)
    return make_pipeline(pairs, ColumnTransformer([("first", "passthrough", slice(len(others)))]))
