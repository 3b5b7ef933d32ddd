"""Runs the real scheduler and jobs on simulated workers, for the tables in docs/workers.md."""

import argparse
import json
import pickle
from pathlib import Path

import distopt
from benchmarks.pages import RESULTS, rewrite
from benchmarks.speed.process import scratch
from benchmarks.workers import limit, many_tables, one_table, real_ray
from benchmarks.workers.replay import Recorder

ROOT = Path(__file__).parents[2]
RECORDINGS = ROOT / "benchmarks/.cache/recordings.pickle"
SECTIONS = {"table": one_table, "batch": many_tables, "limit": limit, "ray": real_ray}
ON_TABLES = {"table", "batch"}


def warm_up(data: Path) -> None:
    """So that no recording holds an import or the loading of a kernel."""
    with scratch() as out:
        distopt.tune(data / "auto_mpg.csv", out=out, n_jobs=1)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.workers", description=__doc__)
    parser.add_argument("sections", nargs="+", choices=SECTIONS)
    parser.add_argument("--data", type=Path, help="the folder of the tables")
    parser.add_argument("--replay", action="store_true", help="use the last recordings")
    arguments = parser.parse_args()
    needs_tables = bool(ON_TABLES.intersection(arguments.sections))
    if needs_tables and not arguments.data:
        parser.error("table and batch need --data")
    recorder = Recorder(pickle.loads(RECORDINGS.read_bytes()) if arguments.replay else {})
    if needs_tables and not arguments.replay:
        warm_up(arguments.data)

    path = RESULTS / "workers.json"
    for name in arguments.sections:
        results = SECTIONS[name].measure(arguments.data, recorder)
        stored = json.loads(path.read_text()) if path.exists() else {}
        path.write_text(json.dumps(stored | {name: results}, indent=1) + "\n")
        if name in ON_TABLES:
            RECORDINGS.parent.mkdir(exist_ok=True)
            RECORDINGS.write_bytes(pickle.dumps(recorder.recordings))
        print(text := SECTIONS[name].render(results), flush=True)
        rewrite(ROOT / "docs/workers.md", name, text)


if __name__ == "__main__":
    main()
