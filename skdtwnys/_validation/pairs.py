"""Two series that are to be compared."""

from typing import Any

import numpy as np

from skdtwnys._engine.packed import frozen
from skdtwnys._validation.numbers import column_names
from skdtwnys._validation.series import (
    check_channels,
    read_collection,
    read_series,
    refuse_single_steps,
)


def read_pair(a: Any, b: Any) -> tuple[np.ndarray, np.ndarray, int]:
    """Return both as flat values of one precision, and their number of channels."""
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
