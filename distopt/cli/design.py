"""The options and the output that `optimize` and `suggest` share."""

import argparse
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from distopt.cli.options import add_trust_option, chosen
from distopt.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from distopt.results.designs import Designs
    from distopt.tables.read.table import Table


def add_arguments(parser: argparse.ArgumentParser, counted: str) -> None:
    parser.add_argument("run", metavar="RUN", help="a run folder, of one target or of several")
    goals = parser.add_argument_group("goals (repeat them for several)")
    for name, text in (("maximize", "highest"), ("minimize", "lowest")):
        goals.add_argument(
            f"--{name}",
            metavar="TARGET",
            action="append",
            help=f"the {text} value of a target or an input, or probability of TARGET=CLASS",
        )
    goals.add_argument("--reach", metavar="TARGET=VALUE", action="append", help="a wanted value")
    bounds = parser.add_argument_group("bounds (repeat them for several)")
    bounds.add_argument(
        "--fix",
        metavar="COL=VALUE",
        action="append",
        help="hold an input, or name one of the groups",
    )
    bounds.add_argument(
        "--range",
        metavar="COL=LOW:HIGH",
        action="append",
        help="bound an input or a target, at one end or both; for a category, COL=A,B",
    )
    bounds.add_argument(
        "--extrapolate",
        action="store_true",
        help="go anywhere within the ranges, however unlike the rows that is",
    )
    parser.add_argument("--count", type=int, metavar="N", help=counted)
    parser.add_argument(
        "--out", metavar="FILE", help="a .csv, .tsv, .xlsx or .parquet; default: standard output"
    )
    parser.add_argument("--interval", type=float, metavar="LEVEL", help="default: 0.9")
    parser.add_argument(
        "--model", metavar="NAME", help="a family from the leaderboard; default: the winner"
    )
    parser.add_argument("--seed", dest="random_state", type=int, metavar="N", help="default: 0")
    add_trust_option(parser)


def opened(arguments: argparse.Namespace) -> "Designs":
    from distopt.api.load import load
    from distopt.results.designs import Designs
    from distopt.tables import check_writable

    check_writable(arguments.out or "")
    runs = load(arguments.run, trust=arguments.trust)
    if not isinstance(runs, Designs):
        raise InputError(f"{arguments.run} is the journal of minimize or SearchCV, with no model")
    for name, cause in getattr(runs, "failures", {}).items():
        print(f"{name} is left out, since its run failed: {cause}", file=sys.stderr)
    return runs


def options(arguments: argparse.Namespace, *leaving_out: str) -> dict[str, Any]:
    return chosen(arguments, "run", "out", "trust", *leaving_out)


def deliver(
    sheet: "pd.DataFrame", out: str | None, runs: "Designs", is_own: Callable[["Table"], bool]
) -> None:
    """A pipe gets CSV. `out` replaces only a table that `is_own`."""
    from distopt.storage import write_output
    from distopt.tables import table_bytes
    from distopt.tables.earlier import earlier_table

    def is_earlier_output(content: bytes) -> bool:
        earlier = earlier_table(out or "", content, list(sheet))
        return earlier is not None and is_own(earlier)

    if out:
        each = runs.runs_by_target().values()
        stored = [f"{run.location}/{name}" for run in each for name in run.files]
        content = table_bytes(sheet, out)
        write_output(out, content, inputs=stored, is_earlier_output=is_earlier_output)
    if sys.stdout.isatty() or (out and Path(out).suffix):
        _show(sheet)
    elif not out:
        sys.stdout.buffer.write(table_bytes(sheet, ""))
    sys.stdout.flush()
    for note in sheet.attrs["notes"]:
        print(note, file=sys.stderr)


def _show(sheet: "pd.DataFrame") -> None:
    """A column for each setting, in as many blocks as the terminal needs."""
    import pandas as pd

    from distopt.design.sheets import shown

    cells = shown(sheet).set_axis(sheet.index + 1).T
    with pd.option_context("display.max_colwidth", None, "display.unicode.east_asian_width", True):
        print(cells.to_string(line_width=shutil.get_terminal_size((200, 24)).columns))
