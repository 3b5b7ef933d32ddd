"""Bagged neural networks: small multilayer perceptrons."""

import math
from typing import Any, ClassVar

from sklearn.neural_network import MLPClassifier, MLPRegressor

from distopt.models.base import spaces
from distopt.models.base.links import Linked, LinkedClassifier
from distopt.models.base.rules import COUNT, NOT_NEGATIVE, POSITIVE, Rule, is_number, is_whole
from distopt.models.base.stepwise import Stepwise
from distopt.models.family import FOLD_WORK, Family, Fold, Shape
from distopt.models.networks.inputs import MOST_STEPS
from distopt.models.networks.training import Schedule, Trainer
from distopt.spaces.dimensions import Choice, Dimension, Integer, Real
from distopt.spaces.space import Params

STAGES = 10
MAX_COLUMNS = 5_000
MOST_STEP_CELLS = 2**28
"""Of the fit on all rows, which holds them all: 1 GB."""


class _Networks(Stepwise):
    layers: int
    width: int
    steps: int
    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    dropout: float
    _link: str

    _rules: ClassVar[dict[str, Rule]] = Stepwise._rules | {
        "layers": COUNT,
        "width": Rule(lambda n: is_whole(n) and n >= 2, "a whole number, 2 or more"),
        "steps": Rule(lambda n: is_whole(n) and n >= 0, "a whole number, 0 or more"),
        "epochs": COUNT,
        "batch_size": COUNT,
        "learning_rate": POSITIVE,
        "weight_decay": NOT_NEGATIVE,
        "dropout": Rule(lambda x: is_number(x) and 0 <= x < 1, "from 0 to below 1"),
    }

    def work(self, shape: Shape) -> float:
        inputs = shape.columns + min(MOST_STEPS, self.steps * shape.numbers)
        each = self._schedule(shape.rows).work(shape.rows, inputs, shape.scores)
        return self.n_estimators * (FOLD_WORK + self._rounds * each)

    @property
    def _rounds(self) -> int:
        return min(self.max_iter, self.epochs)

    def _stride(self, done: int) -> int:
        """Short at first, since on a noisy table the best comes early."""
        return math.ceil(min(self.epochs / STAGES, max(self.epochs / 50, done / 2)))

    def _schedule(self, rows: int) -> Schedule:
        # Equal batches, so that an epoch leaves out fewer rows than it has batches.
        batches = math.ceil(rows / self.batch_size)
        batch = rows // batches
        sizes = self.layers, self.width, batch, self.epochs * (rows // batch)
        rates = self.learning_rate, self.weight_decay, self.dropout
        return Schedule(*map(int, sizes), *map(float, rates))

    def _begin(self, fold: Fold, seed: int) -> Trainer:
        return Trainer(fold, self.steps, self._schedule(len(fold.y)), self._link, seed)

    def _sklearn_parts(self, fold: Fold) -> tuple[Any, Any]:
        """One member of this size and pace: scikit-learn has none of the rest."""
        return "passthrough", (MLPClassifier if fold.classes else MLPRegressor)(
            hidden_layer_sizes=[self.width] * self.layers,
            batch_size=self._schedule(len(fold.y)).batch,
            learning_rate_init=self.learning_rate,
            max_iter=self._rounds,
            random_state=self.random_state,
        )


class BaggedNetworks(_Networks, Linked):
    """The mean of `n_estimators` networks, each with `layers` hidden layers of `width` units.

    A network sees each column, and up to `steps` smooth steps along it. AdamW trains it, with
    `learning_rate`, `weight_decay`, `dropout` and batches of up to `batch_size` rows, on a cosine
    schedule over `epochs`; it stops sooner after `max_iter` of them. `loss` is "squared_error" or
    "poisson". With `log_target`, it fits log y and corrects the predictions back to the mean.
    """

    _rules: ClassVar[dict[str, Rule]] = Linked._rules | _Networks._rules

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        layers: int = 2,
        width: int = 64,
        steps: int = 0,
        epochs: int = 100,
        max_iter: int = 10_000,
        batch_size: int = 128,
        learning_rate: float = 0.01,
        weight_decay: float = 0.02,
        dropout: float = 0.0,
        log_target: bool = False,
        n_estimators: int = 1,
        random_state: Any = None,
    ) -> None:
        self.loss = loss
        self.layers = layers
        self.width = width
        self.steps = steps
        self.epochs = epochs
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.dropout = dropout
        self.log_target = log_target
        self.n_estimators = n_estimators
        self.random_state = random_state


class BaggedNetworksClassifier(_Networks, LinkedClassifier):
    """`BaggedNetworks` for classes.

    `layers`, `width`, `steps`, `epochs`, `max_iter`, `batch_size`, `learning_rate`,
    `weight_decay`, `dropout`, `n_estimators` and `random_state` are as there.
    """

    def __init__(
        self,
        *,
        layers: int = 2,
        width: int = 64,
        steps: int = 0,
        epochs: int = 100,
        max_iter: int = 10_000,
        batch_size: int = 128,
        learning_rate: float = 0.01,
        weight_decay: float = 0.02,
        dropout: float = 0.0,
        n_estimators: int = 1,
        random_state: Any = None,
    ) -> None:
        self.layers = layers
        self.width = width
        self.steps = steps
        self.epochs = epochs
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.dropout = dropout
        self.n_estimators = n_estimators
        self.random_state = random_state


def _space(shape: Shape) -> dict[str, Dimension]:
    spaces.require_columns(shape, MAX_COLUMNS)
    space: dict[str, Dimension] = {
        "layers": Integer(1, 4),
        "width": Choice([32, 64, 96, 128]),
        "steps": Choice([steps for steps in (0, 6, 12, 32) if _fits_in_memory(steps, shape)]),
        "epochs": Integer(_epochs(shape) // 2, 4 * _epochs(shape), log=True),
        "batch_size": Choice([int(min(256, max(16, shape.rows**0.5)))]),
        "learning_rate": Real(0.002, 0.02, log=True),
        "weight_decay": Real(0.002, 0.2, log=True),
        "dropout": Choice([0.0, 0.1, 0.25]),
    }
    space |= spaces.number_pairs_space(shape)
    ways = ["means", "pairs", "both"] if _has_too_many_levels(shape) else ["both", "means", "pairs"]
    return space | spaces.categories_space(shape, *ways) | spaces.loss_space(shape)


def _fits_in_memory(steps: int, shape: Shape) -> bool:
    """A category brings about three numbers: its level means, their counts and those of pairs."""
    numbers = shape.numbers + 3 * len(shape.levels)
    return shape.table_rows * min(MOST_STEPS, steps * numbers) <= MOST_STEP_CELLS


def _epochs(shape: Shape) -> int:
    return int(min(100, max(6, 3_000 / shape.rows**0.5)))


def _has_too_many_levels(shape: Shape) -> bool:
    """For indicators, which would be most of a network's work and cover few rows."""
    return max(shape.levels, default=0) > 100


def _starts(shape: Shape) -> list[Params]:
    """Unlike one another, and in the order in which they added most to blends."""
    epochs, growing = _epochs(shape), {"log_target": True, "loss": "poisson"}
    usual: Params = {"layers": 2, "width": 64, "steps": 12, "epochs": epochs}
    usual |= {"learning_rate": 0.01, "weight_decay": 0.02}
    return spaces.starts_within(
        _space(shape),
        usual | ({"categories": "pairs"} if _has_too_many_levels(shape) else {}),
        {},
        {"steps": 6, "learning_rate": 0.005, "epochs": epochs * 2 // 3, **growing},
        {"layers": 3, "steps": 6, "epochs": 3 * epochs, "weight_decay": 0.003},
        {"steps": 32, "dropout": 0.1, "weight_decay": 0.05},
        {"layers": 1, "width": 128, "learning_rate": 0.004, "dropout": 0.1},
        {"number_pairs": True, "steps": 6},
        {"layers": 3, "steps": 0, "categories": "means"},
        {"layers": 3, "width": 96, "learning_rate": 0.005, "dropout": 0.1},
    )


def _family(estimator: type[_Networks]) -> Family:
    return Family(
        "bagged neural networks",
        estimator,
        _space,
        _starts,
        lambda shape: 24,
        promise=0.35,
        tunability=1.0,
        bag=8,
    )


MLP, MLP_CLASSIFIER = _family(BaggedNetworks), _family(BaggedNetworksClassifier)
