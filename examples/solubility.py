"""Writes a GENERATED table of a drug's solubility in supercritical CO2.

Its 4 temperatures and 9 pressures follow a made-up law with 3% noise. As in real data, the
isotherms cross: warmth lowers the solubility below 16 MPa, and raises it above.
docs/tutorial-solubility.md goes on from the file, which is examples/data/solubility.csv.
"""

import argparse

import numpy as np
import pandas as pd


def mole_fraction(kelvin, megapascals):
    return 1e-4 * (megapascals / 16) ** (1.1 + 0.04 * (kelvin - 308))


def generate():
    kelvin = np.repeat([308, 318, 328, 338], 9)
    megapascals = np.tile(np.linspace(12, 40, 9), 4)
    noise = np.exp(np.random.default_rng(0).normal(0, 0.03, len(kelvin)))
    solubility = mole_fraction(kelvin, megapascals) * noise
    return pd.DataFrame({"T_K": kelvin, "P_MPa": megapascals, "generated_solubility": solubility})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", default="solubility.csv")
    generate().to_csv(parser.parse_args().out, index=False, float_format="%.4g")
