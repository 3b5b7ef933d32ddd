"""The settings that a search may try, as points of the unit box."""

import numpy as np

from distopt.arrays import Floats, random_rows
from distopt.design.fitted import Fitted
from distopt.design.request import Request
from distopt.design.space.formulas import InputFormula, find_formulas
from distopt.design.space.inputs import CategoryInput, NumericInput
from distopt.design.space.nearness import Distances, Nearness
from distopt.errors import InputError
from distopt.wording import quoted

MOST_ROWS = 1_500
OPEN = (-np.inf, np.inf)


class Region:
    """Within the ranges and, unless `reach` is None, near the rows and true to their formulas."""

    def __init__(self, fitted: Fitted, request: Request, reach: float | None) -> None:
        every_row = np.vstack(list(fitted.rows.values()))
        self.rows = rows = every_row[random_rows(len(every_row), MOST_ROWS)]
        self.held: dict[int, float] = {}
        """The inputs that nobody can choose: times at their latest, an exposure at its median."""
        self.inputs = [self._input(fitted, request, at) for at in range(len(fitted.columns))]

        numeric = {at: e for at, e in enumerate(self.inputs) if isinstance(e, NumericInput)}
        logs, whole, positive = np.zeros((3, len(self.inputs)), bool)
        for at, each in numeric.items():
            logs[at], whole[at] = each.log, each.whole
            positive[at] = np.fmin.reduce(every_row[:, at], initial=each.low) > 0
        chosen = [at for at in range(len(self.inputs)) if at not in self.held]
        numbers = [at for at in chosen if at in numeric]
        free = [at for at in chosen if self.inputs[at].is_free]

        self.formulas: list[InputFormula] = []
        if reach is not None and numbers:
            self.formulas = find_formulas(rows, numbers, free, whole, positive)
        computed = [formula.place for formula in self.formulas]
        self.searched = [at for at in free if at not in computed]
        if not free:
            raise InputError("every input is fixed, so there is nothing to choose; use predict")

        levels = [at for at in chosen if at not in numeric]
        self.distances = Distances(rows, numbers, logs, levels)
        self._nearness = None
        if reach is not None:
            # What is computed is as near as its sources are.
            own = Distances(rows, [at for at in numbers if at not in computed], logs, levels)
            anchors = self.settings(self.points(rows))[0]
            self._nearness = Nearness(own, whole, anchors, reach)

    @property
    def is_far_from_rows(self) -> bool:
        return bool(self._nearness and self._nearness.is_far_from_rows)

    def points(self, settings: Floats) -> Floats:
        """Those of the nearest settings within the bounds."""
        points = np.empty((len(settings), len(self.searched)))
        for coordinate, at in zip(points.T, self.searched, strict=True):
            coordinate[:] = self.inputs[at].coordinates(settings[:, at])
        return np.nan_to_num(points, nan=0.5)

    def settings(self, points: Floats) -> tuple[Floats, Floats]:
        """The settings, and how far each lies outside the region."""
        lowest = [e.low if isinstance(e, NumericInput) else e.codes[0] for e in self.inputs]
        settings, excess = np.tile(np.array(lowest, float), (len(points), 1)), np.zeros(len(points))
        for coordinate, at in zip(points.T, self.searched, strict=True):
            settings[:, at] = self.inputs[at].values(coordinate)
        for formula in self.formulas:
            each, exact = self.inputs[formula.place], formula.at(settings)
            assert isinstance(each, NumericInput)
            outside = np.abs(exact - exact.clip(each.low, each.high)) / (each.high - each.low)
            excess += (outside - 1e-9).clip(0, 1e6)
            settings[:, formula.place] = each.rounded(exact, more_digits=1)
        return settings, excess + (self._nearness.excess(settings) if self._nearness else 0)

    def _input(self, fitted: Fitted, request: Request, at: int) -> NumericInput | CategoryInput:
        column = fitted.columns[at]
        seen = [rows[~np.isnan(rows[:, at]), at] for rows in fitted.rows.values()]
        seen = [values for values in seen if len(values)]
        if not seen:  # an empty column that the user insisted on
            self.held[at] = np.nan
            return NumericInput(np.nan, np.nan)
        if column.kind == "category":
            shared = set.intersection(*(set(np.unique(values).astype(int)) for values in seen))
            if not (codes := request.levels.get(at, sorted(shared))):
                raise InputError(f"the targets share no level of {quoted(column.name)}; use --fix")
            return CategoryInput(tuple(codes))
        first = fitted.targets[0]
        if at not in request.ends:
            if column.kind == "date" or column.name == first.roles.get("time"):
                self.held[at] = np.concatenate(seen).max()
            elif column.name == first.rows.schema.exposure:
                self.held[at] = np.quantile(seen[0], 0.5, method="lower")
        ends = (self.held[at],) * 2 if at in self.held else request.ends.get(at, OPEN)
        return NumericInput.of(column.name, seen, ends)
