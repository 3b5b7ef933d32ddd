"""`python -m benchmarks.automl DATA`: runs distopt, and any peer that has no stored result."""

import argparse
import compileall
import sys
from pathlib import Path

from benchmarks.automl import contest, summary
from benchmarks.automl.entrant import OURS, PEERS
from benchmarks.automl.tables import TABLES
from benchmarks.pages import rewrite

PAGE = Path(__file__).parents[2] / "docs" / "accuracy.md"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.automl", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of tables that tables.py names")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--run", nargs="*", choices=[*OURS, *PEERS], default=list(OURS))
    parser.add_argument("--peer-python", type=Path, help="of an environment that has the peers")
    options = parser.parse_args()
    # pip has compiled the peers' modules, but not those of a checkout.
    compileall.compile_dir(PAGE.parents[1] / "distopt", quiet=1)
    for table in options.tables:
        missing = [peer for peer in PEERS if peer not in contest.stored().get(table, {})]
        for name in dict.fromkeys([*missing, *options.run]):
            python = Path(sys.executable) if name in OURS else options.peer_python
            if python is None:
                parser.error(f"running {name} on {table} needs --peer-python")
            print(table, name, contest.run(name, table, options.data, python), file=sys.stderr)
    results = contest.stored()
    for name, text in {
        "totals": summary.totals(results),
        "tables": summary.tables(results),
    }.items():
        print(text)
        rewrite(PAGE, name, text)


if __name__ == "__main__":
    main()
