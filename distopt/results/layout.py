"""The names inside a run folder, and what a new run may do to one."""

import re

from distopt.errors import InputError
from distopt.storage import CLAIM, UNFINISHED, Folder

FORMAT = 2

SUMMARY = "summary.json"
"""Written last, so a folder that has it is whole."""
LEADERBOARD = "leaderboard.csv"
TRIALS = "trials.csv"
PREDICTIONS = "predictions.csv"
DATA = "data.npz"
PREPROCESSOR = "models/preprocessor.npz"
"""Format 1 only. Since then each model holds its own encoder."""
CALIBRATION = "models/calibration.npz"
REPORT = "report.html"
INDEX = "index.html"
BATCH_MARK = ".batch"

_STORED = re.compile(
    "|".join(map(re.escape, [SUMMARY, LEADERBOARD, TRIALS, PREDICTIONS, DATA]))
    + r"|models/\w+\.npz"
)
# Named one by one, so that figures which a user saves beside them are never removed.
_FIGURES = (
    "predictions|residuals|convergence|optimizers|hyperparameters|importance|partial_dependence|"
    "response_surface|relevances"
)
_DRAWN = re.compile(re.escape(REPORT) + rf"|figures/({_FIGURES})\.(png|svg)")
_JOURNAL = re.compile(r"journal/\d+\.jsonl")


def model_file(family: str) -> str:
    return f"models/{family}.npz"


def stored_in(names: list[str]) -> list[str]:
    return list(filter(_STORED.fullmatch, names))


def drawn_in(names: list[str]) -> list[str]:
    return list(filter(_DRAWN.fullmatch, names))


def is_run_file(name: str) -> bool:
    return any(pattern.fullmatch(name) for pattern in (_STORED, _DRAWN, _JOURNAL))


def check_usable(folder: Folder, for_batch: bool = False) -> None:
    """Refuses a folder that holds files, unless the same kind of run has been there."""
    if folder.is_file():
        raise InputError(f"{folder} is a file; name a new or empty folder")
    top = folder.names(recursive=False)
    is_run = any(map(_JOURNAL.fullmatch, folder.names("journal"))) or {SUMMARY, DATA} <= set(top)
    if (BATCH_MARK in top) if for_batch else is_run:
        return
    others = [name for name in top if name != CLAIM] or folder.names()
    if others := [name for name in others if name != CLAIM and not name.endswith(UNFINISHED)]:
        raise InputError(
            f"{folder} holds other files, such as {others[0]}; name a new or empty folder"
        )


def clear(folder: Folder) -> None:
    """Removes what a run wrote, and nothing that a user put beside it."""
    names = [name for name in folder.names() if is_run_file(name.removesuffix(UNFINISHED))]
    folder.delete(sorted(names, key=lambda name: name != SUMMARY))
