"""The report's figures. Each function takes a run and returns a matplotlib Figure."""

from distopt.results.figures.accuracy import predictions, residuals
from distopt.results.figures.classes import class_scores, confusion_matrix
from distopt.results.figures.effects import partial_dependence, response_surface
from distopt.results.figures.probabilities import calibration, precision_recall, roc
from distopt.results.figures.progress import convergence, optimizers
from distopt.results.figures.rankings import importance, relevances
from distopt.results.figures.trials import hyperparameters

__all__ = [
    "calibration",
    "class_scores",
    "confusion_matrix",
    "convergence",
    "hyperparameters",
    "importance",
    "optimizers",
    "partial_dependence",
    "precision_recall",
    "predictions",
    "relevances",
    "residuals",
    "response_surface",
    "roc",
]
