"""How far a setting is from the measured rows."""

import numpy as np
import pandas as pd

from distopt.arrays import Bools, Floats, Ints

MISMATCH = 2.0
"""The distance between two levels, which is that between the 0 and the 1 of a balanced column."""
USUAL_GAP = 0.95
"""The share of rows that have a neighbour within the radius."""
LEAST_RADIUS = 0.25
FARTHEST = 1e6  # so that squares keep the digits that tell rows apart
NARROW = 0.3
"""A direction is narrow if its variance is below this share of the least that chance gives."""
ODD_ROWS = 0.025


class Distances:
    """Between settings, with numbers in standard deviations of the rows. A blank is the median."""

    def __init__(self, rows: Floats, numbers: list[int], logs: Bools, levels: list[int]) -> None:
        self.numbers, self.levels, self._logs = numbers, levels, logs[numbers]
        scaled = pd.DataFrame(self._scaled(rows))
        self._centre = scaled.median().to_numpy()
        self._spread = scaled.std(ddof=0).replace(0, 1).to_numpy()
        self.rows = rows

    def standard(self, settings: Floats) -> Floats:
        standard = np.nan_to_num((self._scaled(settings) - self._centre) / self._spread)
        return standard.clip(-FARTHEST, FARTHEST)

    def squares(self, settings: Floats, rows: Floats, within_ranges: bool = False) -> Floats:
        ours, theirs = self.standard(settings), self.standard(rows)
        if within_ranges:
            ours = ours.clip(theirs.min(axis=0), theirs.max(axis=0))
        squares = ours @ (-2 * theirs.T)
        squares += np.square(ours).sum(axis=1)[:, None]
        squares += np.square(theirs).sum(axis=1)
        for place in self.levels:
            squares += MISMATCH**2 * (settings[:, place, None] != rows[:, place])
        return squares.clip(0, out=squares)

    def nearest(self, settings: Floats, rows: Floats) -> Ints:
        return np.array([self.squares(setting[None], rows).argmin() for setting in settings], int)

    def _scaled(self, settings: Floats) -> Floats:
        values = settings[:, self.numbers]
        return np.log(values, out=values, where=self._logs)


class Nearness:
    """A setting is near if a row is, and if it keeps to what the inputs do together."""

    def __init__(self, distances: Distances, whole: Bools, anchors: Floats, reach: float) -> None:
        """`anchors` are the rows, moved within the user's bounds. `reach` scales the radius."""
        self._distances = distances
        used = distances.rows[:, distances.numbers + distances.levels]
        self._rows = rows = distances.rows[~pd.DataFrame(used).duplicated().to_numpy()]
        standard = distances.standard(rows)

        gaps = distances.squares(rows, rows)
        np.fill_diagonal(gaps, np.inf)
        usual = np.quantile(gaps.min(axis=1), USUAL_GAP) if len(rows) > 1 else 0.0
        # Between the levels of a grid is no extrapolation, however dense its other axes are.
        for place, column in zip(distances.numbers, standard.T, strict=True):
            steps, values = np.diff(np.unique(column)), rows[:, place]
            if len(steps) and not (whole[place] and np.nanmax(values) - np.nanmin(values) < 2):
                usual += (np.median(steps) / 2) ** 2
        imposed = self._squares(anchors).min()
        allowed = reach**2 * max(usual, LEAST_RADIUS**2)
        self._radius = np.sqrt(allowed + imposed)
        self.is_far_from_rows = bool(imposed > allowed)
        """Whether the user's bounds leave no setting near a row."""

        count, columns = standard.shape
        centred = standard - standard.mean(axis=0)
        variances, directions = np.linalg.eigh(centred.T @ centred / count)
        by_chance = max(1 - np.sqrt(columns / count), 0) ** 2  # Marchenko and Pastur's edge
        self._narrow = directions[:, (variances < NARROW * by_chance) & (by_chance > 0)]
        along = standard @ self._narrow
        # A search presses against these ends, so the oddest rows set them only if they must.
        self._ends = np.quantile(along, [ODD_ROWS, 1 - ODD_ROWS], axis=0)
        if self._aside(anchors).min() > 0:
            self._ends = np.quantile(along, [0, 1], axis=0)

    def excess(self, settings: Floats) -> Floats:
        """Zero if near. A range that the user has widened does not count against a setting."""
        return self._aside(settings) + (np.sqrt(self._squares(settings)) - self._radius).clip(0)

    def _aside(self, settings: Floats) -> Floats:
        along = self._distances.standard(settings) @ self._narrow
        return (np.abs(along - along.clip(*self._ends)) - 1e-6).clip(0).sum(axis=1)

    def _squares(self, settings: Floats) -> Floats:
        return self._distances.squares(settings, self._rows, within_ranges=True).min(axis=1)
