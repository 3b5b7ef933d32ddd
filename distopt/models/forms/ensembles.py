"""Any family in another form: bagged, boosted by AdaBoost.R2 (Drucker, 1997), or alone."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import AdaBoostRegressor, BaggingClassifier, BaggingRegressor
from sklearn.utils import check_random_state
from sklearn.utils.validation import has_fit_parameter

from distopt.errors import InputError
from distopt.models.base import spaces
from distopt.models.base.bootstrap import Bootstrap, share_of
from distopt.models.base.on_terms import OnTerms
from distopt.models.base.rules import COUNT, POSITIVE, SHARE, Rule, check_parameters, one_of
from distopt.models.base.stepwise import Stepwise
from distopt.models.base.trained import MemberFitter, Trained
from distopt.models.family import FOLD_WORK, Family, Fold, Shape, StaleState, State
from distopt.models.forms.adaboost import LOSSES, adaboost
from distopt.models.plain.combined import Average, Chain
from distopt.models.plain.from_sklearn import plain_form
from distopt.models.plain.part import Part
from distopt.models.wrapped import Wrapped, WrappedClassifier, Wrapping
from distopt.spaces.dimensions import Choice, Dimension
from distopt.spaces.space import Params


@dataclass(frozen=True)
class Form:
    wording: str
    space: dict[str, Dimension]
    start: Params
    most_trials: int


FORMS = {
    "bagging": Form(
        "bagged {}",
        {"n_estimators": Choice([10, 25]), "max_samples": Choice(spaces.ROW_SHARES)},
        {"n_estimators": 10, "max_samples": 1.0},
        most_trials=12,
    ),
    "adaboost": Form(
        "{}, boosted by AdaBoost.R2",
        {
            "n_estimators": Choice([10, 25, 50]),
            "adaboost_rate": Choice([0.1, 0.3, 1.0]),
            "adaboost_loss": Choice(LOSSES),
        },
        {"n_estimators": 10, "adaboost_rate": 0.3, "adaboost_loss": "linear"},
        most_trials=20,
    ),
    "none": Form("{}", {}, {}, most_trials=60),
}


class _Ensemble(Wrapping):
    """One member of `member`, in the form that `form` names.

    `n_estimators` and `max_samples` are `BaggingRegressor`'s. `n_estimators`, `adaboost_rate` and
    `adaboost_loss` are `AdaBoostRegressor`'s.
    """

    _rules: ClassVar[dict[str, Rule]] = Wrapping._rules | {
        "form": one_of(*FORMS),
        "n_estimators": COUNT,
        "max_samples": SHARE,
        "adaboost_rate": POSITIVE,
        "adaboost_loss": one_of(*LOSSES),
    }
    max_features = 1.0
    _of_format_1 = False
    """Its models predicted through scikit-learn, whose neighbours break ties differently."""

    def __init__(
        self,
        member: Trained[Any],
        form: str,
        *,
        n_estimators: int = 10,
        max_samples: float = 1.0,
        adaboost_rate: float = 1.0,
        adaboost_loss: str = "linear",
        random_state: Any = None,
    ) -> None:
        self.member = member
        self.form = form
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.adaboost_rate = adaboost_rate
        self.adaboost_loss = adaboost_loss
        self.random_state = random_state

    @property
    def log_target(self) -> bool:  # type: ignore[override]
        return self.member.log_target

    @property
    def _has_plain_form(self) -> bool:  # type: ignore[override]
        return getattr(self.member, "_has_plain_form", True) and not self._of_format_1

    def restore(self, state: State) -> Self:
        if not state:
            self._of_format_1 = True
            raise StaleState("format 1 did not store this form of a fast family")
        return super().restore(state)

    def work(self, shape: Shape) -> float:
        alone = self.member.work(shape) / min(getattr(self.member, "n_estimators", 1), 8)
        return (1 if self.form == "none" else self.n_estimators) * (alone + FOLD_WORK)

    def _predictor(self, fold: Fold, plain: bool) -> Part:
        check_parameters(self.member, self.member._rules)
        # A fast family's kernels take counts, which one fit to weighted rows is not.
        own_fit = plain and (self.form != "none" or isinstance(self.member, Wrapping))
        fold = replace(fold, cache=fold.cache.within(getattr(self, "_has_log_link", False)))
        if fitter := own_fit and self.member._member_fitter(fold):
            return Chain(fitter.inputs, self._combined(fitter, fold), [])
        return super()._predictor(fold, plain)

    def _combined(self, fitter: MemberFitter, fold: Fold) -> Part:
        rng = check_random_state(self.random_state)
        if self.form == "adaboost":
            settings = self.n_estimators, self.adaboost_rate, self.adaboost_loss
            return adaboost(fitter, fold, *settings, rng)
        if self.form == "none":
            weights: Any = fold.weights_or_ones
            return fitter.fit(weights, rng.randint(2**31))
        bootstrap = Bootstrap.of(self, fold, fold.X.shape[1])
        counts = np.hstack(list(map(bootstrap.counts, bootstrap.blocks))).T[: self.n_estimators]
        return Average([fitter.fit(each, rng.randint(2**31)) for each in counts], fold.classes)

    def _plain_form(self, estimator: Any, fold: Fold) -> Part:
        if isinstance(self.member, OnTerms):
            return Chain([self.member._plain_inputs(fold)], plain_form(estimator[-1]), [])
        return plain_form(estimator)

    def _sklearn_parts(self, fold: Fold) -> tuple[Any, Any]:
        inputs, own_form = self.member._sklearn_parts(fold)
        return inputs, self._reformed(own_form, fold)

    def _reformed(self, regressor: Any, fold: Fold) -> Any:
        if isinstance(regressor, TransformedTargetRegressor):
            return regressor.set_params(regressor=self._reformed(regressor.regressor, fold))
        member = _one_member(regressor) if hasattr(regressor, "estimator_params") else regressor
        if self.form == "bagging":
            draws = share_of(len(fold.y), self.max_samples)
            return (BaggingClassifier if fold.classes else BaggingRegressor)(
                member, self.n_estimators, max_samples=draws, random_state=self.random_state
            )
        if self.form == "adaboost":
            return AdaBoostRegressor(
                member,
                n_estimators=self.n_estimators,
                learning_rate=self.adaboost_rate,
                loss=self.adaboost_loss,
                random_state=self.random_state,
            )
        if fold.weights is not None and not has_fit_parameter(member, "sample_weight"):
            raise InputError(
                f"a single {type(member).__name__} cannot weight rows; bag or boost it"
            )
        return member


class Ensemble(_Ensemble, Wrapped):
    @property
    def _has_log_link(self) -> bool:
        if isinstance(self.member, Wrapped):
            return self.member._has_log_link
        return bool(getattr(self.member, "power", 0))


class EnsembleClassifier(_Ensemble, WrappedClassifier):
    pass


def in_form(family: Family, name: str) -> Family:
    """`family` as one of FORMS. In any but its own, it takes scaled inputs."""
    usual: Any = family.estimator()
    form, of_bagging = FORMS[name], usual._bagging_parameters
    if name == ("bagging" if of_bagging else "none"):
        return family
    description = form.wording.format(family.description.removeprefix("bagged "))
    if name == "none" and isinstance(usual, Stepwise):
        return replace(family, description=description, bag=0)
    if name == "adaboost" and is_classifier(usual):
        raise InputError(
            "the ensemble 'adaboost' is AdaBoost.R2, which is for regression; "
            "for classes, choose 'bagging' or 'none', or the model 'boosting'"
        )

    def estimator(*, random_state: Any = None, **params: Any) -> _Ensemble:
        own = {key: params.pop(key) for key in form.space if key in params}
        member: Any = family.estimator(**params, random_state=random_state)
        kind = EnsembleClassifier if is_classifier(member) else Ensemble
        return kind(member, name, **own, random_state=random_state)

    def members_own(given: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in given.items() if key not in of_bagging}

    def space(shape: Shape) -> dict[str, Dimension]:
        # A space cannot be empty, as that of a single linear model would be.
        own = family.space(replace(shape, stops_early=False))
        return members_own(own) | form.space or {"log_target": Choice([False])}

    def starts(shape: Shape) -> list[Params]:
        changes = map(members_own, family.starts(replace(shape, stops_early=False)))
        return spaces.starts_within(space(shape), form.start, *changes)

    def trials(shape: Shape) -> int:
        return min(form.most_trials, max(family.trials(shape), form.most_trials // 2))

    if name == "none" and family.alone:
        description = family.alone
    formed = Family(description, estimator, space, starts, trials)
    return replace(formed, promise=family.promise, tunability=family.tunability)


def _one_member(bagged: Any) -> Any:
    """Bagging holds its member whole, and a forest holds its tree's parameters itself."""
    own = {name: getattr(bagged, name) for name in bagged.estimator_params}
    return clone(bagged.estimator).set_params(**own)
