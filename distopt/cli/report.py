"""Draw the report and figures of a run, a batch or a search's journal."""

import argparse

from distopt.cli.options import add_trust_option, chosen, names


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "run",
        metavar="RUN",
        help="a run folder, a batch's folder, or the journal of minimize or SearchCV",
    )
    add_trust_option(parser)
    add_figure_options(parser)
    inputs = parser.add_argument_group("figures of a table's inputs")
    inputs.add_argument("--surface", **names("X,Y"), help="the response surfaces' two inputs")
    inputs.add_argument(
        "--curves", **names("X,BY"), help="draw curves along X over the rows, one for each BY"
    )
    inputs.add_argument("--at", **names("VALUES"), help="the values of BY that get a curve")
    inputs.add_argument(
        "--fix",
        action="append",
        metavar="COL=VALUE",
        help="hold an input, or name a group, in the surfaces and curves; repeat it",
    )
    inputs.add_argument("--model", metavar="NAME", help="from the leaderboard; default: the winner")
    inputs.add_argument("--class", dest="label", metavar="LABEL", help="whose probability to draw")


def add_figure_options(parser: argparse.ArgumentParser) -> None:
    looks = parser.add_argument_group("all figures")
    looks.add_argument(
        "--label",
        dest="labels",
        action="append",
        metavar="NAME=TEXT",
        help='what to call a column, model or optimizer, as in "t=Temperature (K)"; repeat it',
    )
    looks.add_argument("--dpi", type=int, metavar="N", help="of bitmaps; default: 200")
    looks.add_argument(
        "--format",
        dest="formats",
        **names("KINDS"),
        help="of png, svg, pdf, tiff, jpg; default: png,svg",
    )


def run(arguments: argparse.Namespace) -> int:
    from distopt.results.report import ReportOptions, write_report

    options = ReportOptions.of(chosen(arguments, "run", "trust"))
    print(f"Wrote {write_report(arguments.run, arguments.trust, options)}")
    return 0
