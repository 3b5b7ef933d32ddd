"""The plain form of the fitted estimators that the built-in families have scikit-learn fit.

Estimators are told apart by name and read by attribute alone, so that the records in
`format_1` can stand in for them.
"""

import math
from typing import Any

import numpy as np

from distopt.models.neighbours.search import Vote
from distopt.models.plain.combined import Average, Chain, WeightedMedian
from distopt.models.plain.part import NoPlainForm, Part
from distopt.models.plain.predictors import KernelSum, Linear, NearestRows
from distopt.models.plain.steps import Elementwise, Warp
from distopt.models.plain.trees import Boosted, Forest, Nodes


def plain_form(estimator: Any) -> Part:
    """A classifier must have been fitted on the numbers from 0, with none left out."""
    name = type(estimator).__name__
    classes = len(estimator.classes_) if name.endswith("Classifier") else 0
    match name.removesuffix("Regressor").removesuffix("Classifier"):
        case "Pipeline":
            *before, last = (plain_form(step) for _, step in estimator.steps)
            return Chain(before, last, [])
        case "FrozenEstimator":
            return plain_form(estimator.estimator)
        case "PowerTransformer":
            return Warp(estimator.lambdas_)
        case "FunctionTransformer":
            return _elementwise(estimator.func)
        case "TransformedTarget":
            return Chain([], plain_form(estimator.regressor_), _inverse(estimator.transformer_))
        case "Bagging":
            return Average(list(map(plain_form, estimator.estimators_)), classes)
        case "AdaBoost":
            members = list(map(plain_form, estimator.estimators_))
            return WeightedMedian(members, estimator.estimator_weights_[: len(members)])
        case "RandomForest" | "ExtraTrees":
            return Forest.of(list(map(_nodes, estimator.estimators_)), classes=classes)
        case "DecisionTree" | "ExtraTree":
            return Forest.of([_nodes(estimator)], classes=classes)
        case "HistGradientBoosting":
            return _boosted(estimator)
        case "LinearRegression" | "Ridge" | "ARDRegression":
            return _linear(estimator, "identity")
        case "Tweedie":
            return _linear(estimator, "log" if estimator.power else "identity")
        case "LogisticRegression":
            return _linear(estimator, "logit")
        case "KernelRidge":
            lengths, nu = estimator.kernel.length_scale, estimator.kernel.nu
            smoothness = nu if math.isfinite(nu) else None
            return KernelSum(estimator.X_fit_, estimator.dual_coef_, 0.0, lengths, smoothness)
        case "SVR":
            return _support_vectors(estimator)
        case "KNeighbors":
            return _neighbours(estimator, classes)
    raise NoPlainForm(name)


def _elementwise(function: Any) -> Elementwise:
    return Elementwise(function.func.__name__, *function.args)


def _inverse(transformer: Any) -> list[Part]:
    if type(transformer).__name__ == "StandardScaler":
        (scale,), (mean,) = transformer.scale_, transformer.mean_
        return [Elementwise("multiply", scale), Elementwise("add", mean)]
    return [_elementwise(transformer.inverse_func)]


def _linear(estimator: Any, link: str) -> Linear:
    return Linear(np.atleast_2d(estimator.coef_), np.atleast_1d(estimator.intercept_), link)


def _nodes(tree: Any) -> Nodes:
    state = tree.tree_.__getstate__()
    nodes = state["nodes"]
    return Nodes(
        nodes["left_child"] < 0,
        nodes["feature"],
        nodes["threshold"],
        nodes["missing_go_to_left"],
        nodes["left_child"],
        nodes["right_child"],
        state["values"][:, 0],
    )


def _boosted(estimator: Any) -> Boosted:
    trees = [
        Nodes(
            nodes["is_leaf"] > 0,
            nodes["feature_idx"],
            nodes["num_threshold"],
            nodes["missing_go_to_left"],
            nodes["left"],
            nodes["right"],
            nodes["value"][:, None],
        )
        for nodes in (tree.nodes for trees in estimator._predictors for tree in trees)
    ]
    link = {"squared_error": "identity", "poisson": "log", "log_loss": "logit"}[estimator.loss]
    return Boosted.of(trees, baselines=estimator._baseline_prediction[0], link=link)


def _support_vectors(svr: Any) -> Part:
    rows, intercept = svr.support_vectors_, svr.intercept_
    if not len(rows):
        return Linear(np.zeros((1, svr.n_features_in_)), intercept)
    length = np.array([(2 * svr.gamma) ** -0.5])
    return KernelSum(rows, svr.dual_coef_[0], float(intercept[0]), length, None)


def _neighbours(knn: Any, classes: int) -> NearestRows:
    rows, columns = knn._fit_X.shape
    vote = Vote(int(knn.n_neighbors), knn.weights == "distance", bool(knn.p == 1))
    one_member = {"counts": np.ones((rows, 1), np.uint8), "columns": np.ones((1, columns), bool)}
    model = {"X": knn._fit_X, "y": knn._y, "scales": np.ones(columns), **one_member}
    return NearestRows(vote._asdict(), model, classes)
