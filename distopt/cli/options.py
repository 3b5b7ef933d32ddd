"""The options that several commands share. Each `dest` is the name that Python uses."""

import argparse
import csv
from typing import Any


def add_tuning_options(parser: argparse.ArgumentParser) -> None:
    columns = parser.add_argument_group("columns (lists are separated by commas)")
    columns.add_argument(
        "--target", **names("COL"), help="what to predict; default: the last column"
    )
    columns.add_argument(
        "--task",
        choices=["regression", "classification"],
        help="default: classify text, true/false and 0/1",
    )
    columns.add_argument("--features", **names("COLS"), help="use only these inputs")
    columns.add_argument("--drop", **names("COLS"), help="leave these out")
    columns.add_argument(
        "--keep",
        **names("COLS"),
        help="use these as they are: a counter, an identifier, a far value or a copy of the target",
    )
    columns.add_argument(
        "--categories", **names("COLS"), help="take these as text, even if numeric"
    )
    columns.add_argument(
        "--group", metavar="COL", help="keep each group on one side of every split"
    )
    columns.add_argument("--time", metavar="COL", help="always test on later rows")
    columns.add_argument(
        "--time-order",
        action=argparse.BooleanOptionalAction,
        help="the rows are in time order; default: if a date column says so",
    )
    columns.add_argument("--weight", metavar="COL", help="how much each row counts")
    columns.add_argument("--exposure", metavar="COL", help="fit the target per unit of this")
    columns.add_argument("--drop-duplicates", **_switch(True), help="keep one of identical rows")

    search = parser.add_argument_group("search")
    search.add_argument(
        "--effort",
        choices=["quick", "default", "best"],
        help="how far to search; a run goes on when it is repeated with more",
    )
    search.add_argument(
        "--time-budget",
        type=float,
        metavar="SECONDS",
        help="search until this is used up, final fit and report included",
    )
    search.add_argument(
        "--models",
        metavar="NAMES",
        help="of knn, poly, tweedie, ard, linear, logistic, gpr, svr, tree, boosting, mlp; "
        "default: those that suit the table",
    )
    search.add_argument(
        "--ensemble", choices=["bagging", "adaboost", "none"], help="default: each family's own"
    )
    search.add_argument(
        "--no-blend", dest="blend", **_switch(False), help="do not average candidates"
    )
    search.add_argument(
        "--extrapolate", **_switch(True), help="do not hold predictions near the training range"
    )
    search.add_argument(
        "--optimizer",
        metavar="NAMES",
        help="mvo (default), jellyfish, mvo-classic, jellyfish-classic or random; "
        "several are compared",
    )
    search.add_argument(
        "--trials",
        dest="n_trials",
        **_count(),
        help="exactly N for each family, in place of an effort",
    )
    search.add_argument("--seed", dest="random_state", **_count(), help="default: 0")
    search.add_argument("--patience", **_count(), help="end a search after N trials of no gain")
    search.add_argument(
        "--trial-timeout", type=float, metavar="SECONDS", help="fail a trial that takes longer"
    )
    search.add_argument("--search-seeds", **_count(), help="repeat each search with N seeds")
    search.add_argument(
        "--search-rows", **_count(), help="search on N training rows; fit the winners on all"
    )
    search.add_argument("--population", **_count(), help="candidates per generation")
    search.add_argument("--islands", **_count(), help="sub-populations")
    search.add_argument("--lag", **_count(), help="generations by which islands' news may trail")

    testing = parser.add_argument_group("evaluation")
    testing.add_argument(
        "--metric",
        dest="scoring",
        metavar="NAME",
        help="rmse (default), r2, mae, mape, max_error, tweedie_deviance or log_rmse; for classes "
        "log_loss (default), roc_auc, accuracy, balanced_accuracy, f1, average_precision or mcc",
    )
    testing.add_argument("--cv", **_count(), help="folds; default: 5")
    testing.add_argument("--repeats", **_count(), help="shuffle the folds N times")
    testing.add_argument(
        "--test-size", type=float, metavar="SHARE", help="hold this out; default: 0.2"
    )
    testing.add_argument("--test-data", metavar="FILE", help="test on this table instead")
    testing.add_argument(
        "--nested",
        action=argparse.BooleanOptionalAction,
        help="test on outer folds; default: under 200 rows",
    )
    testing.add_argument(
        "--leave-one-out",
        **_switch(True),
        help="test on each row in turn, or on each group, with a whole search for each",
    )
    testing.add_argument(
        "--split-repeats", **_switch(True), help="let identical inputs fall on both sides"
    )
    testing.add_argument(
        "--drop-outliers", **_switch(True), help="do not train on suspect rows; still score them"
    )

    add_reading_options(parser)

    running = parser.add_argument_group("running")
    running.add_argument(
        "--jobs",
        dest="n_jobs",
        type=jobs,
        default="auto",
        metavar="N",
        help="1: this process; N: Ray actors; -1: every CPU; auto (default): Ray when it pays",
    )
    running.add_argument("--address", help="join the Ray cluster at HOST:PORT, or auto")
    running.add_argument(
        "--overwrite", action="store_true", help="start afresh; the old run stays until replaced"
    )
    running.add_argument("--no-report", dest="report", **_switch(False), help="draw nothing")


def add_trust_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--trust", action="store_true", help="unpickle the user's own estimators in the run"
    )


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    reading = parser.add_argument_group("reading files")
    reading.add_argument("--sheet", help="of a workbook")
    reading.add_argument(
        "--missing",
        **names("MARKS"),
        help="more marks for an empty cell, such as MM, or COL=MARK for one column",
    )
    reading.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="a point or a comma")
    reading.add_argument("--encoding", metavar="NAME", help="such as cp1252")
    reading.add_argument(
        "--no-header", dest="header", **_switch(False), help="the first row is data"
    )
    reading.add_argument("--dayfirst", **_switch(True), help="01/02/2024 is 1 February")
    reading.add_argument(
        "--monthfirst", dest="dayfirst", **_switch(False), help="01/02/2024 is 2 January"
    )


def chosen(arguments: argparse.Namespace, *leaving_out: str) -> dict[str, Any]:
    """The options that the user gave, as keyword arguments."""
    skipped = ("command", *leaving_out)
    return {
        name: value
        for name, value in vars(arguments).items()
        if value is not None and name not in skipped
    }


def jobs(text: str) -> int | str:
    return text if text == "auto" else int(text)


def names(metavar: str) -> dict[str, Any]:
    return {"metavar": metavar, "action": "extend", "type": _split}


def _split(text: str) -> list[str]:
    """A name with a comma goes in double quotes, unless the comma is inside brackets."""
    names: list[str] = []
    for part in next(csv.reader([text])):
        if names and sum(map(names[-1].count, "([")) > sum(map(names[-1].count, ")]")):
            names[-1] += f",{part}"
        else:
            names.append(part)
    return [name.strip() for name in names]


def _switch(value: bool) -> dict[str, Any]:
    return {"action": "store_const", "const": value}


def _count() -> dict[str, Any]:
    return {"type": int, "metavar": "N"}
