"""What a user wants of their function's results, and how those become the engine's losses."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, Self, TypeAlias

from distopt.engine.search.trial import Outcome
from distopt.errors import InputError
from distopt.fold_output import BROKEN, EXCESS, OTHER_LOSSES, OUTPUTS, Scores

Direction: TypeAlias = Literal["min", "max"]
Bounds: TypeAlias = tuple[float | None, float | None]

VALUE = "value"
"""The name of a result that is a plain number."""
SIGNS = {"min": 1.0, "max": -1.0}


@dataclass(frozen=True)
class Goals:
    objectives: dict[str, Direction]
    constraints: dict[str, Bounds]

    @classmethod
    def of(
        cls,
        direction: str = "min",
        objectives: Mapping[str, str] | None = None,
        constraints: Mapping[str, Any] | None = None,
    ) -> Self:
        if objectives is not None and direction != "min":
            raise InputError("give either direction or objectives, which has a direction for each")
        wanted = _named("objectives", {VALUE: direction} if objectives is None else objectives)
        if not wanted:
            raise InputError('objectives needs at least one, such as {"accuracy": "max"}')
        for name, each in wanted.items():
            if each not in list(SIGNS):
                where = "direction" if objectives is None else f"the direction of {name!r}"
                raise InputError(f'{where} must be "min" or "max", got {each!r}')
        limits = _named("constraints", constraints or {})
        return cls(wanted, {name: _bounds(name, each) for name, each in limits.items()})

    @property
    def first(self) -> tuple[str, Direction]:
        return next(iter(self.objectives.items()))

    def value_of(self, loss: float) -> float:
        """A loss with the sign that the user gave the first objective."""
        return SIGNS[self.first[1]] * loss

    def settings(self) -> dict[str, Any]:
        """Those that are not at their defaults. Objectives are listed, as their order counts."""
        own = self.objectives != {VALUE: "min"}
        given = {"objectives": own and [*self.objectives.items()], "constraints": self.constraints}
        return {name: value for name, value in given.items() if value}

    def step_scores(self, result: Any) -> Scores:
        """Of an unfinished trial, which needs to give only the first objective."""
        first, direction = self.first
        if isinstance(result, tuple | list):
            raise InputError(f"give several results as a dict, not by position: got {result!r}")
        if not isinstance(result, Mapping):
            return {"loss": SIGNS[direction] * _number("the result", result)}
        return {"loss": SIGNS[direction] * _entry(result, first), OUTPUTS: result}

    def scores(self, result: Any) -> Scores:
        scores = self.step_scores(result)
        if math.isnan(scores["loss"]):  # That marks a failure, which needs to give nothing else.
            return scores
        outputs = scores.get(OUTPUTS) or {self.first[0]: result}
        losses = [SIGNS[each] * _entry(outputs, name) for name, each in self.objectives.items()]
        if len(losses) > 1:
            scores[OTHER_LOSSES] = losses[1:]
        if self.constraints:
            scores |= self._against_constraints(outputs)
        return scores

    def _against_constraints(self, outputs: Mapping[str, Any]) -> Scores:
        excesses, broken = [], []
        for name, bounds in self.constraints.items():
            excesses.append(_excess(name, value := _entry(outputs, name), bounds))
            if excesses[-1] > 0:
                broken.append(f"{name} was {value:g}, outside {bounds}")
        return {EXCESS: max(excesses)} | ({BROKEN: "; ".join(broken)} if broken else {})

    def outputs(self, outcome: Outcome) -> dict[str, Any]:
        """What the function gave; of a dropped trial, at its last step."""
        if not outcome.folds:
            return {}
        loss = sum(scores["loss"] for scores in outcome.folds) / len(outcome.folds)
        return outcome.folds[0].get(OUTPUTS) or {self.first[0]: self.value_of(loss)}


def stored(scores: Scores) -> Scores:
    """With the outputs as a journal gives them back, so that a resumed search shows the same."""
    if OUTPUTS not in scores:
        return scores
    return scores | {OUTPUTS: {str(name): _as_json(v) for name, v in scores[OUTPUTS].items()}}


def _as_json(value: Any) -> Any:
    def written_out(item: Any) -> Any:
        return item.tolist() if hasattr(item, "tolist") else str(item)

    try:
        return json.loads(json.dumps(value, default=written_out))
    except (TypeError, ValueError):  # It has keys that JSON cannot hold, or refers to itself.
        return str(value)


def _named(argument: str, given: object) -> dict[str, Any]:
    if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
        raise InputError(f"{argument} must be a dict from the names of results, got {given!r}")
    return dict(given)


def _bounds(name: str, given: Any) -> Bounds:
    pair = isinstance(given, tuple | list) and len(given) == 2
    if pair and all(end is None or isinstance(end, Real) for end in given):
        low = -math.inf if given[0] is None else float(given[0])
        high = math.inf if given[1] is None else float(given[1])
        if low <= high and (math.isfinite(low) or math.isfinite(high)):
            return low if math.isfinite(low) else None, high if math.isfinite(high) else None
    raise InputError(
        f"the constraint on {name!r} must be (low, high), with None for at most one, got {given!r}"
    )


def _excess(name: str, value: float, bounds: Bounds) -> float:
    """How far outside its bounds the value is, as a share of their size; below zero if inside."""
    if not math.isfinite(value):
        raise InputError(f"{name!r} was {value}")
    ends = [(side, end) for side, end in zip((-1, 1), bounds, strict=True) if end is not None]
    size = max(abs(end) for _, end in ends) or 1.0
    return max(side * (value - end) for side, end in ends) / size


def _entry(outputs: Mapping[str, Any], name: str) -> float:
    if name not in outputs:
        missing = f"the result has no {name!r}, only {list(outputs)}"
        advice = 'Say which to optimise, as in objectives={"loss": "min"}'
        raise InputError(f"{missing}. {advice}" if name == VALUE else missing)
    return _number(repr(name), outputs[name])


def _number(what: str, value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise InputError(f"{what} must be a number, got {value!r}") from None
