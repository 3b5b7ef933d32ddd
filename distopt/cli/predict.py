"""Predict with a run's model."""

import argparse
import re
import sys

from distopt.cli.options import add_reading_options, add_trust_option, chosen, names


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run folder, of one target or several")
    parser.add_argument("data", metavar="DATA", help="a table with the run's feature columns")
    parser.add_argument(
        "--out", metavar="FILE", help="a .csv, .tsv, .xlsx or .parquet; default: standard output"
    )
    parser.add_argument(
        "--model", metavar="NAME", help="a family from the leaderboard; default: the winner"
    )
    parser.add_argument(
        "--interval", type=float, metavar="LEVEL", help="add bounds, at a level such as 0.9"
    )
    parser.add_argument("--keep", **names("COLS"), help="copy these columns into the output")
    add_trust_option(parser)
    explaining = parser.add_argument_group("explaining")
    explaining.add_argument(
        "--explain", action="store_true", help="add each input's contribution to each prediction"
    )
    explaining.add_argument(
        "--class",
        dest="label",
        metavar="LABEL",
        help="whose probability to explain; default: the positive of two, or else the predicted",
    )
    explaining.add_argument(
        "--background",
        type=int,
        metavar="N",
        help="training rows to compare with: more are slower and more precise; default: 8 to 100",
    )
    add_reading_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from distopt.evaluation.table_model import CAUTION, predict_targets
    from distopt.results.targets import failures, runs_by_target
    from distopt.storage import write_output
    from distopt.tables import ReadOptions, check_writable, table_bytes
    from distopt.wording import quoted

    out, data = arguments.out or "", arguments.data
    check_writable(out)
    runs = runs_by_target(arguments.run, arguments.trust)
    models = {
        target: run.models[arguments.model] if arguments.model else run.model
        for target, run in runs.items()
    }
    explaining = {name: getattr(arguments, name) for name in ("explain", "label", "background")}
    own = ("run", "data", "out", "model", "interval", "keep", "trust", *explaining)
    options = ReadOptions(**chosen(arguments, *own))
    table = predict_targets(
        models, data, arguments.interval, arguments.keep or (), options, progress=True, **explaining
    )
    content = table_bytes(table, out)
    if out:
        stored = (f"{run.location}/{name}" for run in runs.values() for name in run.files)
        schema = next(iter(models.values())).schema

        def is_earlier_output(earlier: bytes) -> bool:
            kept = _kept_columns(out, earlier)
            # A column that the data lacks was added by the user, so the file is theirs.
            return kept is not None and (
                {*kept} <= {*table} or {*kept} <= {*schema.read(data, options).names}
            )

        write_output(out, content, inputs=[data, *stored], is_earlier_output=is_earlier_output)
    else:
        sys.stdout.buffer.write(content)
        sys.stdout.flush()
    for name, cause in failures(arguments.run).items():
        print(f"{name} is not predicted, since its run failed: {cause}", file=sys.stderr)
    if doubtful := int((table[CAUTION] != "").sum()):
        print(
            f"Caution: {doubtful:,} of {len(table):,} rows have inputs that are out of range, "
            f"unseen or blank; the {CAUTION} column names them.",
            file=sys.stderr,
        )
    for target, model in models.items():
        if model.groups_ and (known := int(model.in_known_group(data, options).sum())):
            print(
                f"{target}: "
                * (len(models) > 1)
                + f"{known:,} of {len(table):,} rows have a {quoted(model.groups_.column.name)} "
                "that was in training, and are predicted from its rows. If they are others under "
                "the same ids, leave that column out.",
                file=sys.stderr,
            )
    return 0


def _kept_columns(file_name: str, content: bytes) -> list[str] | None:
    """The columns before those that this command writes; None if the file does not end in them."""
    from distopt.evaluation.table_model import BASELINE, CAUTION, CONTRIBUTION, EXPLAINED_CLASS
    from distopt.tables.earlier import earlier_table

    table = earlier_table(file_name, content, [CAUTION])
    columns = [] if table is None else list(table.names)
    if columns in (["prediction"], ["prediction", "lower", "upper"]):  # as the first release wrote
        return []
    first = re.compile("(.*:)?prediction", re.DOTALL)
    others = f"prediction|lower|upper|p_.*|{EXPLAINED_CLASS}|{BASELINE}|{CONTRIBUTION}.*"
    later = re.compile(f"(.*:)?({others})", re.DOTALL)
    for start, name in enumerate(columns if columns[-1:] == [CAUTION] else []):
        if first.fullmatch(name) and all(map(later.fullmatch, columns[start:-1])):
            return columns[:start]
    return None
