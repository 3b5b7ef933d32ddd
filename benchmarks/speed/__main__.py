"""Measures distopt beside its peers, and writes the tables in docs/benchmarks.md."""

import argparse
import importlib
import json
import os
from pathlib import Path

ROOT = Path(__file__).parents[2]
SECTIONS = [
    *("matrix", "real_peers", "placement", "interfaces"),
    *("warm", "overhead", "batches", "utilisation"),
]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    known = ", ".join(SECTIONS)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"of {known}")
    parser.add_argument(
        "--only", nargs="*", help="measure only the cases whose names hold one of these"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {', '.join(sorted(unknown))}")
    # Two threads in each of two processes would slow the peers down.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

    from benchmarks.pages import rewrite

    path = ROOT / "benchmarks/results/speed.json"
    for name in arguments.sections or SECTIONS:
        section = importlib.import_module(f"benchmarks.speed.{name}")
        cases = section.CASES
        stored = json.loads(path.read_text()) if path.exists() else {}
        results = stored.setdefault(name, {})
        for case in cases:
            if arguments.only is None or any(part in case for part in arguments.only):
                results[case] = section.measure(case)
                path.write_text(json.dumps(stored, indent=1) + "\n")
        if results := {case: results[case] for case in cases if case in results}:
            print(text := section.render(results), flush=True)
            rewrite(ROOT / "docs/benchmarks.md", name, text)


if __name__ == "__main__":
    main()
