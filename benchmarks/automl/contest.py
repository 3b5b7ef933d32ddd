"""Runs one contestant on one table, and keeps its result."""

import json
import platform
import re
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, root_mean_squared_error

from benchmarks.automl import entrant
from benchmarks.automl.tables import CACHE, TABLES, files_of
from benchmarks.pages import RESULTS

STORED = RESULTS / "automl.json"

Results = dict[str, dict[str, dict[str, Any]]]
"""By table, then by contestant."""


def stored() -> Results:
    return json.loads(STORED.read_text()) if STORED.exists() else {}


def run(name: str, table: str, data: Path, python: Path) -> dict[str, Any]:
    task, files = TABLES[table].task, files_of(table, data)
    out = CACHE / f"{table}-{name}.csv"
    with out.with_suffix(".log").open("w") as log:
        start = time.perf_counter()
        command = [python, "-P", entrant.__file__, name, task, *files, out]
        subprocess.run(command, stdout=log, stderr=log, cwd=CACHE, check=True)
        seconds = time.perf_counter() - start
    result = {
        "error": error_of(task, pd.read_csv(files.test).iloc[:, -1], pd.read_csv(out)),
        "seconds": round(seconds, 1),
        "processor": _processor(),
    }
    results = stored()
    results.setdefault(table, {})[name] = result
    STORED.write_text(json.dumps(results, indent=2) + "\n")
    return result


def error_of(task: str, truth: pd.Series, predictions: pd.DataFrame) -> float:
    if task == "regression":
        return float(root_mean_squared_error(truth, predictions))
    classes = predictions.columns.get_indexer(truth.astype(str))
    probabilities = predictions.div(predictions.sum(axis=1), axis=0)
    return float(log_loss(classes, probabilities, labels=np.arange(predictions.shape[1])))


def _processor() -> str:
    """Times are comparable only where this is the same."""
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return named[1] if named else platform.processor()
