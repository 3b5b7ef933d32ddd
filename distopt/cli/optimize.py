"""Find the settings that a run's model expects to be best."""

import argparse
import sys
from typing import TYPE_CHECKING

from distopt.cli import design
from distopt.cli.report import add_figure_options

if TYPE_CHECKING:
    import pandas as pd

    from distopt.results.designs import Designs
    from distopt.tables.read.table import Table

LOOKS = ("labels", "dpi", "formats")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    design.add_arguments(parser, "distinct settings; default: 5, or 10 of a Pareto front")
    add_figure_options(parser)


def run(arguments: argparse.Namespace) -> int:
    runs = design.opened(arguments)
    sheet = runs.optimize(**design.options(arguments, *LOOKS))
    # Drawn first, so that a wrong label stops the command before it has written anything.
    files = _drawn(runs, sheet, arguments) if len(sheet.attrs["goals"]) > 1 else {}
    design.deliver(sheet, arguments.out, runs, _is_own)
    if files:
        _save(files, arguments.run)
    return 0


def _is_own(table: "Table") -> bool:
    from distopt.design.sheets import NEAREST_ROW
    from distopt.evaluation.table_model import CAUTION

    return table.names[-1] == CAUTION and NEAREST_ROW in table.names


def _drawn(
    runs: "Designs", front: "pd.DataFrame", arguments: argparse.Namespace
) -> dict[str, bytes]:
    from distopt.results.figures import trade_offs
    from distopt.results.report import ReportOptions

    looks = ReportOptions.of({name: getattr(arguments, name) for name in LOOKS}).among(list(front))
    figure = trade_offs(runs, front, labels=looks.labels)
    return {f"pareto.{kind}": figure.to_bytes(kind, looks.dpi) for kind in looks.formats}


def _save(files: dict[str, bytes], location: str) -> None:
    from distopt.results import written
    from distopt.storage import Folder

    folder = Folder(location)
    written.replace(folder, files, outdates=lambda name: name.startswith("pareto."))
    print(f"Drew the front in {', '.join(map(folder.locate, files))}", file=sys.stderr)
