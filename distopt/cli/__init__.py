"""The command line. Heavy imports wait until a command runs, so that --help is instant."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from types import FrameType

import distopt
from distopt.cli import batch, export, optimize, predict, report, submit, suggest, tune
from distopt.errors import DistoptError

COMMANDS = {
    "tune": tune,
    "predict": predict,
    "optimize": optimize,
    "suggest": suggest,
    "batch": batch,
    "submit": submit,
    "report": report,
    "export": export,
}
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="distopt", description=distopt.__doc__)
    parser.add_argument("--version", action="version", version=f"distopt {distopt.__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, module in COMMANDS.items():
        module.add_arguments(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        )
    return parser


def run_as_program() -> int:
    if sys.getfilesystemencoding() == "ascii" and "-X" not in sys.orig_argv[1:2]:
        # Python could not name a file or a column outside ASCII, and reads this only as it starts.
        os.environ["PYTHONUTF8"] = "1"
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Said before NumPy loads, this saves starting threads that would never be used.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # By default, collecting garbage takes a quarter of the time to import and to exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    status = main()
    if status > 128:
        # All is saved and Ray is down. A usual exit would wait for folds still running on threads.
        sys.stdout.flush()
        os._exit(status)
    return status


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    received = _interrupt_on_signals()
    try:
        return COMMANDS[arguments.command].run(arguments)
    except DistoptError as error:
        print(f"distopt: {error}", file=sys.stderr)
    except MemoryError:
        print("distopt: out of memory; try fewer rows, columns or jobs", file=sys.stderr)
    except BrokenPipeError:
        # The reader, such as `head`, has had enough; Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        advice = getattr(COMMANDS[arguments.command], "ON_INTERRUPT", "")
        print(f"\ndistopt: stopped. {advice}".rstrip(), file=sys.stderr)
        return 128 + next(iter(received), signal.SIGINT)
    return 1


def _interrupt_on_signals() -> list[int]:
    """Makes SIGTERM act like Ctrl-C. Ray swaps the exception, so a list notes which came."""
    received: list[int] = []

    def interrupt(number: int, frame: FrameType | None) -> None:
        received.append(number)
        # Cleaning up takes a moment; a second signal ends the process on the spot.
        for each in STOP_SIGNALS:
            signal.signal(each, signal.SIG_DFL)
        raise KeyboardInterrupt(number)

    for each in STOP_SIGNALS:
        signal.signal(each, interrupt)
    return received
