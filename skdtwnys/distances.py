"""Exact DTW distances and alignments."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skdtwnys._engine.measures import Measure
from skdtwnys._engine.packed import count, frozen, pack
from skdtwnys._engine.pairwise import cross_distances, self_distances
from skdtwnys._engine.precision import COST_FLOOR
from skdtwnys._kernels.band import band
from skdtwnys._kernels.elastic.diagonals import pair_cost
from skdtwnys._progress import progress
from skdtwnys._validation import (
    check_channels,
    check_window,
    read_collection,
    read_series,
    resolve_measure,
    resolve_threads,
)
from skdtwnys._validation.numbers import column_names
from skdtwnys._validation.series import refuse_bare_series, refuse_single_steps

__all__ = ["dtw", "dtw_path", "pairwise_dtw"]

_MAX_PATH_CELLS = 250_000_000


def _read_pair(a: Any, b: Any) -> tuple[np.ndarray, np.ndarray, int]:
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


def dtw(a: ArrayLike, b: ArrayLike, *, window: int | float | None = None) -> float:
    """Dynamic time warping distance between two series.

    The square root of the least summed squared Euclidean step cost, with all channels warped
    together, as in tslearn.

    Parameters
    ----------
    a, b : array-like of shape (length,) or (length, channels)
        The lengths may differ. Trailing NaN is padding.
    window : int, float or None, default=None
        Sakoe-Chiba radius: an int counts steps, a float in [0, 1] is a share of the longer
        series, rounded up, and None is unconstrained.

    Returns
    -------
    distance : float

    Examples
    --------
    >>> from skdtwnys.distances import dtw
    >>> dtw([1, 2, 3], [1, 2, 2, 3])
    0.0
    >>> dtw([0, 3, 0], [0, 0, 4], window=0)
    5.0
    """
    limits = check_window(window)
    x, y, channels = _read_pair(a, b)
    cost = pair_cost(x, y, channels, limits)
    if COST_FLOOR[x.itemsize] <= cost < math.inf or (cost == 0 and x.tobytes() == y.tobytes()):
        return math.sqrt(cost)
    X, Y = (pack(values, np.array([0, len(values)]), channels) for values in (x, y))
    return float(cross_distances(Measure(limits), X, Y)[0, 0])


def dtw_path(
    a: ArrayLike, b: ArrayLike, *, window: int | float | None = None
) -> tuple[np.ndarray, float]:
    """The alignment behind :func:`dtw`: which step of `a` meets which step of `b`.

    It holds the whole cost matrix, so it refuses pairs of more than 250 million cells.

    Parameters
    ----------
    a, b : array-like of shape (length,) or (length, channels)
        The two series.
    window : int, float or None, default=None
        As in :func:`dtw`.

    Returns
    -------
    path : ndarray of shape (n_matches, 2)
        Pairs of steps, from (0, 0) to the last of each series.
    distance : float

    Examples
    --------
    >>> from skdtwnys.distances import dtw_path
    >>> path, distance = dtw_path([1, 2, 3], [1, 2, 2, 3])
    >>> path.tolist()
    [[0, 0], [1, 1], [1, 2], [2, 3]]
    """
    limits = check_window(window)
    *pair, channels = _read_pair(a, b)
    x, y = (values.reshape(-1, channels) for values in pair)
    if len(x) * len(y) > _MAX_PATH_CELLS:
        raise ValueError(
            f"Aligning series of {len(x):,} and {len(y):,} steps needs {len(x) * len(y):,} "
            f"cells; the limit is {_MAX_PATH_CELLS:,}. dtw() gives the distance at any length."
        )
    from tslearn import metrics  # slow to import, so only for those who ask

    low, high = band(len(x), len(y), limits)
    constraint = {} if window is None else {"sakoe_chiba_radius": min(-low, high)}
    exponent = np.frexp(max(np.abs(x).max(), np.abs(y).max()))[1]  # keeps the squares in range
    scaled = (np.ldexp(series, -exponent, dtype=np.float64) for series in (x, y))
    path, _ = metrics.dtw_path(*scaled, **constraint)
    return np.array(path), dtw(x, y, window=window)


def pairwise_dtw(
    X: Any,
    Y: Any = None,
    *,
    window: int | float | None = None,
    n_jobs: int | None = None,
    device: str = "cpu",
    verbose: bool = False,
) -> np.ndarray:
    """DTW distance between every series of X and every series of Y.

    Parameters
    ----------
    X : array-like of shape (n_series, length[, channels]), or a sequence of series
        Lengths may differ. Trailing NaN is padding.
    Y : same forms as X, default=None
        None compares X with itself, computing each pair once.
    window : int, float or None, default=None
        As in :func:`dtw`.
    n_jobs : int or None, default=None
        Threads. None is one, and -1 is all cores.
    device : {"cpu", "cuda"}, default="cpu"
        Where DTW is computed.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    distances : ndarray of shape (len(X), len(Y))
        float32 if all input is float32, otherwise float64.

    Examples
    --------
    >>> from skdtwnys.distances import pairwise_dtw
    >>> pairwise_dtw([[1, 2, 3], [1, 2, 2, 3], [1, 2, 5]])
    array([[0., 0., 2.],
           [0., 0., 2.],
           [2., 2., 0.]])
    """
    measure, threads = resolve_measure(window, device), resolve_threads(n_jobs)
    first = read_collection(X)
    rows = first.series
    if Y is None:
        with progress(verbose, "DTW pairs", math.comb(count(rows), 2)) as advance:
            return self_distances(measure, rows, threads, advance)
    second = read_collection(Y, "Y", channel_names=first.channel_names)
    columns = second.series
    refuse_bare_series(first, columns.channels, "X")
    refuse_bare_series(second, rows.channels, "Y")
    check_channels(rows.channels, columns.channels, "X", "Y")
    with progress(verbose, "DTW pairs", count(rows) * count(columns)) as advance:
        return cross_distances(measure, rows, columns, threads, advance)
