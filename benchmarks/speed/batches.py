"""Many small tables in one `distopt batch`."""

from benchmarks.pages import markdown_table
from benchmarks.speed.process import only, scratch, timed
from benchmarks.speed.tables import FAST_FAMILIES, friedman

TRIALS = 16
CASES = ["50 tables, 2 actors", "500 tables, 2 actors"]


def measure(case: str) -> dict:
    tables, _, actors, _ = case.split()
    with scratch() as folder:
        (folder / "data").mkdir()
        for seed in range(int(tables)):
            table = friedman(40 + seed % 10, 5, seed).drop(columns=["x2", "x4"])
            table.to_csv(folder / f"data/{seed}.csv", index=False)
        options = [*only(FAST_FAMILIES, TRIALS), "--jobs", actors, "--out", folder / "out"]
        return timed("batch", folder / "data", *options)._asdict()


def render(results: dict[str, dict]) -> str:
    rows = [
        [case, f"{each['seconds']:.1f}", f"{each['driver_mb']:.0f}"]
        for case, each in results.items()
    ]
    return markdown_table(["Batch", "Whole process, s", "Driver's peak memory, MB"], rows)
