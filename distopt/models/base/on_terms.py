"""What the families that are linear in their terms share."""

import math
from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from distopt.arrays import Floats, Ints
from distopt.cache import CacheScope
from distopt.errors import InputError
from distopt.models.base.bagged import Bagged, Bagging
from distopt.models.base.bootstrap import Bootstrap
from distopt.models.base.equation import Equation, in_user_units
from distopt.models.base.rules import COUNT, FLAG, Rule, is_whole, one_of
from distopt.models.base.terms import MAX_DEGREE, Recipe, Terms
from distopt.models.base.trained import M, MemberFitter
from distopt.models.family import Fold, Shape, State
from distopt.models.kernels.design import Design, cached_tiles
from distopt.models.kernels.ridge import fit_ridge
from distopt.models.plain.combined import Chain
from distopt.models.plain.part import Part
from distopt.models.plain.predictors import Linear
from distopt.models.plain.sklearn_parts import chain, linear_regressor, then
from distopt.models.plain.steps import Elementwise, Expansion

RECIPE_RULES = {
    "degree": Rule(
        lambda value: COUNT.allows(value) and value <= MAX_DEGREE,
        f"a whole number from 1 to {MAX_DEGREE}",
    ),
    "interaction_only": FLAG,
    "n_knots": Rule(
        lambda value: is_whole(value) and (value == 0 or value >= 3),
        "0 or a whole number, 3 or more",
    ),
    "indicators": one_of("expand", "add", "cross"),
}


@dataclass(frozen=True)
class TermsModel:
    recipe: Recipe
    terms: Terms
    coefficients: Floats
    """An intercept, then one for each term: a row for each member if `log_link`, else the mean."""
    log_link: bool = False
    ceiling: float | None = None
    relevances: Floats | None = None

    holds_rows = False

    def predict(self, X: Floats, cache: CacheScope) -> Floats:
        tiles = cached_tiles(self.terms, X, cache.within(self.recipe))
        predictions = np.concatenate([self._predict_tile(tile) for tile in tiles])
        return predictions if self.ceiling is None else np.minimum(predictions, self.ceiling)

    def _predict_tile(self, tile: Floats) -> Floats:
        if not self.log_link:
            return self.coefficients[0, 1:] @ tile + self.coefficients[0, 0]
        members = self.coefficients[:, 1:] @ tile
        members += self.coefficients[:, :1]
        with np.errstate(over="ignore"):
            return np.exp(members, out=members).mean(axis=0)

    def state(self) -> State:
        state = self.terms.state() | {"coefficients": self.coefficients, "log_link": self.log_link}
        optional = {"ceiling": self.ceiling, "relevances": self.relevances}
        return state | {name: value for name, value in optional.items() if value is not None}

    def export(self, columns: int) -> Any:
        slopes, intercepts = self.coefficients[:, 1:], self.coefficients[:, 0]
        if self.log_link:
            after: list[Any] = [np.exp, partial(np.mean, axis=1)]
            after += [] if self.ceiling is None else [partial(np.minimum, self.ceiling)]
            regressor = then(linear_regressor(slopes, intercepts), *after)
        else:
            regressor = linear_regressor(slopes[0], intercepts[0])
        return chain(self.terms.export(self.recipe, columns), regressor)


class OnTerms(Bagging[M]):
    """The parameters that decide the terms, for regressors and classifiers."""

    degree: int = 1
    interaction_only: bool = False
    n_knots: int = 0
    indicators: str = "expand"

    _rules: ClassVar[dict[str, Rule]] = Bagging._rules | RECIPE_RULES

    @abstractmethod
    def _sklearn_regressor(self, fold: Fold) -> Any:
        """What follows the expansion into terms, unfitted."""

    @property
    def _recipe(self) -> Recipe:
        return Recipe(
            self.degree, self.interaction_only and self.degree > 1, self.n_knots, self.indicators
        )

    def work(self, shape: Shape) -> float:
        terms = self._recipe.most_terms(shape.numbers, shape.indicators)
        return 15 * shape.rows * terms + self.n_estimators * self._member_work(shape, terms)

    def _member_work(self, shape: Shape, terms: int) -> float:
        return 3 * shape.rows + 0.025 * terms**2 * (shape.rows + 2 * terms)

    def _sklearn_parts(self, fold: Fold) -> tuple[Any, Any]:
        terms = Terms.plan(self._recipe, fold.X)
        return terms.export(self._recipe, fold.X.shape[1]), self._sklearn_regressor(fold)

    def _plain_inputs(self, fold: Fold) -> Part:
        return Expansion(self._recipe._asdict(), Terms.plan(self._recipe, fold.X).state())


class BaggedOnTerms(OnTerms[TermsModel], Bagged[TermsModel]):
    @property
    def _member_takes_seed(self) -> bool:
        return False

    @abstractmethod
    def _fit_members(self, design: Design, bootstrap: Bootstrap) -> TermsModel: ...

    def equation(
        self, names: Sequence[str], centres: Sequence[float], scales: Sequence[float]
    ) -> Equation | None:
        """The averaged model in terms of x, given that it was fitted on (x - centre) / scale.

        None where there is no short closed form: with splines, or a mean of exponentials.
        """
        self._check_columns(names=names, centres=centres, scales=scales)
        model = self.model_
        if model.log_link or model.terms.knots:
            return None
        polynomial = dict(zip([(), *model.terms.products], model.coefficients[0], strict=True))
        equation = in_user_units(polynomial, names, centres, scales)
        if not (back := self.back_transform_):
            return equation
        intercept = equation.intercept + math.log(back.correction)
        return Equation(intercept, equation.terms, of_log=True, ceiling=back.ceiling)

    def _check_columns(self, **per_column: Sequence[Any]) -> None:
        check_is_fitted(self, "model_")
        for name, values in per_column.items():
            if len(values) != self.n_features_in_:
                raise InputError(
                    f"{name} must have {self.n_features_in_} entries, got {len(values)}"
                )

    def _train(self, fold: Fold) -> TermsModel:
        design = Design(fold, self._recipe, self.log_target)
        return self._fit_members(design, Bootstrap.of(self, fold, design.terms.size))

    def _member_fitter(self, fold: Fold) -> MemberFitter:
        design = Design(fold, self._recipe, self.log_target)

        def fit(counts: Ints, seed: int) -> Part:
            model = self._fit_members(
                design, Bootstrap.of_one(counts, design.terms.size, fold.cache)
            )
            intercept, slopes = np.split(model.coefficients[0], [1])
            linear = Linear(slopes[None], intercept, "log" if model.log_link else "identity")
            if model.ceiling is None:
                return linear
            return Chain([], linear, [Elementwise("minimum", model.ceiling)])

        return MemberFitter([self._plain_inputs(fold)], fit, self._member_takes_seed)

    def _load(self, state: State) -> TermsModel:
        coefficients = np.array(state["coefficients"], dtype=np.float64, order="C")
        terms, log_link = Terms.load(state), bool(state["log_link"])
        optional = state.get("ceiling"), state.get("relevances")
        return TermsModel(self._recipe, terms, coefficients, log_link, *optional)

    def _average(
        self, design: Design, members: Floats, relevances: Floats | None = None
    ) -> TermsModel:
        """The mean of members that were fitted to the standardised target."""
        mean = design.uncentred(
            members.sum(axis=0, keepdims=True) * (design.y_scale / len(members))
        )
        mean[0, 0] += design.y_centre
        return TermsModel(self._recipe, design.terms, mean, relevances=relevances)

    def _least_squares(self, design: Design, bootstrap: Bootstrap, alpha: float) -> TermsModel:
        def fit(block: bytes) -> Floats:
            return fit_ridge(design.sums(bootstrap, block), bootstrap.column_masks(block), alpha)

        return self._average(design, cached_members(design, bootstrap, ("ridge", alpha), fit))


def cached_members(
    design: Design, bootstrap: Bootstrap, settings: Hashable, fit: Callable[[bytes], Floats]
) -> Floats:
    """Every member's coefficients. `settings` is all else that `fit` of a block depends on."""
    cache = design.target_cache.within(settings, bootstrap.draws, bootstrap.kept)
    blocks = [cache.get((block,), lambda: fit(block)) for block in bootstrap.blocks]  # noqa: B023
    return np.concatenate(blocks)[: bootstrap.members]
