"""Predict with a run's model."""

import argparse
import contextlib
import sys
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from distopt.cli.options import add_reading_options, add_trust_option, chosen, names
from distopt.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run folder")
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
    add_reading_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from distopt.evaluation.table_model import CAUTION
    from distopt.results.run import load
    from distopt.storage import write_output
    from distopt.tables import ReadOptions, check_writable, table_bytes
    from distopt.tables.wording import quoted

    out = arguments.out or ""
    check_writable(out)
    loaded = load(arguments.run, trust=arguments.trust)
    model = loaded.models[arguments.model] if arguments.model else loaded.model
    own = ("run", "data", "out", "model", "interval", "keep", "trust")
    options = ReadOptions(**chosen(arguments, *own))
    table = model.predict_table(arguments.data, arguments.interval, arguments.keep or (), options)
    content = table_bytes(table, out)
    if out:
        inputs = [arguments.data, *(f"{arguments.run}/{name}" for name in loaded.files)]

        def is_earlier_output(earlier: bytes) -> bool:
            kept = _kept_columns(out, earlier)
            # A column that the data lacks was added by the user, so the file is theirs.
            return kept is not None and (
                {*kept} <= {*table}
                or {*kept} <= {*model.schema.read(arguments.data, options).names}
            )

        write_output(out, content, inputs=inputs, is_earlier_output=is_earlier_output)
    else:
        sys.stdout.buffer.write(content)
        sys.stdout.flush()
    if doubtful := int((table[CAUTION] != "").sum()):
        print(
            f"Caution: {doubtful:,} of {len(table):,} rows have inputs that are out of range, "
            f"unseen or blank; the {CAUTION} column names them.",
            file=sys.stderr,
        )
    if model.groups_ and (known := int(model.in_known_group(arguments.data, options).sum())):
        print(
            f"{known:,} of {len(table):,} rows have a {quoted(model.groups_.column.name)} that was "
            "in training, and are predicted from its rows. If they are others under the same ids, "
            "leave that column out.",
            file=sys.stderr,
        )
    return 0


def _kept_columns(file_name: str, content: bytes) -> list[str] | None:
    """The columns before those that this command writes; None if the file does not end in them."""
    from distopt.evaluation.table_model import CAUTION
    from distopt.tables import ReadOptions
    from distopt.tables.read.sources import read_table

    columns: list[str] = []
    with TemporaryDirectory() as folder, contextlib.suppress(InputError):
        path = Path(folder, "earlier" + (PurePath(file_name).suffix or ".csv"))
        path.write_bytes(content)
        columns = list(read_table(path, ReadOptions(), ["prediction"]).names)
    if columns in (["prediction"], ["prediction", "lower", "upper"]):  # as the first release wrote
        return []
    if "prediction" not in columns or columns[-1] != CAUTION:
        return None
    start = columns.index("prediction")
    ours = all(n in ("lower", "upper") or n.startswith("p_") for n in columns[start + 1 : -1])
    return columns[:start] if ours else None
