"""The memory of a run on 200 rows, and on 199, which are tested by six searches in place of one."""

from pathlib import Path

from benchmarks.pages import markdown_table
from benchmarks.speed.process import timed
from benchmarks.speed.tables import TABLES, as_file

CASES = ["concrete, 200", "concrete, 199", "meats, 200", "credit_data, 200"]


def measure(case: str, out: Path) -> dict:
    name, rows = case.split(", ")
    table = TABLES[name]
    path = as_file(f"{name}-{rows}", lambda: table.make().sample(int(rows), random_state=0))
    runs = {"default": [], "fast": ["--models", ",".join(table.families), "--trials", 200]}
    return {
        run: timed("tune", path, *options, "--out", out / run, "--overwrite")._asdict()
        for run, options in runs.items()
    }


def render(results: dict[str, dict]) -> str:
    rows = [
        [case, *(f"{run['largest_mb']:,.0f}" + " (Ray)" * run["used_ray"] for run in each.values())]
        for case, each in results.items()
    ]
    return markdown_table(
        ["Table, rows", "Default, MB", "200 trials of each fast family, MB"], rows
    )
