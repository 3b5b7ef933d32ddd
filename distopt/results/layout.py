"""The names inside a run folder."""

import re

FORMAT = 3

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

ALWAYS_STORED = (SUMMARY, LEADERBOARD, TRIALS, PREDICTIONS, DATA, CALIBRATION)

_MODEL = re.compile(r"models/\w+\.npz")


def model_file(member: str) -> str:
    return f"models/{member}.npz"


def stored_in(names: list[str]) -> list[str]:
    return [name for name in names if name in ALWAYS_STORED or _MODEL.fullmatch(name)]


def is_drawn(name: str) -> bool:
    return name == REPORT or name.startswith("figures/")
