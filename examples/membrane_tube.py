"""Writes a SIMULATED table of the concentration in a membrane tube.

A solute flows through a hollow fibre in laminar flow and leaves through the membrane wall:

    u(r) dC/dz = D (1/r d/dr (r dC/dr) + d²C/dz²),    -D dC/dr = k C at the wall.

The script solves this by finite volumes on 20,000 (r, z) points. docs/tutorial-membrane.md goes on
from its file.
"""

import argparse

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import spsolve

RADIUS = 1.2e-4  # m
LENGTH = 0.15  # m
MEAN_VELOCITY = 0.02  # m/s
DIFFUSIVITY = 1e-9  # m²/s
PERMEABILITY = 2e-5  # m/s, k
INLET = 1000.0  # mol/m³


def simulate(rings=100, slices=200):
    """The steady concentration at the centre of each cell."""
    dr, dz = RADIUS / rings, LENGTH / slices
    r, z = (np.arange(rings) + 0.5) * dr, (np.arange(slices) + 0.5) * dz
    velocity = 2 * MEAN_VELOCITY * (1 - (r / RADIUS) ** 2)

    # Each face passes conductance × difference; at the wall, half a cell and the membrane add up.
    outer = DIFFUSIVITY * (r + dr / 2) / dr
    outer[-1] = RADIUS / (dr / 2 / DIFFUSIVITY + 1 / PERMEABILITY)
    inner = np.append(0, outer[:-1])
    across = sparse.diags([-inner[1:], inner + outer, -outer[:-1]], [-1, 0, 1])
    radial = sparse.diags(1 / (r * dr)) @ across

    upwind = sparse.diags([-1.0, 1.0], [-1, 0], shape=(slices, slices)) / dz
    neighbours = np.r_[1.0, np.full(slices - 2, 2.0), 1.0]
    axial = sparse.diags([-1.0, neighbours, -1.0], [-1, 0, 1], shape=(slices, slices))
    system = (
        sparse.kron(sparse.eye(slices), radial)
        + sparse.kron(upwind, sparse.diags(velocity))
        + sparse.kron(axial * DIFFUSIVITY / dz**2, sparse.eye(rings))
    )
    inflow = np.zeros(rings * slices)
    inflow[:rings] = velocity * INLET / dz
    return pd.DataFrame(
        {
            "r_m": np.tile(r, slices),
            "z_m": np.repeat(z, rings),
            "simulated_concentration": spsolve(system.tocsc(), inflow),
        }
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", default="tube.csv")
    out = parser.parse_args().out
    table = simulate()
    table.to_csv(out, index=False, float_format="%.6g")
    print(f"Wrote {len(table):,} simulated points to {out}")
