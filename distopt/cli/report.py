"""Draw the report and figures of a run, a batch or a search's journal."""

import argparse

from distopt.cli.options import add_trust_option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "run",
        metavar="RUN",
        help="a run folder, a batch's folder, or the journal of minimize or SearchCV",
    )
    add_trust_option(parser)


def run(arguments: argparse.Namespace) -> int:
    from distopt.results.report import write_report

    print(f"Wrote {write_report(arguments.run, arguments.trust)}")
    return 0
