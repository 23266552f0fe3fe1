"""Nguyen and Washio's experiment for both solvers: 8 sets, 3 and 4 sensors, error against T."""

import argparse

from common import header, row  # isort: split

import numpy as np

from skdtwnys import BinaryLinearDynamics
from skdtwnys.datasets import make_binary_dynamics
from skdtwnys.metrics import eigenvalue_error

PAIRS = [0.198 + 0.980j, 0.405 + 0.915j, 0.598 + 0.802j, 0.790 + 0.612j, 0.921 + 0.391j]
PAIRS += [0.982 + 0.191j, None, 0.404 + 0.752j]
SETS = [[z, z.conjugate(), 0.823, 0.413] if z else [1, 0.445, 0.072, 0.413] for z in PAIRS]
COLUMNS = ["auto: complex", "worst", "real", "alternating: complex", "worst", "real"]


def cells(number, n_sensors, n_steps, n_seeds):
    """Median and worst error of the complex eigenvalues, and median error of the real ones."""
    for solver in ("auto", "alternating"):
        errors = []
        for seed in range(n_seeds):
            Q, A = make_binary_dynamics(
                n_steps, eigenvalues=SETS[number - 1][:n_sensors], random_state=[number, seed]
            )
            errors.append(eigenvalue_error(A, BinaryLinearDynamics(solver=solver).fit(Q).A_))
        _, real, complex_ = np.transpose(errors)
        for error in (np.median(complex_), complex_.max(), np.median(real)):
            yield "–" if np.isnan(error) else f"{error:.4f}"


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--seeds", type=int, default=5)
    n_seeds = arguments.parse_args().seeds
    header("set", "sensors", *COLUMNS)
    for number in range(1, 9):
        for n_sensors in (3, 4):
            row(number, n_sensors, *cells(number, n_sensors, 1000, n_seeds))
    header("steps (set 2, 3 sensors)", *COLUMNS)
    for n_steps in (100, 300, 1000, 3000):
        row(n_steps, *cells(2, 3, n_steps, n_seeds))
