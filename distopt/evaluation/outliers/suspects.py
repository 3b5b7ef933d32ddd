"""The rule by which rows are suspect. It sees only the rows that it is given."""

from typing import NamedTuple

import numpy as np

from distopt.arrays import Floats, Ints, random_rows
from distopt.evaluation.outliers.smoother import Misses, Smoother
from distopt.evaluation.training import Rows, in_target_units
from distopt.tables import Preprocessor

LEAST_JUMP = 2.5
"""A suspect's error is at least this many times the largest of the rest."""
ENOUGH_JUMP_OF_LOGS = 4.0
"""A heavy tail calls for more than the least jump, but that of logarithms is seldom heavy."""
LEAST_ERROR = 0.3
"""In the targets' mean deviations. Without noise, even a harmless error can stand out."""
ROWS_PER_SUSPECT = 25
FEWEST_ROWS, FITTED_ROWS = 10, 300
TAIL_ROWS = 20
COMMON_VALUE = 0.25
"""Beside a value that this share of the rows have, such as no claim, all others would stand out."""
FARTHEST_INPUT = 4.0
"""In standard deviations."""


class Suspects(NamedTuple):
    rows: Ints
    expected: Floats
    """What the other rows predict for them."""


NO_SUSPECTS = Suspects(np.empty(0, int), np.empty(0))


def find_suspects(table: Rows) -> Suspects:
    """In the order of the rows. A class is never far off, so a table of classes has none."""
    values, counts = np.unique(table.y, return_counts=True)
    common = values[counts > COMMON_VALUE * len(table.y)]
    judged = np.flatnonzero(~np.isin(table.y, common))
    if table.schema.classes or len(judged) < FEWEST_ROWS:
        return NO_SUSPECTS
    table = table.part(judged)
    core = random_rows(len(judged), FITTED_ROWS)
    found = _screened(table, core)
    if len(unfitted := np.setdiff1d(found.rows, core)):
        # They may be a rare kind of row that the sample missed, and then predict one another.
        found = _screened(table, np.append(core, unfitted[:FITTED_ROWS]), len(unfitted))
    exposure = None if table.exposure is None else table.exposure[found.rows]
    return Suspects(judged[found.rows], in_target_units(found.expected, exposure))


def _screened(table: Rows, core: Ints, known: int = 0) -> Suspects:
    """A positive target is also judged by its logarithm, where a slipped digit always shows."""
    preprocessor, rates = Preprocessor.fit(table.schema, table.X[core]), table.rates()[0]

    def inputs(rows: Ints) -> Floats:
        return preprocessor.transform(table.X[rows]).clip(-FARTHEST_INPUT, FARTHEST_INPUT)

    smoother = Smoother(inputs, core)
    peeled = _most(len(core)) + min(known, FITTED_ROWS)
    scales = [smoother.misses(rates, peeled)]
    if rates.min() > 0:
        logs, errors = smoother.misses(np.log(rates), peeled)
        scales.append(Misses(np.exp(logs), errors))
    if table.exposure is not None:  # A rate over a short exposure is noisy.
        trust = np.sqrt(table.exposure / np.median(table.exposure)).clip(max=1)
        scales = [Misses(expected, errors * trust) for expected, errors in scales]

    found = {
        row: each.expected[row]
        for each, enough in zip(scales, (np.inf, ENOUGH_JUMP_OF_LOGS), strict=False)
        for row in _far_beyond(each.errors, enough)
    }
    rows = np.array(sorted(found), int)
    # A target that spans decades has its largest errors at its largest values, sound or not.
    rows = rows[scales[-1].errors[rows] > LEAST_ERROR]
    for each in scales:
        rows = rows[each.errors[rows] > LEAST_JUMP * np.median(each.errors)]
    return Suspects(rows, np.array([found[row] for row in rows]))


def _far_beyond(errors: Floats, enough: float) -> Ints:
    """The rows above the last long jump between one error and the next smaller."""
    most, tail = _most(len(errors)), min(TAIL_ROWS, len(errors) // 3)
    order = np.argsort(-errors, kind="stable")[: most + tail + 1]
    logs = np.log(np.maximum(errors[order], np.finfo(float).tiny))
    # A heavy tail makes long jumps by itself. This is Hill's estimate of its weight below each.
    weights = np.convolve(logs[1:-1], np.ones(tail) / tail, "valid") - logs[1 + tail :]
    jumps = logs[:most] - logs[1 : most + 1]
    is_long = jumps > np.clip(LEAST_JUMP * weights, np.log(LEAST_JUMP), np.log(enough))
    ends = np.flatnonzero(is_long & (errors[order[:most]] > LEAST_ERROR))
    return order[: ends[-1] + 1 if len(ends) else 0]


def _most(rows: int) -> int:
    return 2 + rows // ROWS_PER_SUSPECT
