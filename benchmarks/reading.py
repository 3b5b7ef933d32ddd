"""Times the loading of a clean CSV file: python benchmarks/reading.py MEGABYTES [CHECKOUT ...]

Each checkout of distopt, by default this one, loads the same file in a process of its own.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

LOAD = """
import resource, sys, time
from distopt.tables import load_dataset
wall, cpu = time.perf_counter(), time.process_time()
rows = len(load_dataset(sys.argv[1]).y)
wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
print(f"{rows:,} rows, {wall:.2f} s, {cpu:.2f} s of CPU, {peak:.0f} MB at most")
"""


def write_table(path: Path, megabytes: float) -> None:
    """Twelve columns of floats, one of counts and one of text."""
    rng, rows = np.random.default_rng(0), 50_000
    with path.open("w") as file:
        while file.tell() < megabytes * 1e6:
            block = pd.DataFrame(rng.normal(size=(rows, 12)).round(6)).add_prefix("x")
            block.insert(0, "site", rng.choice(["north", "south", "east"], rows))
            block.insert(1, "count", rng.integers(100, size=rows))
            block.to_csv(file, index=False, header=file.tell() == 0)


def main(megabytes: str, *checkouts: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_table(path := Path(folder, "clean.csv"), float(megabytes))
        for checkout in (checkouts or (str(Path(__file__).parents[1]),)) * 3:
            print(checkout, end=": ", flush=True)
            environment = os.environ | {"PYTHONPATH": str(Path(checkout).resolve())}
            subprocess.run(
                [sys.executable, "-c", LOAD, path], env=environment, cwd=folder, check=True
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
