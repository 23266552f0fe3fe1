"""How well clusters of series stand apart."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state, column_or_1d

from skdtwnys._engine.packed import count, section, shuffled_ids, take
from skdtwnys._engine.pairwise import TILE, cross_distances, self_distances
from skdtwnys._engine.schedule import spans
from skdtwnys._memory import check_memory
from skdtwnys._parameters import check_count
from skdtwnys._progress import progress
from skdtwnys._validation import check_pairing, read_collection, read_measure, resolve_threads

_BLOCK = 32 * TILE  # series on each side of the distances that are held at once


def silhouette_score(
    X: Any,
    labels: ArrayLike,
    *,
    metric: str | Callable[[np.ndarray, np.ndarray], float] = "dtw",
    metric_params: dict[str, Any] | None = None,
    window: int | float | None = None,
    sample_size: int | None = None,
    random_state: int | np.random.RandomState | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> float:
    """The mean silhouette coefficient, from -1 to 1. Higher means better separated clusters.

    A series' coefficient is ``(b - a) / max(a, b)``, where a is its mean distance to the rest of
    its cluster and b is that to the nearest other cluster. It is 0 for a series that is alone.
    Every pair is measured, but the memory needed is only that of ``n_series * n_clusters`` numbers.

    Parameters
    ----------
    X : array-like of shape (n_series, length[, channels]), or a sequence of series
        Lengths may differ. Trailing NaN is padding.
    labels : array-like of shape (n_series,)
        Each series' cluster.
    metric, metric_params, window
        As in :func:`~skdtwnys.distances.distance`.
    sample_size : int or None, default=None
        Estimate the mean from the coefficients of so many series, each measured against all of X.
        The time then grows with the number of series, and not with its square.
    random_state : int, RandomState or None, default=None
        Seeds the sample.
    n_jobs : int or None, default=None
        Threads. None is one, and -1 is all cores.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    score : float

    References
    ----------
    .. [1] P. J. Rousseeuw, "Silhouettes: a graphical aid to the interpretation and validation of
       cluster analysis", Journal of Computational and Applied Mathematics 20, 1987.

    Examples
    --------
    >>> from skdtwnys.metrics import silhouette_score
    >>> silhouette_score([[0, 1, 1], [0, 0, 1], [5, 5], [5]], ["rise", "rise", "flat", "flat"])
    1.0
    """
    check_count("sample_size", sample_size, also=[None])
    measure, threads = read_measure(window, "cpu", metric, metric_params), resolve_threads(n_jobs)
    reading = read_collection(X)
    check_pairing(X, reading.origin, labels, "labels")
    series, n = reading.series, count(reading.series)
    clusters = _read_clusters(labels, n)
    sizes = np.bincount(clusters)
    is_sampled = sample_size is not None and sample_size < n
    ids = np.arange(n)
    if is_sampled:
        ids = shuffled_ids(series, check_random_state(random_state))[:sample_size]
    judged = take(series, ids) if is_sampled else series
    check_memory(8 * len(ids) * len(sizes), f"{len(sizes):,} clusters", "Set a sample_size.")
    sums = np.zeros((len(ids), len(sizes)))

    def add(distances: np.ndarray, rows: tuple[int, int], columns: tuple[int, int]) -> None:
        own = clusters[slice(*columns)]
        present, firsts = np.unique(np.sort(own), return_index=True)
        ordered = distances[:, own.argsort(kind="stable")]
        sums[slice(*rows), present] += np.add.reduceat(ordered, firsts, 1, np.float64)

    is_mirrored = measure.metric.is_symmetric and not is_sampled
    with progress(verbose, "Pairs", math.comb(n, 2) if is_mirrored else n * len(ids)) as advance:
        for rows in spans(len(ids), _BLOCK):
            block = section(judged, *rows)
            for columns in spans(rows[0] if is_mirrored else n, _BLOCK):
                others = section(series, *columns)
                distances = cross_distances(measure, block, others, threads, advance)
                distances[ids[slice(*rows), None] == np.arange(*columns)] = 0
                add(distances, rows, columns)
                if is_mirrored:
                    add(distances.T, columns, rows)
            if is_mirrored:
                add(self_distances(measure, block, threads, advance), rows, rows)
    return float(_coefficients(sums, clusters[ids], sizes).mean())


def _read_clusters(labels: ArrayLike, n: int) -> np.ndarray:
    clusters, names = pd.factorize(column_or_1d(labels))
    if len(clusters) != n:
        raise ValueError(f"X has {n} series, but labels has {len(clusters)} entries.")
    if clusters.min() < 0:
        raise ValueError(f"The label of series {clusters.argmin()} is missing.")
    if not 2 <= len(names) < n:
        raise ValueError(
            f"A silhouette needs 2 or more clusters, and more series than clusters; got "
            f"{len(names)} cluster(s) of {n} series."
        )
    return clusters


def _coefficients(sums: np.ndarray, clusters: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """From each series' summed distance to each cluster. It overwrites those."""
    own, fellows = (np.arange(len(sums)), clusters), sizes[clusters] - 1
    within = sums[own] / np.maximum(fellows, 1)
    sums /= sizes
    sums[own] = np.inf
    between = sums.min(axis=1)
    larger = np.maximum(within, between)
    return np.where(fellows > 0, between - within, 0) / np.where(larger > 0, larger, 1)
