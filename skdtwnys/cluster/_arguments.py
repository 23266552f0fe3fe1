"""The arguments that `barycenter` and `DTWKMeans` share."""

from typing import Any

import numpy as np

from skdtwnys._engine.packed import count
from skdtwnys._kernels.layout import Packed
from skdtwnys._parameters import check_count, is_number
from skdtwnys._validation import Reading, check_channels, check_pairing, read_collection
from skdtwnys._validation.numbers import to_floats


def read_weights(weights: Any, X: Any, reading: Reading, name: str) -> np.ndarray:
    n = count(reading.series)
    if weights is None:
        return np.broadcast_to(1.0, n)
    check_pairing(X, reading.origin, weights, name)
    array = to_floats(weights, name).astype(np.float64, copy=False)
    if array.shape not in ((), (n,)):
        raise ValueError(f"{name} must have shape ({n},), one for each series; got {array.shape}.")
    array = np.broadcast_to(array, n)
    if len(wrong := np.flatnonzero(~((array >= 0) & (array < np.inf)))):
        raise ValueError(
            f"{name} must be finite, and 0 or more; that of series {wrong[0]} is {array[wrong[0]]}."
        )
    if not array.any():
        raise ValueError(f"{name} must not be all zero.")
    return array


def read_starts(init: Any, reading: Reading) -> Packed:
    starts = read_collection(init, "init", channel_names=reading.channel_names).series
    check_channels(reading.series.channels, starts.channels, "X", "init")
    return starts


def read_stopping(max_iter: Any, tol: Any) -> tuple[int, float]:
    check_count("max_iter", max_iter)
    if not (is_number(tol) and 0 <= tol <= 1):
        raise ValueError(f"tol must be a number from 0 to 1; got {tol!r}.")
    return int(max_iter), float(tol)
