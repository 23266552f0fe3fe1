"""Choosing series at random, the same ones whatever order they came in."""

import numpy as np

from skdtwnys._engine.packed import lengths
from skdtwnys._kernels.layout import Packed

MAX_LANDMARKS = 20_000
_PROBES = 16


def check_landmark_count(n_landmarks: int) -> None:
    if n_landmarks > MAX_LANDMARKS:
        raise ValueError(
            f"{n_landmarks:,} landmarks need matrices of {8 * n_landmarks**2 / 1e9:,.1f} GB each; "
            f"n_landmarks is limited to {MAX_LANDMARKS:,}."
        )


def shuffled_ids(series: Packed, random: np.random.RandomState) -> np.ndarray:
    """A random order of the series that follows their content, not their position."""
    starts, sizes = series.offsets[:-1], np.diff(series.offsets)
    with np.errstate(over="ignore", invalid="ignore"):  # the key only has to be repeatable
        key = np.add.reduceat(series.values, starts) / sizes
        for probe, weight in enumerate(random.normal(size=_PROBES)):
            key += weight * series.values[starts + sizes * probe // _PROBES]
    return random.permutation(np.lexsort((key, lengths(series))))
