"""Generated tables of any length. The target is last."""

import numpy as np
import pandas as pd

LEVELS = {"channel": 4, "region": 30, "product": 500}


def orders(rows: int, classes: bool = False) -> pd.DataFrame:
    """Seven numbers and three categories, which all matter and interact. One number has blanks."""
    law, rng = np.random.default_rng(0), np.random.default_rng(1)
    X = rng.normal(size=(rows, 7))
    frame = pd.DataFrame(X).add_prefix("x").assign(x0=np.exp(X[:, 0])).round(4)
    frame.loc[rng.random(rows) < 0.05, "x1"] = np.nan
    score = np.tanh(X @ law.normal(0, 0.6, (7, 20)) + law.normal(size=20)) @ law.normal(0, 0.4, 20)
    score += (X[:, 2] > 0.5) * (X[:, 3] < 0)
    for at, (name, count) in enumerate(LEVELS.items()):
        codes = (count * rng.random(rows) ** 2).astype(int)
        frame[name] = np.array([f"{name} {level:x}x" for level in range(count)])[codes]
        offsets, slopes = law.normal(0, 0.4, (2, count))
        score += offsets[codes] + slopes[codes] * X[:, 4 + at]
    y = score + rng.logistic(0, 0.5, rows)
    return frame.assign(y=np.where(y > 1, "yes", "no") if classes else y.round(4))


def spectra(rows: int, columns: int, classes: bool = False) -> pd.DataFrame:
    """Mixtures of six broad bands, with noise. The target follows two of them."""
    rng = np.random.default_rng(0)
    bands = np.exp(-np.square((np.linspace(0, 1, columns) - rng.random((6, 1))) / 0.05))
    amounts = rng.uniform(1, 2, (rows, 6))
    X = amounts @ bands + rng.normal(0, 0.05, (rows, columns))
    y = amounts[:, 0] * amounts[:, 1] + rng.normal(0, 0.1, rows)
    target = np.where(y > np.median(y), "high", "low") if classes else y.round(4)
    return pd.DataFrame(X.round(4)).add_prefix("band").assign(y=target)
