"""The model families. A new one is a file, and a line in `FAMILIES` or `CLASSIFIERS`."""

from distopt.models.base.spaces import EXTRAS
from distopt.models.families.ard import ARD, BaggedARD
from distopt.models.families.boosting import (
    BOOSTING,
    BOOSTING_CLASSIFIER,
    BoostedTrees,
    BoostedTreesClassifier,
)
from distopt.models.families.gpr import GPR, GaussianProcess
from distopt.models.families.knn import KNN, KNN_VOTE, BaggedKNN, BaggedKNNClassifier
from distopt.models.families.linear import LINEAR, BaggedLinear
from distopt.models.families.logistic import (
    LOGISTIC,
    POLY_LOGISTIC,
    BaggedLogistic,
    BaggedPolynomialLogistic,
)
from distopt.models.families.mlp import (
    MLP,
    MLP_CLASSIFIER,
    BaggedNetworks,
    BaggedNetworksClassifier,
)
from distopt.models.families.poly import POLY, BaggedPolynomial
from distopt.models.families.svr import SVR, SupportVectors
from distopt.models.families.tree import TREE, TREE_CLASSIFIER, BaggedTrees, BaggedTreesClassifier
from distopt.models.families.tweedie import TWEEDIE, BaggedTweedie
from distopt.models.family import Family

FAMILIES: dict[str, Family] = {
    "knn": KNN,
    "poly": POLY,
    "tweedie": TWEEDIE,
    "ard": ARD,
    "linear": LINEAR,
    "gpr": GPR,
    "svr": SVR,
    "tree": TREE,
    "boosting": BOOSTING,
    "mlp": MLP,
}
"""The families for regression."""

CLASSIFIERS: dict[str, Family] = {
    "knn": KNN_VOTE,
    "poly": POLY_LOGISTIC,
    "logistic": LOGISTIC,
    "tree": TREE_CLASSIFIER,
    "boosting": BOOSTING_CLASSIFIER,
    "mlp": MLP_CLASSIFIER,
}

__all__ = [
    "CLASSIFIERS",
    "EXTRAS",
    "FAMILIES",
    "BaggedARD",
    "BaggedKNN",
    "BaggedKNNClassifier",
    "BaggedLinear",
    "BaggedLogistic",
    "BaggedNetworks",
    "BaggedNetworksClassifier",
    "BaggedPolynomial",
    "BaggedPolynomialLogistic",
    "BaggedTrees",
    "BaggedTreesClassifier",
    "BaggedTweedie",
    "BoostedTrees",
    "BoostedTreesClassifier",
    "GaussianProcess",
    "SupportVectors",
]
