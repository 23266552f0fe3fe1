"""The average of series under DTW."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skdtwnys._clustering.averages import averaged, stretched, warm_start
from skdtwnys._clustering.members import Members, distinct, draw, only
from skdtwnys._clustering.space import Space, is_resolved
from skdtwnys._engine.metrics import METRICS
from skdtwnys._engine.packed import astype, lengths
from skdtwnys._memory import check_memory
from skdtwnys._parameters import check_count
from skdtwnys._validation import read_collection, read_measure, resolve_threads
from skdtwnys.cluster._arguments import read_starts, read_stopping, read_weights

_PROBES = 16  # series that show whether float32 is precise enough for the start


def barycenter(
    X: Any,
    *,
    weights: ArrayLike | None = None,
    window: int | float | None = None,
    length: int | None = None,
    init: ArrayLike | None = None,
    metric: str = "dtw",
    metric_params: dict[str, Any] | None = None,
    max_iter: int = 30,
    tol: float | None = None,
    n_jobs: int | None = None,
) -> np.ndarray:
    """The typical shape of some series, by DTW barycentre averaging (DBA).

    It seeks the series with the least *cost*: the weighted sum of squared distances to X. Each
    iteration aligns X with it, and moves each of its steps to the mean of the steps that it meets.
    No iteration raises the cost. The result is a local minimum, and does not depend on the order
    of X.

    Parameters
    ----------
    X : array-like of shape (n_series, length[, channels]), or a sequence of series
        Lengths may differ. Trailing NaN is padding.
    weights : array-like of shape (n_series,), default=None
        A weight of 2 counts a series twice, and 0 leaves it out.
    window : int, float or None, default=None
        Sakoe-Chiba radius, as in :func:`~skdtwnys.distances.dtw`.
    length : int or None, default=None
        Steps of the result. None is the length of `init`, or else the median length in X.
    init : array-like of shape (length,) or (length, channels), default=None
        The series to start from. None tries a central member and the mean on small batches, and
        goes on with the better.
    metric : {"dtw", "adtw", "wdtw"}, default="dtw"
        The other metrics have no such average.
    metric_params : dict or None, default=None
        As in :func:`~skdtwnys.distances.distance`.
    max_iter : int, default=30
        The most iterations over all of X.
    tol : float or None, default=None
        Stop once a move lowers the cost of its alignments by less than this share. None is 0.003,
        as the default start is near a minimum already. With `init` it is 0.
    n_jobs : int or None, default=None
        Threads. None is one, and -1 is all cores.

    Returns
    -------
    barycenter : ndarray of shape (length, channels)

    References
    ----------
    .. [1] F. Petitjean, A. Ketterlin and P. Gançarski, "A global averaging method for dynamic time
       warping, with applications to clustering", Pattern Recognition 44(3), 2011.

    Examples
    --------
    >>> from skdtwnys.cluster import barycenter
    >>> barycenter([[0, 4, 0, 0, 0], [0, 0, 5, 0, 0], [0, 0, 0, 6, 0]]).max().round(6).item()
    5.0
    """
    measure = read_measure(window, "cpu", metric, metric_params)
    if not measure.metric.has_average:
        names = ", ".join(repr(name) for name, kind in METRICS.items() if kind.has_average)
        raise ValueError(
            f"Series can be averaged under {names}, but not under metric={metric!r}. For their "
            "most central member, use DTWKMeans(1, metric=...)."
        )
    check_count("length", length, also=[None])
    reading = read_collection(X)
    if length is not None:
        n_bytes = 4096 * length * reading.series.channels
        check_memory(n_bytes, f"length={length:,}", "Ask for a shorter barycentre.")
    if tol is None:
        tol = 3e-3 if init is None else 0
    stopping, threads = read_stopping(max_iter, tol), resolve_threads(n_jobs)
    series, dtype = reading.series, reading.series.values.dtype
    members = distinct(series, read_weights(weights, X, reading, "weights"))
    working = np.float64 if measure.metric.needs_float64 else dtype
    space = Space(measure, astype(series, working), threads)

    if init is None:
        if length is None:  # the margin keeps rounding from settling an even split
            middle = members.weights.cumsum().searchsorted(0.5 - 1e-9)
            length = int(lengths(series, members.ids[middle]))
        start = _quick_start(space, members, length)
    else:
        given = read_starts([init], reading)
        start = given.values if length is None else stretched(given, only(0), length)
    centre = averaged(space, members, start.astype(working), *stopping)
    return centre.astype(dtype).reshape(-1, series.channels)


def _quick_start(space: Space, members: Members, length: int) -> np.ndarray:
    random = np.random.RandomState(0)
    if space.fits_float32:
        few = draw(members, _PROBES, random)
        central = space.member(few.ids[len(few.ids) // 2])
        if is_resolved(central, few, space.nearest([central], few.ids)[1]):
            space = space.astype(np.float32)
    return warm_start(space, members, length, random)
