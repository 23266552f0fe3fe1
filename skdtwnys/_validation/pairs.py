"""Two series that are to be compared."""

from typing import Any

import numpy as np

from skdtwnys._engine.packed import frozen
from skdtwnys._kernels.finite import all_finite
from skdtwnys._validation.numbers import column_names
from skdtwnys._validation.series import (
    check_channels,
    read_collection,
    read_series,
    refuse_single_steps,
)

_DOUBLE = np.dtype(np.float64)


def read_pair(a: Any, b: Any) -> tuple[np.ndarray, np.ndarray, int]:
    """Return both as flat values of one precision, and their number of channels."""
    if type(a) is type(b) is np.ndarray and a.ndim == b.ndim == 1 and a.dtype is b.dtype is _DOUBLE:
        # The usual pair, for which the checks below outlast the distance.
        x, y = a.ravel(), b.ravel()
        x.setflags(write=False)
        y.setflags(write=False)
        if len(x) and len(y) and all_finite(x) and all_finite(y):
            return x, y, 1
    if column_names(a) and column_names(b):  # two tables: their channels are matched by name
        values, (_, split, _), channels = read_collection([a, b], "(a, b)").series
        return values[:split], values[split:], channels
    (x, channels), (y, other_channels) = read_series(a, "Series a"), read_series(b, "Series b")
    check_channels(channels, other_channels, "a", "Series b")
    if channels > 1:
        refuse_single_steps(max(len(x), len(y)) // channels, channels, "a and b")
    if x.itemsize != y.itemsize:
        x, y = frozen(x.astype(np.float64)), frozen(y.astype(np.float64))
    return x, y, channels
