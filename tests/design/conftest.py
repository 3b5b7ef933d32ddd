import numpy as np
import pandas as pd
import pytest

from tests.helpers import quick_tune


@pytest.fixture(scope="session")
def reactor():
    """Yield peaks at 90 at 70 degrees, 4 passes and catalyst B. Stirring does nothing."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "heat": rng.uniform(40, 90, 80).round(1),
            "passes": rng.integers(1, 8, 80),
            "stirring": rng.uniform(100, 900, 80).round(),
            "catalyst": rng.choice(["A", "B", "C"], 80),
        }
    )
    loss = ((table["heat"] - 70) / 8) ** 2 + (table["passes"] - 4) ** 2
    table["yield"] = 85 - loss + 5 * (table["catalyst"] == "B") + rng.normal(0, 0.2, 80)
    table["cost"] = table["heat"] + 3 * table["passes"] + rng.normal(0, 0.2, 80)
    return table


@pytest.fixture(scope="session")
def both(reactor, tmp_path_factory):
    """The folder of a run of both targets, and its `Batch`."""
    folder = tmp_path_factory.mktemp("design") / "both"
    options = {"models": ["poly"], "n_trials": 4, "nested": False}
    return folder, quick_tune(reactor, target=["yield", "cost"], out=folder, **options)


@pytest.fixture(scope="session")
def run(both):
    return both[1].runs["yield"]
