"""Find the settings that a run's model expects to be best."""

import argparse
import sys

from distopt.cli import settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    settings.add_arguments(parser, "distinct settings; default: 5, or 10 of a Pareto front")


def run(arguments: argparse.Namespace) -> int:
    from distopt.design.sheets import NEAREST_ROW
    from distopt.evaluation.table_model import CAUTION

    runs = settings.opened(arguments)
    sheet = runs.optimize(**settings.options(arguments))
    settings.deliver(
        sheet,
        arguments.out,
        runs,
        lambda old: old.names[-1] == CAUTION and NEAREST_ROW in old.names,
    )
    if len(sheet.attrs["goals"]) > 1:
        from distopt.results import written
        from distopt.results.figures.trade_offs import trade_offs
        from distopt.storage import Folder

        figure, folder = trade_offs(runs, sheet), Folder(arguments.run)
        files = {f"pareto.{kind}": figure.to_bytes(kind) for kind in ("png", "svg")}
        with folder.claimed():
            written.replace(folder, files)
        print(f"Drew the front in {', '.join(map(folder.locate, files))}", file=sys.stderr)
    return 0
