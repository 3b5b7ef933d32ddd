"""Plan the next experiments: towards a goal, or without one, to learn the most."""

import argparse
import sys
from typing import TYPE_CHECKING

from distopt.cli import design

if TYPE_CHECKING:
    from distopt.tables.read.table import Table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    design.add_arguments(parser, "experiments; default: 5")


def run(arguments: argparse.Namespace) -> int:
    from distopt.wording import listed

    runs = design.opened(arguments)
    sheet = runs.suggest(**design.options(arguments))
    design.deliver(sheet, arguments.out, runs, _is_unused_sheet)
    empty = [name for name in sheet if sheet[name].isna().all()]
    print(
        f"Fill in {listed(empty)}{f' in {arguments.out}' * bool(arguments.out)}, append the rows "
        "to your table, and tune again with --overwrite. You may leave out the predicted_ columns.",
        file=sys.stderr,
    )
    return 0


def _is_unused_sheet(table: "Table") -> bool:
    """Whether it ends in predictions, and nobody has filled in what they predict."""
    from distopt.tables.columns.suggested import PREDICTED

    targets = [name for name in table.names if PREDICTED + name in table.names]
    cells = (cell for name in targets for cell in table[name].values.to_pylist())
    is_sheet = bool(targets) and table.names[-1].startswith(PREDICTED)
    return is_sheet and all(cell in (None, "") for cell in cells)
