"""Measures whole runs on long, wide and small tables, and writes the tables in docs/scale.md."""

import argparse
import json
from pathlib import Path

import distopt
from benchmarks.pages import RESULTS, rewrite
from benchmarks.scale import growth, long, small, wide
from benchmarks.scale.tables import orders
from benchmarks.speed.process import scratch

PAGE = Path(__file__).parents[2] / "docs/scale.md"
STORED = RESULTS / "scale.json"
SECTIONS = {"long": long, "growth": growth, "wide": wide, "small": small}


def compile_kernels() -> None:
    """Compiling would add time and memory to whichever run came first."""
    for classes in (False, True):
        table = orders(300, classes)
        run = distopt.tune(table, n_trials=2, n_jobs=1)
        for model in run.models.values():
            model.predict(orders(5_000))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}")
    parser.add_argument(
        "--only", nargs="*", help="measure only the cases whose names hold one of these"
    )
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the run folders there")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {', '.join(sorted(unknown))}")

    compile_kernels()
    stored = json.loads(STORED.read_text()) if STORED.exists() else {}
    for name in arguments.sections or SECTIONS:
        section, results = SECTIONS[name], stored.setdefault(name, {})
        for case in section.CASES:
            if arguments.only is None or any(part in case for part in arguments.only):
                with scratch() as folder:
                    results[case] = section.measure(case, (arguments.keep or folder) / name / case)
                STORED.write_text(json.dumps(stored, indent=1) + "\n")
        print(text := section.render({c: results[c] for c in section.CASES if c in results}))
        rewrite(PAGE, name, text)


if __name__ == "__main__":
    main()
