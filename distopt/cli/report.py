"""Draw a run's report and figures again."""

import argparse

from distopt.cli.options import add_trust_option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run folder, or a batch's folder")
    add_trust_option(parser)


def run(arguments: argparse.Namespace) -> int:
    from distopt.results.report import write_report

    print(f"Wrote {write_report(arguments.run, arguments.trust)}")
    return 0
