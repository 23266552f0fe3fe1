"""Which step of one series meets which step of another."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skdtwnys._engine.alignments import align_all, align_pair
from skdtwnys._validation import check_channels, read_alignable, read_collection, resolve_threads
from skdtwnys._validation.pairs import read_pair
from skdtwnys._validation.series import refuse_bare_series


def alignment(
    a: ArrayLike,
    b: ArrayLike,
    *,
    metric: str = "dtw",
    metric_params: dict[str, Any] | None = None,
    window: int | float | None = None,
) -> tuple[Any, float]:
    """The alignment behind :func:`distance`: which step of `a` meets which step of `b`.

    Parameters
    ----------
    a, b : array-like of shape (length,) or (length, channels)
        The two series.
    metric, metric_params, window
        As in :func:`distance`, but a callable gives no alignment.

    Returns
    -------
    path : ndarray of shape (n_matches, 2)
        Pairs of steps, from (0, 0) to the last of each series. For "lcss", only the pairs that
        match. If several channels are warped independently, a list with a path for each.
    distance : float

    Examples
    --------
    >>> from skdtwnys.distances import alignment
    >>> path, distance = alignment([10, 90, 30], [10, 20, 30, 40], metric="lcss")
    >>> path.tolist()
    [[0, 0], [2, 2]]
    """
    return align_pair(read_alignable(metric, metric_params, window), *read_pair(a, b))


def dtw_path(
    a: ArrayLike, b: ArrayLike, *, window: int | float | None = None
) -> tuple[np.ndarray, float]:
    """:func:`alignment` under DTW.

    References
    ----------
    .. [1] H. Sakoe and S. Chiba, "Dynamic programming algorithm optimization for spoken word
       recognition", IEEE Transactions on Acoustics, Speech, and Signal Processing 26(1), 1978.

    Examples
    --------
    >>> from skdtwnys.distances import dtw_path
    >>> path, distance = dtw_path([1, 2, 3], [1, 2, 2, 3])
    >>> path.tolist()
    [[0, 0], [1, 1], [1, 2], [2, 3]]
    """
    return alignment(a, b, window=window)


def alignments(
    a: ArrayLike,
    X: Any,
    *,
    metric: str = "dtw",
    metric_params: dict[str, Any] | None = None,
    window: int | float | None = None,
    n_jobs: int | None = None,
) -> tuple[list[Any], np.ndarray]:
    """Align one series with each of many, several times as fast as one by one.

    Parameters
    ----------
    a : array-like of shape (length,) or (length, channels)
        The series whose steps are in each path's first column.
    X : array-like of shape (n_series, length[, channels]), or a sequence of series
        Lengths may differ. Trailing NaN is padding.
    metric, metric_params, window
        As in :func:`alignment`.
    n_jobs : int or None, default=None
        Threads. None is one, and -1 is all cores.

    Returns
    -------
    paths : list of n_series paths, as from :func:`alignment`
    distances : ndarray of shape (n_series,)

    Examples
    --------
    >>> from skdtwnys.distances import alignments
    >>> paths, distances = alignments([1, 2], [[1, 1, 2], [1, 5]])
    >>> paths[0].tolist(), distances.tolist()
    ([[0, 0], [0, 1], [1, 2]], [0.0, 3.0])
    """
    measure, threads = read_alignable(metric, metric_params, window), resolve_threads(n_jobs)
    one = read_collection([a], "[a]")
    many = read_collection(X, channel_names=one.channel_names)
    refuse_bare_series(many, one.series.channels, "X")
    check_channels(one.series.channels, many.series.channels, "a", "X")
    return align_all(measure, one.series, many.series, threads)


def warp(
    a: ArrayLike,
    b: ArrayLike,
    *,
    metric: str = "dtw",
    metric_params: dict[str, Any] | None = None,
    window: int | float | None = None,
) -> np.ndarray:
    """Put `a` on the clock of `b`: for each step of `b`, the mean of the steps that it meets.

    Under "lcss", a step that meets none is interpolated between those that do.

    Parameters
    ----------
    a, b, metric, metric_params, window
        As in :func:`alignment`.

    Returns
    -------
    warped : ndarray with the length of `b`, and the channels of `a`

    Examples
    --------
    >>> from skdtwnys.distances import warp
    >>> warp([0, 4, 6, 0], [0, 0, 5, 0, 0]).tolist()
    [0.0, 0.0, 5.0, 0.0, 0.0]
    """
    x, y, channels = read_pair(a, b)
    path, _ = align_pair(read_alignable(metric, metric_params, window), x, y, channels)
    if not len(path):
        raise ValueError("No step of a matches a step of b. Raise epsilon, or widen the window.")
    warped = np.empty((len(y) // channels, channels), x.dtype)
    for channel, own in enumerate(path if isinstance(path, list) else [path] * channels):
        met, firsts, counts = np.unique(own[:, 1], return_index=True, return_counts=True)
        means = np.add.reduceat(x[channel::channels][own[:, 0]], firsts) / counts
        warped[:, channel] = np.interp(np.arange(len(warped)), met, means)
    return warped if np.ndim(a) == 2 else warped[:, 0]
