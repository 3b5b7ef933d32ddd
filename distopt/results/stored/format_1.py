"""Reads the models of a format 1 run folder, which predict exactly as they did."""

from typing import Any

import numpy as np

CALIBRATION = {"widens": False}


def model_sections(preprocessor: dict[str, Any], state: dict[str, Any]) -> dict[str, Any]:
    """All families shared one preprocessor, which clipped nothing and marked no gaps."""
    unlimited = np.full(len(preprocessor["sources"]), np.inf)
    added = {"lows": -unlimited, "highs": unlimited, "gaps": np.empty(0, int), "encoding": "scaled"}
    return {
        "encoder": preprocessor | added,
        "estimator": state,
        "fit": {"limits": np.array([-np.inf, np.inf]), "rows": None},
    }
