"""The fitted equations, as text that a reader can compute from."""

import itertools
import json
import re
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

from distopt.arrays import Floats
from distopt.evaluation.table_model import TableModel
from distopt.models.base.equation import Equation
from distopt.models.family import encoding_choices
from distopt.results.analysis.insights import fit_to_sample
from distopt.results.analysis.privacy import private_features, public_names
from distopt.results.analysis.sampling import sample
from distopt.results.run import Run
from distopt.spaces.space import Params
from distopt.tables import Encoding, Preprocessor

FAMILIES = {"regression": ("poly", "ard", "linear")}
CHECKED_ROWS = 300
TOLERANCE = 1e-4
"""The most that rounding may move a prediction, as a share of the predictions' spread."""
DIGITS = range(5, 16)


@dataclass(frozen=True)
class PlainTrial:
    """The best trial without splines or generated columns, which have no short form."""

    params: Params
    loss: float
    rows: int


@dataclass(frozen=True)
class Formula:
    lines: list[str]
    """A term on each."""
    meanings: dict[str, str]
    """Of the symbols that are not simply a column's name."""
    fills: dict[str, float]
    """What a missing number counts as."""
    clips: dict[str, tuple[float, float]]
    """The limits at which a number is clipped."""
    floor: float
    ceiling: float
    plain_trial: PlainTrial | None = None


def formulas(run: Run) -> dict[str, Formula | None]:
    """For each family that can have one; None where this run's model does not."""
    families = FAMILIES.get(run.task.name, ())
    return {family: _formula(run, family) for family in run.models if family in families}


def _formula(run: Run, family: str) -> Formula | None:
    model = run.models[family]
    if not hasattr(model.estimators_[family], "equation"):
        return None
    if not model.preprocessor_.generated and (formula := _written_out(run, family, model)):
        return formula
    trials = run.trials[(run.trials["model"] == family) & (run.trials["status"] == "ok")]
    for text, loss in trials.sort_values("loss", kind="stable")[["params", "loss"]].to_numpy():
        params = json.loads(text)
        if not params.get("n_knots") and Encoding(**encoding_choices(params)) == Encoding():
            estimator = run.family(family).candidate(params, model.estimators[family].random_state)
            plain = clone(model).set_params(
                estimators={family: estimator}, encodings={family: Encoding()}
            )
            plain, rows = fit_to_sample(plain, run.table, run.fitted_rows(family))
            formula = _written_out(run, family, plain)
            return formula and replace(formula, plain_trial=PlainTrial(params, loss, rows))
    return None


def _written_out(run: Run, family: str, model: TableModel) -> Formula | None:
    prepare, table = model.preprocessor_, run.table
    write = model.estimators_[family].equation
    meanings = _meanings(prepare, public_names(run, prepare))
    symbols = _symbols(prepare.names, meanings, table.schema.target)
    equation = write(symbols, prepare.centres, prepare.scales)
    if equation is None:
        return None
    standard = prepare.transform(table.X[sample(len(table.y), CHECKED_ROWS)])
    digits = _digits_needed(equation, symbols, standard * prepare.scales + prepare.centres)
    if digits is None:
        # Multiplied out, high powers of a column that lies far from zero cancel beyond repair.
        for at in range(len(prepare.sources)):
            centre, scale = float(prepare.centres[at]), float(prepare.scales[at])
            meanings[at] = f"(({meanings[at]}) {_signed(-centre, 17)}) / {scale!r}"
        symbols = _symbols(prepare.names, meanings, table.schema.target)
        equation = write(symbols, np.zeros(len(symbols)), np.ones(len(symbols)))
        digits = _digits_needed(equation, symbols, standard) or DIGITS[-1]

    schema = table.schema
    outcome = schema.target + f" / {schema.exposure}" * bool(schema.exposure)
    outcome = f"ln({outcome})" if equation.of_log or run.task.fits_logs else outcome
    lines = [f"{outcome} = {equation.intercept:.{digits}g}"]
    lines += [f"  {_signed(value, digits)} * {term}" for term, value in equation.terms.items()]
    used = {symbol for term in equation.terms for symbol, _ in _factors(term)}
    explained = {s: m for s, m in zip(symbols, meanings, strict=True) if s in used and s != m}
    private = private_features(run)
    numbers = {
        prepare.names[at]: at
        for at, source in enumerate(prepare.sources)
        if symbols[at] in used and schema.features[source].name not in private
    }
    fills = {
        name: float(prepare.centres[at])
        for name, at in numbers.items()
        if np.isnan(table.X[:, prepare.sources[at]]).any()
    }
    clips = {
        name: (float(prepare.lows[at]), float(prepare.highs[at]))
        for name, at in numbers.items()
        if np.isfinite(prepare.lows[at])
    }
    floor, ceiling = model.parts_[family].limits
    ceiling = ceiling if equation.ceiling is None else min(ceiling, equation.ceiling)
    return Formula(lines, explained, fills, clips, float(floor), float(ceiling))


def _meanings(prepare: Preprocessor, names: list[str]) -> list[str]:
    """Each of the model's inputs, in terms of the user's columns."""
    features, meanings = prepare.schema.features, list(names)
    for at, (source, period) in enumerate(zip(prepare.sources, prepare.periods, strict=True)):
        if features[source].kind == "date":
            days = f"days from 1970-01-01 to {features[source].name}"
            wave = "cos" if prepare.phases[at] else "sin"
            meanings[at] = f"{wave}(2π * ({days}) / {period:.10g})" if period else days
    for source, slots in prepare.category_slots().items():
        name = features[source].name
        for at in np.unique(slots[slots >= 0]):
            level = names[at].removeprefix(f"{name}=")
            level = {"(other)": "a rare or new level", "(missing)": "missing"}.get(level, level)
            meanings[at] = f"1 if {name} is {level}, else 0"
    for at, source in enumerate(prepare.gaps, start=len(names) - len(prepare.gaps)):
        meanings[at] = f"1 if {features[source].name} is missing, else 0"
    return meanings


def _symbols(names: list[str], meanings: list[str], target: str) -> list[str]:
    """A column's own name if it cannot be misread as arithmetic; otherwise x1, x2 and so on."""
    taken = {*names, target}
    spare = (symbol for n in itertools.count(1) if (symbol := f"x{n}") not in taken)
    return [
        name if name == meaning and name.isidentifier() else next(spare)
        for name, meaning in zip(names, meanings, strict=True)
    ]


def _digits_needed(equation: Equation, symbols: list[str], rows: Floats) -> int | None:
    """The fewest significant digits that keep the equation's values on these rows."""
    columns = dict(zip(symbols, rows.T, strict=True))
    coefficients = np.array([equation.intercept, *equation.terms.values()])
    with np.errstate(all="ignore"):
        products = [
            np.prod([columns[symbol] ** power for symbol, power in _factors(term)], axis=0)
            for term in equation.terms
        ]
        terms = np.array([np.ones(len(rows)), *products])
        exact = coefficients @ terms
        allowed = TOLERANCE * (exact.std() if equation.terms else abs(equation.intercept))
        noise = np.finfo(float).eps * (np.abs(coefficients) @ np.abs(terms))
        for digits in DIGITS:
            rounded = np.array([float(f"{value:.{digits}g}") for value in coefficients])
            if (np.abs((rounded - coefficients) @ terms) + 10 * noise).max() <= allowed:
                return digits
    return None


def _factors(term: str) -> list[tuple[str, int]]:
    return [(name, int(power or 1)) for name, power in re.findall(r"([^ *^]+)(?:\^(\d+))?", term)]


def _signed(value: float, digits: int) -> str:
    return f"{'-' if value < 0 else '+'} {abs(value):.{digits}g}"
