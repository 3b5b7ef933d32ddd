"""The names inside a run folder."""

import re

FORMAT = 3

SUMMARY = "summary.json"
"""Written last, so a folder that has it is whole."""
LEADERBOARD = "leaderboard.csv"
TRIALS = "trials.csv"
PREDICTIONS = "predictions.csv"
SUSPECTS = "suspects.csv"
GROUPS = "groups.csv"
DATA = "data.npz"
PREPROCESSOR = "models/preprocessor.npz"
"""Format 1 only. Since then each model holds its own encoder."""
CALIBRATION = "models/calibration.npz"
REPORT = "report.html"
WORKBOOK = "report.xlsx"
INDEX = "index.html"
BATCH_MARK = ".batch"

ALWAYS_STORED = (SUMMARY, LEADERBOARD, TRIALS, PREDICTIONS, DATA, CALIBRATION)

_MODEL = re.compile(r"models/\w+\.npz")


def model_file(member: str) -> str:
    return f"models/{member}.npz"


def stored_in(names: list[str]) -> list[str]:
    known = (*ALWAYS_STORED, SUSPECTS, GROUPS)
    return [name for name in names if name in known or _MODEL.fullmatch(name)]


def is_drawn(name: str) -> bool:
    return name in (REPORT, WORKBOOK) or name.startswith("figures/")
