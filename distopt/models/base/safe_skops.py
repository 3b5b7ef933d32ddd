"""scikit-learn's regressors as skops bytes, and back without trusting the bytes.

skops alone falls short twice. By default it trusts every scikit-learn estimator and NumPy ufunc,
so the file's types are first held to a list of ours. And it checks types but not contents, while
trees and libsvm follow indices without bounds checks, so those are checked after loading.
"""

import io
import json
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np

from distopt.arrays import Bools, Ints
from distopt.errors import InputError

_HISTOGRAMS = "sklearn.ensemble._hist_gradient_boosting"
ALLOWED_TYPES = frozenset(
    f"{module}.{name}"
    for module, names in {
        "builtins": "dict list str tuple",
        "numpy": "dtype float64 int64 ndarray uint8 uint32 uint64",
        "numpy.random._generator": "Generator",
        "numpy.random.mtrand": "RandomState",
        "sklearn._loss._loss": "CyHalfPoissonLoss CyHalfSquaredError",
        "sklearn._loss.link": "IdentityLink Interval LogLink",
        "sklearn._loss.loss": "HalfPoissonLoss HalfSquaredError",
        "sklearn.ensemble._bagging": "BaggingRegressor",
        "sklearn.ensemble._forest": "ExtraTreesRegressor RandomForestRegressor",
        "sklearn.ensemble._weight_boosting": "AdaBoostRegressor",
        f"{_HISTOGRAMS}.binning": "_BinMapper",
        f"{_HISTOGRAMS}.gradient_boosting": "HistGradientBoostingRegressor",
        f"{_HISTOGRAMS}.predictor": "TreePredictor",
        "sklearn.frozen._frozen": "FrozenEstimator",
        "sklearn.gaussian_process.kernels": "Matern",
        "sklearn.kernel_ridge": "KernelRidge",
        "sklearn.pipeline": "Pipeline",
        "sklearn.preprocessing._data": "PowerTransformer",
        "sklearn.svm._classes": "SVR",
        "sklearn.tree._classes": "DecisionTreeRegressor ExtraTreeRegressor",
        "sklearn.tree._tree": "Tree",
    }.items()
    for name in names.split()
)
ALLOWED_LOADERS = frozenset(
    f"{kind}Node"
    for kind in (
        *("Cached", "Dict", "DType", "Json", "List", "Loss", "NdArray", "Object"),
        *("RandomGenerator", "RandomState", "Tree", "Tuple", "Type"),
    )
)
"""None of these builds a function, a method or the result of a call that the file names."""


def dumps(regressor: Any) -> bytes:
    import skops.io  # It imports all of scikit-learn, which takes half a second.

    return skops.io.dumps(regressor, compression=zipfile.ZIP_DEFLATED, compresslevel=1)


def loads(content: bytes, columns: int) -> Any:
    """The regressor in `content`, which is safe to call on rows of so many columns."""
    import skops.io

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            unlisted = set(_unlisted(json.loads(archive.read("schema.json"))))
        _require(not unlisted, f"distopt does not load {', '.join(sorted(unlisted))}")
        regressor = skops.io.loads(content, trusted=sorted(ALLOWED_TYPES))
        _check(regressor, columns)
        regressor.predict(np.zeros((1, columns)))
    except Exception as error:  # Damaged bytes can fail in any way.
        raise InputError(f"the stored model cannot be used: {error}") from error
    return regressor


def _unlisted(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        if "__loader__" in node:
            if (name := f"{node['__module__']}.{node['__class__']}") not in ALLOWED_TYPES:
                yield name
            elif node["__loader__"] not in ALLOWED_LOADERS:
                yield node["__loader__"]
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _unlisted(child)


def _check(regressor: Any, columns: int) -> None:
    match type(regressor).__name__:
        case "Pipeline":
            (_, frozen), (_, last) = regressor.steps
            kinds = type(frozen).__name__, type(frozen.estimator).__name__
            _require(kinds == ("FrozenEstimator", "PowerTransformer"), "its inputs are altered")
            _check(last, columns)
        case "BaggingRegressor":
            drawn = regressor.estimators_features_
            whole = all(np.shape(each) == (columns,) and each.dtype.kind == "i" for each in drawn)
            _require(whole, "a member lacks columns")
            _check_members(regressor, columns)
        case "AdaBoostRegressor" | "ExtraTreesRegressor" | "RandomForestRegressor":
            _check_members(regressor, columns)
        case "DecisionTreeRegressor" | "ExtraTreeRegressor":
            _check_tree(regressor.tree_, columns)
        case "HistGradientBoostingRegressor":
            _check_boosting(regressor, columns)
        case "SVR":
            _check_svr(regressor, columns)
        case "KernelRidge":
            pass  # It predicts with NumPy alone.
        case other:
            raise InputError(f"{other} is not a regressor that distopt stores")


def _check_members(ensemble: Any, columns: int) -> None:
    _require(ensemble.__dict__.get("n_jobs") is None, "it asks for worker processes")
    for member in ensemble.estimators_:
        _check(member, columns)


def _check_tree(tree: Any, columns: int) -> None:
    _require(type(tree).__name__ == "Tree", "a tree is missing")
    _require(tree.node_count == tree.capacity, "a tree miscounts its nodes")
    left, right = tree.children_left, tree.children_right
    _check_nodes(left != -1, left, right, tree.feature, columns)


def _check_boosting(boosting: Any, columns: int) -> None:
    plain = boosting._preprocessor is None and not hasattr(boosting, "_in_fit")
    _require(plain, "the boosted trees' inputs are altered")
    for (predictor,) in boosting._predictors:
        _require(type(predictor).__name__ == "TreePredictor", "a boosted tree is missing")
        nodes = predictor.nodes
        _require(not nodes["is_categorical"].any(), "a tree splits on a category")
        splits = nodes["is_leaf"] == 0
        _check_nodes(splits, nodes["left"], nodes["right"], nodes["feature_idx"], columns)


def _check_nodes(splits: Bools, left: Ints, right: Ints, feature: Ints, columns: int) -> None:
    """Children come after their parent, so that every walk ends at a leaf."""
    parents, children = np.flatnonzero(splits), np.array([left[splits], right[splits]])
    inside = len(splits) and np.all((parents < children) & (children < len(splits)))
    _require(inside, "a tree's node indices are out of range")
    read = feature[splits]
    _require(np.all((read >= 0) & (read < columns)), "a tree's column indices are out of range")


def _check_svr(svr: Any, columns: int) -> None:
    count = len(svr.support_)
    _require(
        (svr.kernel, svr._impl, svr._sparse) == ("rbf", "epsilon_svr", False)
        and svr.support_vectors_.shape == (count, columns)
        and svr._dual_coef_.shape == (1, count)
        and (svr._intercept_.shape, svr._n_support.shape) == ((1,), (2,))
        and svr._probA.size == svr._probB.size == 0,
        "the support vectors' arrays disagree",
    )


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise InputError(otherwise)
