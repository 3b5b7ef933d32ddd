"""How much longer a whole run of one family takes on ten times the rows."""

from pathlib import Path

from benchmarks.pages import markdown_table
from benchmarks.scale.tables import orders
from benchmarks.speed.process import timed
from benchmarks.speed.tables import as_file
from distopt.models.catalogue import BY_TASK

CASES = [f"{family}, {task}" for task, families in BY_TASK.items() for family in families]
ROWS, ROWS_OF_SVR = 50_000, 600


def measure(case: str, out: Path) -> dict:
    family, task = case.split(", ")
    fewer = ROWS_OF_SVR if family == "svr" else ROWS
    options = ["--models", family, "--trials", 1, "--jobs", 1, "--no-report", "--overwrite"]

    def cpu_seconds(rows: int) -> float:
        path = as_file(f"orders-{task}-{rows}", lambda: orders(rows, task == "classification"))
        return timed("tune", path, *options, "--out", out / str(rows)).cpu_seconds

    return {"rows": fewer, "seconds": [cpu_seconds(fewer), cpu_seconds(10 * fewer)]}


def render(results: dict[str, dict]) -> str:
    rows = []
    for case, each in results.items():
        short, long = each["seconds"]
        rows.append([case, f"{each['rows']:,}", *(f"{x:.1f}" for x in (short, long, long / short))])
    return markdown_table(["Family", "Rows", "Seconds", "On ten times the rows", "Ratio"], rows)
