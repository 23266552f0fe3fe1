"""Distances of one pair, and of all pairs."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skdtwnys._engine.packed import count
from skdtwnys._engine.pairwise import cross_distances, pair_distance, self_distances
from skdtwnys._progress import progress
from skdtwnys._saving.names import public
from skdtwnys._validation import (
    check_channels,
    read_collection,
    read_measure,
    resolve_measure,
    resolve_threads,
)
from skdtwnys._validation.pairs import read_pair
from skdtwnys._validation.series import refuse_bare_series


@public("skdtwnys.distances")
def distance(
    a: ArrayLike,
    b: ArrayLike,
    *,
    metric: Any = "dtw",
    metric_params: dict[str, Any] | None = None,
    window: int | float | None = None,
) -> float:
    """The elastic distance between two series.

    Parameters
    ----------
    a, b : array-like of shape (length,) or (length, channels)
        The lengths may differ. Trailing NaN is padding.
    metric : str or callable, default="dtw"
        "dtw" [1]_, "ddtw" [2]_, "wdtw" [3]_, "adtw" [4]_, "msm" [5]_, "twe" [6]_, "erp" [7]_,
        "lcss" [8]_ or "frechet" [9]_. A callable takes two arrays of shape (length, channels), and
        returns their distance.
    metric_params : dict, optional
        The metric's parameters, or a callable's keywords. The defaults are ``independent=False``
        for "dtw"; ``g=0.05`` for "wdtw"; ``warp_penalty=1`` for "adtw"; ``c=1, independent=True``
        for "msm"; ``nu=0.001, lmbda=1`` for "twe"; ``g=0, g_arr=None`` for "erp"; and
        ``epsilon=1`` for "lcss".
    window : int, float or None, default=None
        Sakoe-Chiba radius: an int counts steps, a float in [0, 1] is a share of the longer
        series, rounded up, and None is unconstrained.

    Returns
    -------
    distance : float

    References
    ----------
    .. [1] H. Sakoe and S. Chiba, "Dynamic programming algorithm optimization for spoken word
       recognition", IEEE Transactions on Acoustics, Speech, and Signal Processing 26(1), 1978.
    .. [2] E. Keogh and M. Pazzani, "Derivative dynamic time warping", SIAM International Conference
       on Data Mining, 2001.
    .. [3] Y.-S. Jeong, M. K. Jeong and O. A. Omitaomu, "Weighted dynamic time warping for time
       series classification", Pattern Recognition 44(9), 2011.
    .. [4] M. Herrmann and G. I. Webb, "Amercing: an intuitive and effective constraint for dynamic
       time warping", Pattern Recognition 137, 2023.
    .. [5] A. Stefan, V. Athitsos and G. Das, "The move-split-merge metric for time series", IEEE
       Transactions on Knowledge and Data Engineering 25(6), 2013.
    .. [6] P.-F. Marteau, "Time warp edit distance with stiffness adjustment for time series
       matching", IEEE Transactions on Pattern Analysis and Machine Intelligence 31(2), 2009.
    .. [7] L. Chen and R. Ng, "On the marriage of Lp-norms and edit distance", VLDB, 2004.
    .. [8] M. Vlachos, G. Kollios and D. Gunopulos, "Discovering similar multidimensional
       trajectories", ICDE, 2002.
    .. [9] T. Eiter and H. Mannila, "Computing discrete Fréchet distance", Technical Report CD-TR
       94/64, TU Vienna, 1994.

    Examples
    --------
    >>> from skdtwnys.distances import distance
    >>> distance([1, 2, 3], [1, 2, 2, 3], metric="msm", metric_params={"c": 0.5})
    0.5
    """
    return pair_distance(read_measure(window, "cpu", metric, metric_params), *read_pair(a, b))


@public("skdtwnys.distances")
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

    References
    ----------
    .. [1] H. Sakoe and S. Chiba, "Dynamic programming algorithm optimization for spoken word
       recognition", IEEE Transactions on Acoustics, Speech, and Signal Processing 26(1), 1978.

    Examples
    --------
    >>> from skdtwnys.distances import dtw
    >>> dtw([1, 2, 3], [1, 2, 2, 3])
    0.0
    >>> dtw([0, 3, 0], [0, 0, 4], window=0)
    5.0
    """
    return distance(a, b, window=window)


def pairwise_distances(
    X: Any,
    Y: Any = None,
    *,
    metric: Any = "dtw",
    metric_params: dict[str, Any] | None = None,
    window: int | float | None = None,
    n_jobs: int | None = None,
    device: str = "cpu",
    verbose: bool = False,
) -> np.ndarray:
    """The distance between every series of X and every series of Y.

    Parameters
    ----------
    X : array-like of shape (n_series, length[, channels]), or a sequence of series
        Lengths may differ. Trailing NaN is padding.
    Y : same forms as X, default=None
        None compares X with itself, computing each pair once.
    metric, metric_params, window
        As in :func:`distance`.
    n_jobs : int or None, default=None
        Threads. None is one, and -1 is all cores.
    device : {"cpu", "cuda"}, default="cpu"
        Where distances are computed.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    distances : ndarray of shape (len(X), len(Y))
        float32 if all input is float32, otherwise float64.

    Examples
    --------
    >>> from skdtwnys.distances import pairwise_distances
    >>> pairwise_distances([[1, 2, 3]], [[1, 2, 2, 3], [1, 4, 5]], metric="frechet")
    array([[0., 2.]])
    """
    measure = resolve_measure(window, device, metric, metric_params)
    threads = resolve_threads(n_jobs)
    first = read_collection(X)
    rows = first.series
    if Y is None:
        with progress(verbose, "Pairs", math.comb(count(rows), 2)) as advance:
            return self_distances(measure, rows, threads, advance)
    second = read_collection(Y, "Y", channel_names=first.channel_names)
    columns = second.series
    refuse_bare_series(first, columns.channels, "X")
    refuse_bare_series(second, rows.channels, "Y")
    check_channels(rows.channels, columns.channels, "X", "Y")
    with progress(verbose, "Pairs", count(rows) * count(columns)) as advance:
        return cross_distances(measure, rows, columns, threads, advance)


def pairwise_dtw(
    X: Any,
    Y: Any = None,
    *,
    window: int | float | None = None,
    n_jobs: int | None = None,
    device: str = "cpu",
    verbose: bool = False,
) -> np.ndarray:
    """:func:`pairwise_distances` under DTW.

    Examples
    --------
    >>> from skdtwnys.distances import pairwise_dtw
    >>> pairwise_dtw([[1, 2, 3], [1, 2, 2, 3], [1, 2, 5]])
    array([[0., 0., 2.],
           [0., 0., 2.],
           [2., 2., 0.]])
    """
    return pairwise_distances(X, Y, window=window, n_jobs=n_jobs, device=device, verbose=verbose)
