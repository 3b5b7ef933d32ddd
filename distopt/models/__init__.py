"""The model families. A new one is a file, and a line in `FAMILIES`."""

from distopt.models.ard import ARD, BaggedARD
from distopt.models.base.spaces import EXTRAS
from distopt.models.boosting import BOOSTING, BoostedTrees
from distopt.models.family import Family
from distopt.models.gpr import GPR, GaussianProcess
from distopt.models.knn import KNN, BaggedKNN
from distopt.models.linear import LINEAR, BaggedLinear
from distopt.models.poly import POLY, BaggedPolynomial
from distopt.models.svr import SVR, SupportVectors
from distopt.models.tree import TREE, BaggedTrees
from distopt.models.tweedie import TWEEDIE, BaggedTweedie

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
}

__all__ = [
    "EXTRAS",
    "FAMILIES",
    "BaggedARD",
    "BaggedKNN",
    "BaggedLinear",
    "BaggedPolynomial",
    "BaggedTrees",
    "BaggedTweedie",
    "BoostedTrees",
    "GaussianProcess",
    "SupportVectors",
]
