"""Measures the trials needed on published benchmarks, and rewrites docs/algorithms.md."""

import argparse
from pathlib import Path

from benchmarks.pages import RESULTS, rewrite
from benchmarks.trials import cost, placement, summary
from benchmarks.trials.contests import CONTESTS

PAGE = Path(__file__).parents[2] / "docs" / "algorithms.md"
OTHERS = {"cost": cost.table, "placement": placement.table}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.trials", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds grids/ and yahpo/")
    parser.add_argument("--only", nargs="+", choices=[*CONTESTS, *OTHERS])
    options = parser.parse_args()
    for name in options.only or [*CONTESTS, *OTHERS]:
        text = _contest_table(name, options.data) if name in CONTESTS else OTHERS[name]()
        print(text, flush=True)
        rewrite(PAGE, name, text)


def _contest_table(name: str, data: Path) -> str:
    """Also writes the results by problem."""
    contest = CONTESTS[name](data)
    scores = {entrant: contest.scores(entrant) for entrant in contest.entrants}
    by_problem = summary.by_problem(contest, scores)
    by_problem.to_csv(RESULTS / f"trials-{name}.csv", index=False, float_format="%.4g")
    if name == "grids":
        summary.chart(contest, scores).savefig(PAGE.parent / "images" / "trials.png", dpi=110)
    return summary.table(contest, scores)


if __name__ == "__main__":
    main()
