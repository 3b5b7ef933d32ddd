"""The figures. Each function takes a run or a search's result, and returns a matplotlib Figure."""

from distopt.results.figures.accuracy import predictions, residuals
from distopt.results.figures.classes import class_scores, confusion_matrix
from distopt.results.figures.inputs.curves import curves
from distopt.results.figures.inputs.dependence import partial_dependence
from distopt.results.figures.inputs.surface_3d import surface_3d
from distopt.results.figures.inputs.surfaces import response_surface
from distopt.results.figures.inputs.trade_offs import trade_offs
from distopt.results.figures.probabilities import calibration, precision_recall, roc
from distopt.results.figures.rankings import importance, relevances
from distopt.results.figures.searches.front import pareto
from distopt.results.figures.searches.progress import convergence, optimizers
from distopt.results.figures.searches.steps import learning_curves
from distopt.results.figures.searches.trials import hyperparameters

__all__ = [
    "calibration",
    "class_scores",
    "confusion_matrix",
    "convergence",
    "curves",
    "hyperparameters",
    "importance",
    "learning_curves",
    "optimizers",
    "pareto",
    "partial_dependence",
    "precision_recall",
    "predictions",
    "relevances",
    "residuals",
    "response_surface",
    "roc",
    "surface_3d",
    "trade_offs",
]
