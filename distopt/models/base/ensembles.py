"""Any family in another form: bagged, boosted by AdaBoost.R2 (Drucker, 1997), or alone."""

from dataclasses import dataclass
from typing import Any, ClassVar

from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import (
    AdaBoostRegressor,
    BaggingRegressor,
    ExtraTreesRegressor,
    RandomForestRegressor,
)
from sklearn.utils.validation import has_fit_parameter

from distopt.errors import InputError
from distopt.models.base import spaces
from distopt.models.base.bootstrap import share_of
from distopt.models.base.rules import COUNT, SHARE, Rule, check_parameters, one_of
from distopt.models.base.trained import Trained
from distopt.models.family import Family, Fold, Shape, StaleState, State
from distopt.models.wrapped import POSITIVE, Wrapped
from distopt.spaces.dimensions import Choice, Dimension
from distopt.spaces.space import Params

BAGGED = "bagged "
"""How the description of a family that is bagged already begins."""
SINGULAR = {"regression trees": "a single regression tree"}
ADABOOST_LOSSES = ("linear", "square", "exponential")


@dataclass(frozen=True)
class Form:
    wording: str
    space: dict[str, Dimension]
    start: Params
    most_trials: int


FORMS = {
    "bagging": Form(
        BAGGED + "{}",
        {"n_estimators": Choice([10, 25]), "max_samples": Choice(spaces.ROW_SHARES)},
        {"n_estimators": 10, "max_samples": 1.0},
        most_trials=12,
    ),
    "adaboost": Form(
        "{}, boosted by AdaBoost.R2",
        {
            "n_estimators": Choice([10, 25, 50]),
            "adaboost_rate": Choice([0.1, 0.3, 1.0]),
            "adaboost_loss": Choice(ADABOOST_LOSSES),
        },
        {"n_estimators": 10, "adaboost_rate": 0.3, "adaboost_loss": "linear"},
        most_trials=20,
    ),
    "none": Form("{}", {}, {}, most_trials=60),
}


class Ensemble(Wrapped):
    """scikit-learn's version of one member of `member`, in the form that `form` names.

    `n_estimators` and `max_samples` are `BaggingRegressor`'s. `n_estimators`, `adaboost_rate` and
    `adaboost_loss` are `AdaBoostRegressor`'s.
    """

    _rules: ClassVar[dict[str, Rule]] = Wrapped._rules | {
        "form": one_of(*FORMS),
        "n_estimators": COUNT,
        "max_samples": SHARE,
        "adaboost_rate": POSITIVE,
        "adaboost_loss": one_of(*ADABOOST_LOSSES),
    }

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
    def _has_log_link(self) -> bool:
        if isinstance(self.member, Wrapped):
            return self.member._has_log_link
        return bool(getattr(self.member, "power", 0))

    def state(self) -> State:
        # The fast families' members hold splines, search trees and functions, which cannot be
        # vetted on loading, and they are quick to fit again.
        return super().state() if isinstance(self.member, Wrapped) else {}

    def restore(self, state: State) -> "Ensemble":
        if not isinstance(self.member, Wrapped):
            raise StaleState("this form of a fast family is not stored")
        return super().restore(state)

    def _sklearn_parts(self, fold: Fold) -> tuple[Any, Any]:
        check_parameters(self.member, self.member._rules)
        inputs, own_form = self.member._sklearn_parts(fold)
        return inputs, self._reformed(own_form, fold)

    def _reformed(self, regressor: Any, fold: Fold) -> Any:
        if isinstance(regressor, TransformedTargetRegressor):
            return regressor.set_params(regressor=self._reformed(regressor.regressor, fold))
        member = _one_member(regressor)
        if self.form == "bagging":
            draws = share_of(len(fold.y), self.max_samples)
            return BaggingRegressor(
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


def in_form(family: Family, name: str) -> Family:
    """`family` as one of FORMS."""
    bagged, form = family.description.startswith(BAGGED), FORMS[name]
    if name == ("bagging" if bagged else "none"):
        return family

    def estimator(*, random_state: Any = None, **params: Any) -> Ensemble:
        own = {key: params.pop(key) for key in form.space if key in params}
        member = family.estimator(**params, random_state=random_state)
        assert isinstance(member, Trained)
        return Ensemble(member, name, **own, random_state=random_state)

    def members_own(given: dict[str, Any]) -> dict[str, Any]:
        # Only the wrapped families use `max_features` within a member, at each split.
        of_bagging = {"n_estimators", "max_samples"}
        if not isinstance(family.estimator(), Wrapped):
            of_bagging.add("max_features")
        return {key: value for key, value in given.items() if key not in of_bagging}

    def space(shape: Shape) -> dict[str, Dimension]:
        # A space cannot be empty, as that of a single linear model would be.
        return members_own(family.space(shape)) | form.space or {"log_target": Choice([False])}

    def starts(shape: Shape) -> list[Params]:
        changes = map(members_own, family.starts(shape))
        return spaces.starts_within(space(shape), form.start, *changes)

    member = family.description.removeprefix(BAGGED)
    return Family(
        SINGULAR.get(member, member) if name == "none" else form.wording.format(member),
        estimator,
        space,
        starts,
        lambda shape: min(form.most_trials, max(family.trials(shape), form.most_trials // 2)),
    )


def _one_member(regressor: Any) -> Any:
    if isinstance(regressor, BaggingRegressor):
        return regressor.estimator
    if isinstance(regressor, RandomForestRegressor | ExtraTreesRegressor):
        params = {name: getattr(regressor, name) for name in regressor.estimator_params}
        return type(regressor.estimator)(**params)
    return regressor
