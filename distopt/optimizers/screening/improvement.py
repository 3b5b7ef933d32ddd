"""Expected improvement: the mean of a normal variable, if what is below zero counts as zero."""

import numpy as np
from scipy.special import erfcx, ndtr

from distopt.arrays import Floats


def expected_improvement(means: Floats, deviations: Floats | float) -> Floats:
    scores = means / deviations
    return means * ndtr(scores) + deviations * np.exp(-(scores**2) / 2) / np.sqrt(2 * np.pi)


def log_expected_improvement(means: Floats, deviations: Floats) -> Floats:
    """In a form that keeps its slope far below zero (Ament et al., 2023)."""
    scores = means / deviations
    low = scores.clip(-1e3, 0)
    tail = np.log(1 / np.sqrt(2 * np.pi) + low * erfcx(-low / np.sqrt(2)) / 2)
    tail -= scores.clip(max=0) ** 2 / 2
    standard = np.where(scores < 0, tail, np.log(expected_improvement(scores.clip(0), 1.0)))
    return np.log(deviations) + standard
