"""How each family was searched, as its trials show it."""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

import pandas as pd

from distopt.results.analysis import searches
from distopt.results.report import format_1
from distopt.results.run import Run
from distopt.spaces.space import Params


@dataclass(frozen=True)
class FamilySearch:
    description: str
    params: Params
    """The chosen ones."""
    chosen_from: str
    """The origin of the trial that had them."""
    ranges: dict[str, str]
    presets: list[Params] | None
    """Those that were tried; None if the run did not record them."""
    origins: Counter[str]
    statuses: Counter[str]
    first_cause: str
    exhaustive: bool
    optimizers: list[str]
    """Those that had a say in which candidates were tried."""

    @property
    def trials(self) -> int:
        return self.statuses.total()


def family_searches(run: Run, summary: dict[str, Any]) -> dict[str, FamilySearch]:
    return {
        family: _family_search(run, summary, family, trials)
        for family, trials in searches.by_family(run).items()
    }


def _family_search(
    run: Run, summary: dict[str, Any], family: str, trials: pd.DataFrame
) -> FamilySearch:
    search, origins = summary["searches"][family], format_1.origins(run, trials)
    chosen = next(row["params"] for row in summary["leaderboard"] if row["model"] == family)
    params = trials["params"].map(json.loads)
    exhaustive = bool(search["size"]) and trials["trial"].max() + 1 >= search["size"]
    # Random search makes no moves: drawing is all that it does.
    acted = (origins == "move") | ((trials["optimizer"] == "random") & (origins == "sampled"))
    presets = trials.loc[origins == "start", "params"].drop_duplicates().map(json.loads)
    return FamilySearch(
        description=run.family(family).description,
        params=chosen,
        chosen_from=next(
            iter(origins[params == run.members[family].get("searched", chosen)]), "unknown"
        ),
        ranges=search["space"],
        presets=None if search["starts"] is None else presets.tolist(),
        origins=Counter(origins),
        statuses=Counter(trials["status"]),
        first_cause=next(iter(trials.loc[trials["status"] == "failed", "cause"]), ""),
        exhaustive=exhaustive,
        optimizers=[] if exhaustive else trials.loc[acted, "optimizer"].unique().tolist(),
    )
