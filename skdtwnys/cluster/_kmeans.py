"""k-means as a scikit-learn clusterer."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from skdtwnys._atomic import atomic
from skdtwnys._base import Estimator
from skdtwnys._clustering.kmeans import KMeans
from skdtwnys._clustering.members import Members, distinct, grouped
from skdtwnys._clustering.space import Space
from skdtwnys._engine.packed import count, joined, lengths, unpack
from skdtwnys._kernels.layout import Packed
from skdtwnys._memory import check_memory
from skdtwnys._parameters import check_count
from skdtwnys._progress import progress
from skdtwnys._saving.names import public
from skdtwnys._validation import (
    Reading,
    check_fitted_distance,
    distance_of,
    read_for_fit,
    read_like_fit,
    read_measure,
    resolve_threads,
)
from skdtwnys.cluster._arguments import read_starts, read_stopping, read_weights


@public("skdtwnys")
@atomic
class DTWKMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator):
    """k-means for series, under DTW or another elastic metric.

    Under "dtw", "adtw" and "wdtw", each centre is the :func:`~skdtwnys.cluster.barycenter` of its
    cluster [1]_. Other metrics have no such average, so each centre is a member (k-medoids).

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    window : int, float or None, default=None
        Sakoe-Chiba radius, as in :func:`~skdtwnys.distances.dtw`.
    metric : str or callable, default="dtw"
        As in :func:`~skdtwnys.distances.distance`.
    metric_params : dict or None, default=None
        The metric's parameters, such as ``{"c": 0.5}`` for ``"msm"``.
    init : n_clusters series, or None, default=None
        The centres to start from. None finds them by clustering an embedding of a sample.
    n_init : int, default=1
        Starts to try, of which the least inertia wins. With `init` there is one.
    max_iter : int, default=100
        The most iterations over all the series, in each start.
    tol : float, default=3e-3
        Stop once an iteration lowers the inertia by less than this share.
    n_jobs : int or None, default=None
        Threads. None is one, and -1 is all cores. The result does not depend on it.
    random_state : int, RandomState or None, default=None
        Seeds the starts. With a seed, the order of the series does not matter.
    verbose : bool, default=False
        Show progress.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, length, channels), or list of ndarray
        A list if the training series differ in length: each centre then has that of a central
        member. Unless `init` is given, the largest cluster comes first.
    labels_ : ndarray of shape (n_series,)
        Each training series' nearest centre, as from `predict`.
    inertia_ : float
        The weighted sum of the squared distances to those centres.
    medoid_indices_ : ndarray of shape (n_clusters,)
        Each cluster's most central member: the position in the training data of the one that is
        nearest to its centre.
    n_iter_ : int
        Iterations over all the series, in the start that won.
    n_channels_in_ : int
        Channels of the training series.
    n_features_in_ : int
        Steps of the training series, if all came with the same number.

    References
    ----------
    .. [1] F. Petitjean, A. Ketterlin and P. Gançarski, "A global averaging method for dynamic time
       warping, with applications to clustering", Pattern Recognition 44(3), 2011.

    Examples
    --------
    >>> from skdtwnys import DTWKMeans
    >>> X = [[0, 5, 0, 0], [0, 0, 5, 0], [0, 0, 0, 4, 0], [3, 2, 1], [3, 3, 2, 1]]
    >>> DTWKMeans(2, random_state=0).fit_predict(X).tolist()
    [0, 0, 0, 1, 1]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        window: int | float | None = None,
        metric: str | Callable[[np.ndarray, np.ndarray], float] = "dtw",
        metric_params: dict[str, Any] | None = None,
        init: Any = None,
        n_init: int = 1,
        max_iter: int = 100,
        tol: float = 3e-3,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.window = window
        self.metric = metric
        self.metric_params = metric_params
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the clusters.

        Parameters
        ----------
        X : array-like of shape (n_series, length[, channels]), or a sequence of series
            Lengths may differ. Trailing NaN is padding.
        y : ignored
        sample_weight : array-like of shape (n_series,), default=None
            A weight of 2 counts a series twice. One of weight 0 only gets a label.

        Returns
        -------
        self : DTWKMeans
        """
        check_count("n_clusters", self.n_clusters)
        check_count("n_init", self.n_init)
        stopping = read_stopping(self.max_iter, self.tol)
        reading = read_for_fit(self, X, y)
        series, space = reading.series, self._space(reading.series)
        weights = read_weights(sample_weight, X, reading, "sample_weight")
        if count(series) < self.n_clusters:
            raise ValueError(
                f"n_samples={count(series)} should be >= n_clusters={self.n_clusters}."
            )
        init = None if self.init is None else space.measure.metric.prepared(self._init(reading))
        members, random = distinct(series, weights), check_random_state(self.random_state)
        with progress(self.verbose, "Iterations", None) as advance:
            kmeans = KMeans(self.n_clusters, init, self.n_init, stopping, random, advance)
            found = kmeans.run(space, members)

        sizes = np.bincount(found.labels, members.weights, self.n_clusters).round(12)
        order = np.argsort(-sizes, kind="stable") if init is None else range(self.n_clusters)
        chosen = [found.centres[cluster] for cluster in order]
        centres = [
            (values if source is None else unpack(series, [source])[0])
            .astype(series.values.dtype)
            .reshape(-1, series.channels)
            for values, source in chosen
        ]
        is_regular = np.ptp(lengths(series)) == np.ptp(list(map(len, centres))) == 0
        self.cluster_centers_ = np.stack(centres) if is_regular else centres
        self.n_iter_, self._fitted_distance = found.n_iter, distance_of(self)
        self.labels_, distances = self._nearest(space)
        self.inertia_ = _inertia(distances, weights)
        self.medoid_indices_ = self._medoids(members, distances, [each.source for each in chosen])
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Find each series' nearest centre.

        Parameters
        ----------
        X : array-like of shape (n_series, length[, channels]), or a sequence of series

        Returns
        -------
        labels : ndarray of shape (n_series,)
        """
        return self._nearest(self._space(self._read(X).series))[0]

    def transform(self, X: Any) -> np.ndarray:
        """Measure each series' distance to every centre.

        Parameters
        ----------
        X : array-like of shape (n_series, length[, channels]), or a sequence of series

        Returns
        -------
        distances : ndarray of shape (n_series, n_clusters)
        """
        reading = self._read(X)
        space, n, k = self._space(reading.series), count(reading.series), self._n_features_out
        check_memory(16 * n * k, f"{n:,} by {k:,} distances", "Transform in batches.")
        blocks = space.distances(self._prepared_centres(space), np.arange(n))
        return self._indexed_by_id(np.vstack([block.T for block in blocks]), reading.origin)

    def score(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of X, so that higher is better.

        It rises with `n_clusters` and with `window`. To choose those, use
        :func:`~skdtwnys.metrics.silhouette_score`.

        Parameters
        ----------
        X, y, sample_weight
            As in :meth:`fit`.

        Returns
        -------
        score : float
        """
        reading = self._read(X)
        weights = read_weights(sample_weight, X, reading, "sample_weight")
        return -_inertia(self._nearest(self._space(reading.series))[1], weights)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _init(self, reading: Reading) -> Packed:
        if isinstance(self.init, str):
            raise ValueError(f"init must be None, or a series for each cluster; got {self.init!r}.")
        init = read_starts(self.init, reading)
        if count(init) != self.n_clusters:
            raise ValueError(f"init has {count(init)} series, but n_clusters={self.n_clusters}.")
        return init

    def _read(self, X: Any) -> Reading:
        check_is_fitted(self)
        check_fitted_distance(self, self._fitted_distance)
        return read_like_fit(self, X)

    def _space(self, series: Packed) -> Space:
        measure = read_measure(self.window, "cpu", self.metric, self.metric_params)
        return Space(measure, measure.metric.prepared(series), resolve_threads(self.n_jobs))

    def _prepared_centres(self, space: Space) -> list[np.ndarray]:
        centres = joined([each.ravel() for each in self.cluster_centers_], self.n_channels_in_)
        return [each.ravel() for each in unpack(space.measure.metric.prepared(centres))]

    def _nearest(self, space: Space) -> tuple[np.ndarray, ...]:
        return space.nearest(self._prepared_centres(space), np.arange(count(space.series)))

    def _medoids(
        self, members: Members, distances: np.ndarray, sources: list[int | None]
    ) -> np.ndarray:
        groups = grouped(self.labels_[members.ids], self.n_clusters)
        if (filled := sum(len(places) > 0 for places in groups)) < self.n_clusters:
            warnings.warn(
                f"Number of distinct clusters ({filled}) found smaller than n_clusters "
                f"({self.n_clusters}). Possibly due to duplicate series in X, or to series at "
                "distance 0 from each other.",
                ConvergenceWarning,
                stacklevel=4,
            )
        medoids = np.empty(self.n_clusters, np.int64)
        for cluster, (places, source) in enumerate(zip(groups, sources, strict=True)):
            ids = members.ids[places] if len(places) else members.ids
            medoids[cluster] = ids[distances[ids].argmin()] if source is None else source
        return medoids

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        assert tags.transformer_tags is not None
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _inertia(distances: np.ndarray, weights: np.ndarray) -> float:
    with np.errstate(over="ignore"):
        return float(np.square(np.sqrt(weights) * distances).sum())
