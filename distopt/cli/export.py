"""Save a run's model as a scikit-learn pipeline that needs no distopt."""

import argparse
import pickle

from distopt.cli.options import add_trust_option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run folder")
    parser.add_argument("--out", metavar="FILE", required=True, help="the pickle to write")
    parser.add_argument(
        "--model", metavar="NAME", help="a family from the leaderboard; default: the winner"
    )
    add_trust_option(parser)
    rows = parser.add_argument_group(
        "models that hold training rows, such as knn, gpr, svr and one that knows its groups"
    )
    rows.add_argument("--include-rows", action="store_true", help="export the rows with the model")
    rows.add_argument(
        "--without-rows", action="store_true", help="export the best model that holds none"
    )


def run(arguments: argparse.Namespace) -> int:
    import sklearn

    from distopt.errors import InputError
    from distopt.results.export import model_to_export, plain_pipeline
    from distopt.results.run import load
    from distopt.storage import write_output
    from distopt.tables import is_table

    if is_table(arguments.out):
        raise InputError(f"an export is a pickle, but {arguments.out} names a table; use .pkl")
    loaded = load(arguments.run, trust=arguments.trust)
    name = model_to_export(
        loaded.models, arguments.model, arguments.include_rows, arguments.without_rows
    )
    write_output(
        arguments.out,
        pickle.dumps(plain_pipeline(loaded.models[name])),
        inputs=[f"{arguments.run}/{file}" for file in loaded.files],
        is_earlier_output=_is_export,
    )
    print(f"Wrote {name} to {arguments.out}, a pickle for scikit-learn {sklearn.__version__}.")
    return 0


def _is_export(content: bytes) -> bool:
    """Whether it is a pickled pipeline that starts as ours do. It is not unpickled."""
    marks = (b"sklearn.pipeline", b"prepare", b"FunctionTransformer", b"methodcaller")
    return content.startswith(pickle.PROTO) and all(mark in content[:600] for mark in marks)
