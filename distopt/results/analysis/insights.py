"""What a model does with its inputs: permutation importance and partial dependence."""

import weakref
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from distopt.arrays import Floats, Ints, rows_of, spans_decades
from distopt.errors import InputError
from distopt.evaluation.contributions import representatives
from distopt.evaluation.metrics import METRICS
from distopt.evaluation.table_model import TableModel
from distopt.models import BoostedTrees, BoostedTreesClassifier
from distopt.models.base.stepwise import Stepwise
from distopt.results.analysis.privacy import private_features, public_names
from distopt.results.analysis.sampling import sample
from distopt.results.run import Run, StoredTable
from distopt.results.stored.score_tables import headline_column
from distopt.tables.columns.schema import Column
from distopt.wording import listed

MOST_FITTED_ROWS = 5_000
USUAL_ROUNDS, HIGHEST_RATE = 300, 0.2
PREDICTIONS_PER_ROW, FEWEST_PREDICTIONS, MOST_PREDICTIONS = 5, 2_000, 36_000
"""Shuffling may predict so many rows, which keeps its cost in step with the run's."""
STEADY_ROWS = 200
"""With fewer shuffled rows the ranking is mostly noise, so wide tables may use more predictions."""
FEWEST_SHUFFLES, MOST_SHUFFLES = 3, 20
BACKGROUND_ROWS = {"regression": 20, "classification": 40}
CANDIDATE_ROWS = 300
MOST_LEVELS = 10
GROUP = -1
"""Among the places of fixed inputs, that of a known group's id."""
CELLS_PER_CALL = 2_000_000


@dataclass(frozen=True)
class Importance:
    """How much worse the run's metric gets when a feature is shuffled among held-out rows."""

    features: list[str]
    rises: Floats
    """A row for each feature and a column for each shuffle."""
    fitted_rows: int
    shuffled_rows: int

    @property
    def ranking(self) -> list[int]:
        """The features' places in the schema, the most important first."""
        return np.argsort(-self.rises.mean(axis=1), kind="stable").tolist()

    @property
    def by_name(self) -> dict[str, float]:
        """The mean rises, the largest first."""
        return {self.features[place]: float(self.rises[place].mean()) for place in self.ranking}


@dataclass(frozen=True)
class Sweep:
    """The values that a feature is moved through, as the schema encodes them."""

    place: int
    column: Column
    values: Floats
    log: bool = False
    """Whether they are spaced by ratio."""


_IMPORTANCES: weakref.WeakKeyDictionary[Run, dict[str, Importance]] = weakref.WeakKeyDictionary()
_SURFACES: weakref.WeakKeyDictionary[Run, dict[object, Floats]] = weakref.WeakKeyDictionary()
"""The latest one, since it is drawn both flat and in three dimensions."""


def model_name(run: Run, model: str | None) -> str:
    """`model`, if the run has it; the winner's name for None."""
    if model is None:
        return run.summary["best"]["model"]
    if model not in list(run.models):
        raise InputError(f"this run has no model {model!r}; it has {', '.join(run.models)}")
    return model


def tested_name(run: Run, model: str | None) -> str:
    """`model`, if the run has it; for None, the predictions behind the run's own test scores."""
    headline = headline_column(run.summary, run.predictions)
    return headline if model in (None, headline) else model_name(run, model)


def fit_to_sample(unfitted: TableModel, table: StoredTable, rows: Ints) -> tuple[TableModel, int]:
    """The model fitted to `rows`, or to a sample if they are many, and how many it saw."""
    rows = rows[sample(len(rows), MOST_FITTED_ROWS)]
    weights, exposure = rows_of(table.weights, rows), rows_of(table.exposure, rows)
    return unfitted.fit_encoded(table.X[rows], table.y[rows], weights, exposure), len(rows)


def permutation_importance(run: Run, model: str | None = None) -> Importance:
    """Computed once for each model, since several figures rank the features by it."""
    name, known = model_name(run, model), _IMPORTANCES.setdefault(run, {})
    if name not in known:
        known[name] = _permute(run, name)
    return known[name]


def _permute(run: Run, name: str) -> Importance:
    table, settings = run.table, run.summary["settings"]
    # The saved model has seen the test rows, so it would get credit for what it memorised.
    unfitted = clone(run.models[name])
    for estimator in unfitted.estimators.values():
        if isinstance(estimator, Stepwise):  # More members would hardly move the ranking.
            estimator.set_params(n_estimators=1)
        if isinstance(estimator, BoostedTrees | BoostedTreesClassifier):
            _lengthen_steps(estimator)
    model, fitted_rows = fit_to_sample(unfitted, table, table.train)

    features = table.X.shape[1]
    most_rows, shuffles = _effort(table)
    rows = table.test[sample(len(table.test), most_rows)]

    X, rng = table.X[rows], np.random.default_rng(settings["random_state"])
    targets = run.task.targets(table.y, table.weights).part(rows)
    exposure = rows_of(table.exposure, rows)
    orders = np.concatenate([rng.permutation(len(rows)) for _ in range(shuffles)])

    def losses(copies: Floats) -> Floats:
        exposures = None if exposure is None else np.resize(exposure, len(copies))
        predicted = model.predict_encoded(copies, exposures)
        stack = predicted.reshape(-1, len(rows), *predicted.shape[1:])
        return METRICS[settings["scoring"]].loss(targets, stack)

    def shuffled(place: int) -> Floats:
        copies = np.tile(X, (shuffles, 1))
        copies[:, place] = X[orders, place]
        return copies

    # A call has a fixed cost for each member of an ensemble, so features share calls.
    calls = min(features, 1 + features * shuffles * X.size // CELLS_PER_CALL)
    groups = np.array_split(np.arange(features), calls)
    with np.errstate(all="ignore"):
        after = [losses(np.concatenate([shuffled(int(at)) for at in group])) for group in groups]
        rises = np.concatenate(after).reshape(features, shuffles) - losses(X)
    return Importance(run.summary["features"], rises, fitted_rows, len(rows))


def _lengthen_steps(boosting: BoostedTrees | BoostedTreesClassifier) -> None:
    """The same path in fewer rounds, which loses a little accuracy and ranks features alike."""
    factor = min(boosting.max_iter / USUAL_ROUNDS, HIGHEST_RATE / boosting.learning_rate)
    if factor > 1:
        rounds = round(boosting.max_iter / factor)
        boosting.set_params(max_iter=rounds, learning_rate=boosting.learning_rate * factor)


def _effort(table: StoredTable) -> tuple[int, int]:
    """How many test rows to shuffle, and how often."""
    rows, features = table.X.shape
    steady = features * FEWEST_SHUFFLES * min(STEADY_ROWS, len(table.test))
    budget = min(max(PREDICTIONS_PER_ROW * rows, FEWEST_PREDICTIONS, steady), MOST_PREDICTIONS)
    shuffled = min(len(table.test), max(10, budget // (features * FEWEST_SHUFFLES)))
    return shuffled, min(max(budget // (features * shuffled), FEWEST_SHUFFLES), MOST_SHUFFLES)


def sweeps(
    run: Run,
    model: str | None,
    features: Sequence[str] | None,
    most: int,
    points: int,
    fixed: Collection[int] = (),
    among: Collection[int] | None = None,
) -> list[Sweep]:
    """For the named features, or else for up to `most` of the most important that vary.

    Those are picked from the places `among`, if given. A private feature is swept only if it is
    named, since an axis would show its values.
    """
    table = run.table
    if features is not None:
        return [_named_sweep(table, name, points, fixed) for name in features]
    found: list[Sweep] = []
    private = private_features(run)
    for place in permutation_importance(run, model).ranking:
        is_free = place not in fixed and (among is None or place in among)
        wanted = len(found) < most and is_free and table.schema.features[place].name not in private
        if wanted and (sweep := _sweep(table, place, points)):
            found.append(sweep)
    return found


def feature_place(table: StoredTable, name: str) -> int:
    names = [column.name for column in table.schema.features]
    if name not in names:
        raise InputError(f"this run has no feature {name!r}; it has {listed(names)}")
    return names.index(name)


def _named_sweep(table: StoredTable, name: str, points: int, fixed: Collection[int]) -> Sweep:
    if (place := feature_place(table, name)) in fixed:
        raise InputError(f"the feature {name!r} cannot be both fixed and varied")
    if sweep := _sweep(table, place, points):
        return sweep
    raise InputError(f"the feature {name!r} has only one value")


def _sweep(table: StoredTable, place: int, points: int) -> Sweep | None:
    column, seen = table.schema.features[place], _present(table.X[:, place])
    distinct, counts = np.unique(seen, return_counts=True)
    if len(distinct) < 2:
        return None
    if column.kind == "category":
        # A test file's new levels share one code, which has no name.
        counts[distinct >= len(column.levels)] = 0
        commonest = np.argsort(-counts, kind="stable")[: min(MOST_LEVELS, np.count_nonzero(counts))]
        return Sweep(place, column, np.sort(distinct[commonest]))
    whole = (distinct == distinct.round()).all()
    if len(distinct) == 2:
        return Sweep(place, column, distinct)
    if whole and np.ptp(distinct) < points:
        return Sweep(place, column, distinct[0] + np.arange(np.ptp(distinct) + 1))
    ranks = np.around(np.array([0.01, 0.5, 0.99]) * (len(seen) - 1))
    low, middle, high = distinct[counts.cumsum().searchsorted(ranks, side="right")]
    if low == high:
        low, high = distinct[[0, -1]]
    if column.kind != "date" and spans_decades(np.array([distinct[0], middle, distinct[-1]])):
        return Sweep(place, column, np.geomspace(low, high, points), log=high / low >= 100)
    return Sweep(place, column, np.linspace(low, high, points))


def background_rows(run: Run) -> Ints:
    """Few rows that stand for the table, in its inputs and in its target."""
    table, count = run.table, min(len(run.table.y), CANDIDATE_ROWS)
    # Evenly spread over the targets, so that even these have each class's share.
    ranks = (2 * np.arange(count) + 1) * len(table.y) // (2 * count)
    rows = np.argsort(table.y, kind="stable")[ranks]
    wanted = BACKGROUND_ROWS[run.task.name]
    return rows[representatives(table.X[rows], table.schema, table.y[rows], wanted)]


def partial_dependence(run: Run, model: str | None, sweeps: Sequence[Sweep]) -> list[Floats]:
    """For each sweep, the saved model's mean outputs, a row for each value of that feature."""
    table = run.table
    rows = background_rows(run)
    blocks = []
    for sweep in sweeps:
        blocks.append(np.tile(table.X[rows], (len(sweep.values), 1)))
        blocks[-1][:, sweep.place] = np.repeat(sweep.values, len(rows))
    predicted = run.models[model_name(run, model)].predict_encoded(np.concatenate(blocks))
    means = _as_outputs(predicted, -1, len(rows)).mean(axis=1)
    return np.split(means, np.cumsum([len(sweep.values) for sweep in sweeps[:-1]], dtype=int))


def surface(
    run: Run, model: str | None, across: Sweep, up: Sweep, fixed: Mapping[int, float] | None = None
) -> Floats:
    """The saved model's outputs for a typical row, shaped (up, across, outputs)."""
    table = run.table
    X = table.X[sample(len(table.y), MOST_FITTED_ROWS)]
    typical = [_typical(*each) for each in zip(table.schema.features, X.T, strict=True)]
    typical = [(fixed or {}).get(place, value) for place, value in enumerate(typical)]
    grid = np.tile(typical, (len(up.values), len(across.values), 1))
    grid[:, :, across.place], grid[:, :, up.place] = np.meshgrid(across.values, up.values)
    name, known = model_name(run, model), _SURFACES.setdefault(run, {})
    if (key := (name, grid.tobytes(), (fixed or {}).get(GROUP))) not in known:
        known.clear()
        known[key] = predict_fixed(run, name, grid.reshape(-1, len(typical)), fixed or {})
    return _as_outputs(known[key], *grid.shape[:2])


def predict_fixed(run: Run, model: str | None, X: Floats, fixed: Mapping[int, float]) -> Floats:
    """For the group that is fixed, or else for a new one."""
    ids = np.full(len(X), fixed[GROUP]) if GROUP in fixed else None
    return run.models[model_name(run, model)].predict_encoded(X, None, ids)


def _as_outputs(predicted: Floats, *shape: int) -> Floats:
    """The last axis holds the one number, or each class's probability."""
    return predicted.reshape(*shape, predicted[0].size)


def relevances(run: Run) -> dict[str, float]:
    """Those of ARD's terms, largest first; empty if the run has no model that gives them."""
    model = run.models["ard"] if "ard" in list(run.models) else None
    if model and hasattr(estimator := model.estimators_["ard"], "relevances"):
        plain = not model.preprocessor_.generated
        return estimator.relevances(public_names(run, model.preprocessor_)) if plain else {}
    return {}


def _typical(column: Column, values: Floats) -> float:
    seen = _present(values)
    if not len(seen):
        return np.nan
    if column.kind == "category":
        return float(np.bincount(seen.astype(int)).argmax())
    return float(np.quantile(seen, 0.5, method="nearest"))


def _present(values: Floats) -> Floats:
    return values[~np.isnan(values)]
