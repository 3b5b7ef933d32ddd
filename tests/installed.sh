#!/usr/bin/env bash
# Installs distopt as a user would, from a wheel and then from this clone's git URL, and runs the
# main job with each, outside the checkout. The URL gives the last commit.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH PYTHONDONTWRITEBYTECODE
cd "$scratch"
cp "$checkout/examples/data/concrete.csv" .

"${PYTHON:-python3}" -m venv venv
venv/bin/pip wheel -q --no-deps --wheel-dir dist "$checkout"

for source in dist/distopt-*.whl "git+file://$checkout"; do
    echo "== $source"
    venv/bin/pip install -q --no-compile "$source"
    venv/bin/pip check
    venv/bin/distopt tune concrete.csv --out run
    venv/bin/distopt predict run concrete.csv --interval 0.9 --out predictions.csv
    venv/bin/python - <<'CHECK'
import pathlib
import sys

import pandas as pd

import distopt

assert pathlib.Path(distopt.__file__).is_relative_to(sys.prefix), distopt.__file__
assert "data:image/png" in pathlib.Path("run/report.html").read_text(encoding="utf-8")
assert distopt.load("run").summary["best"]["test"]["r2"] > 0.9
measured, predicted = pd.read_csv("concrete.csv").iloc[:, -1], pd.read_csv("predictions.csv")
assert measured.between(predicted["lower"], predicted["upper"]).mean() > 0.85
CHECK
    venv/bin/pip uninstall -q -y distopt
    rm -r run predictions.csv
done
echo "Both installs ran the main job."
