"""Support vector regression with a Gaussian kernel."""

from typing import Any, ClassVar

from sklearn.svm import SVR as LibSVR

from distopt.models.base import spaces
from distopt.models.base.rules import NOT_NEGATIVE, POSITIVE, Rule
from distopt.models.family import Family, Fold, Shape
from distopt.models.wrapped import Wrapped
from distopt.spaces.dimensions import Dimension, Real
from distopt.spaces.space import Params

MAX_ROWS = 20_000
STEPS_PER_ROW = 50
"""Where the solver is stopped. Only a large `C` on noisy data gets there, and loses anyway."""


class SupportVectors(Wrapped):
    """`SVR(C=C, epsilon=epsilon)` on the standardised target, so its units do not matter.

    `gamma` is a multiple of scikit-learn's "scale". With `log_target`, it fits log y and corrects
    the predictions back to the mean.
    """

    _has_plain_form = True
    _rules: ClassVar[dict[str, Rule]] = Wrapped._rules | {
        "C": POSITIVE,
        "gamma": POSITIVE,
        "epsilon": NOT_NEGATIVE,
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        gamma: float = 1.0,
        epsilon: float = 0.1,
        log_target: bool = False,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.epsilon = epsilon
        self.log_target = log_target
        self.random_state = random_state

    def _sklearn_parts(self, fold: Fold) -> tuple[Any, Any]:
        return "passthrough", LibSVR(
            C=self.C,
            gamma=self.gamma / (float(fold.X.var(axis=0).sum()) or 1.0),
            epsilon=self.epsilon,
            max_iter=STEPS_PER_ROW * max(len(fold.y), 1000),
        )


def _space(shape: Shape) -> dict[str, Dimension]:
    spaces.require_rows(shape, MAX_ROWS)
    return {
        "C": Real(0.1, 1000.0 if shape.rows < 300 else 100.0, log=True),
        "gamma": Real(0.01, 10.0, log=True),
        "epsilon": Real(0.003, 0.5, log=True),
        **spaces.log_target_space(shape),
    }


def _starts(shape: Shape) -> list[Params]:
    return spaces.starts_within(
        _space(shape),
        {"C": 10.0, "gamma": 0.3, "epsilon": 0.1},
        {},
        {"C": 1.0, "gamma": 1.0},
        {"C": 3.0, "gamma": 0.1, "log_target": True},
        {"C": 100.0, "epsilon": 0.01, "log_target": True},
    )


def _trials(shape: Shape) -> int:
    return 40 if shape.rows < 2000 else 12


SVR = Family("support vector regression", SupportVectors, _space, _starts, _trials)
