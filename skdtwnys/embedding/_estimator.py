"""The embedding as a scikit-learn transformer."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from skdtwnys._atomic import atomic
from skdtwnys._base import Estimator
from skdtwnys._engine.metrics import METRICS
from skdtwnys._engine.packed import count, pack, section, shuffled_ids, take, unpack
from skdtwnys._engine.pairwise import cross_distances, self_distances
from skdtwnys._engine.schedule import spans, working_bytes
from skdtwnys._kernels.layout import Packed
from skdtwnys._memory import check_memory
from skdtwnys._parameters import check_choice, check_count, is_number
from skdtwnys._progress import progress
from skdtwnys._saving.names import public
from skdtwnys._validation import (
    check_fitted_distance,
    distance_of,
    read_for_fit,
    read_like_fit,
    resolve_measure,
    resolve_threads,
)
from skdtwnys.embedding._landmarks import MAX_LANDMARKS, check_landmark_count
from skdtwnys.embedding._laplacian import Eigenmap, fit_eigenmap, without_rough_axes
from skdtwnys.embedding._mds import Scaling, bounded, fit_scaling, without_unstable_axes

_BLOCK_VALUES = 2**21


@public("skdtwnys")
@atomic
class NystromDTWEmbedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Euclidean coordinates for series, from their DTW distances to a few landmarks.

    `fit` embeds the landmarks; `transform` places any series among them by the Nyström method
    [1]_, [2]_.

    Parameters
    ----------
    n_components : int, default=30
        Width of the output, at most 20,000. Axes too weak to place new series on are zero.
    method : {"mds", "le"}, default="mds"
        Classical multidimensional scaling [3]_, which keeps distances, or Laplacian eigenmaps [4]_,
        which keep neighbourhoods.
    n_landmarks : int, default=256
        Series drawn at random as landmarks; all of them if there are fewer. At most 20,000.
    n_neighbors : int or None, default=None
        For ``"le"``: neighbours of each landmark in the graph. None is 5 √landmarks.
    bandwidth : float or None, default=None
        For ``"le"``: t in the edge weight ``exp(-d² / t)``. None is the median d² of the edges,
        and ``np.inf`` gives 0/1 weights.
    metric : str or callable, default="dtw"
        As in :func:`~skdtwnys.distances.distance`. With ``"precomputed"``, X holds distances to the
        training series, a column for each.
    metric_params : dict or None, default=None
        The metric's parameters, such as ``{"c": 0.5}`` for ``"msm"``.
    window : int, float or None, default=None
        Sakoe-Chiba radius, as in :func:`~skdtwnys.distances.dtw`.
    n_jobs : int or None, default=None
        Threads. None is one, and -1 is all cores.
    device : {"cpu", "cuda"}, default="cpu"
        Where distances are computed.
    random_state : int, RandomState or None, default=None
        Seeds the choice of landmarks.
    verbose : bool, default=False
        Show progress bars.

    Attributes
    ----------
    landmark_indices_ : ndarray of shape (n_landmarks,)
        Positions of the landmarks in the training data.
    landmarks_ : list of ndarray of shape (length, channels)
        The landmarks. Absent with ``metric="precomputed"``.
    eigenvalues_ : ndarray of shape (n_components,)
        For ``"mds"``, of the centred kernel, descending. For ``"le"``, of ``L e = λ D e``,
        ascending, without the constant solution.
    affinity_matrix_ : ndarray of shape (n_landmarks, n_landmarks)
        For ``"le"``: the graph's weights W.
    n_channels_in_ : int
        Channels of the training series.
    n_features_in_ : int
        Steps of the training series, if all came with the same number.

    References
    ----------
    .. [1] Y. Sawamura, A. Hayashi and N. Suematsu, "Fast similarity search of time series data
       using the Nyström method" (in Japanese).
    .. [2] Y. Bengio et al., "Learning eigenfunctions links spectral embedding and kernel PCA",
       Neural Computation, 2004.
    .. [3] W. S. Torgerson, "Theory and methods of scaling", Wiley, 1958.
    .. [4] M. Belkin and P. Niyogi, "Laplacian eigenmaps for dimensionality reduction and data
       representation", Neural Computation 15(6), 2003.

    Examples
    --------
    >>> from skdtwnys import NystromDTWEmbedding
    >>> from skdtwnys.datasets import make_cbf
    >>> X, y = make_cbf(300, random_state=0)
    >>> NystromDTWEmbedding(2, random_state=0).fit_transform(X).shape
    (300, 2)
    """

    def __init__(
        self,
        n_components: int = 30,
        *,
        method: str = "mds",
        n_landmarks: int = 256,
        n_neighbors: int | None = None,
        bandwidth: float | None = None,
        metric: str | Callable[[np.ndarray, np.ndarray], float] = "dtw",
        metric_params: dict[str, Any] | None = None,
        window: int | float | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
        random_state: int | np.random.RandomState | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.n_landmarks = n_landmarks
        self.n_neighbors = n_neighbors
        self.bandwidth = bandwidth
        self.metric = metric
        self.metric_params = metric_params
        self.window = window
        self.n_jobs = n_jobs
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose landmarks and embed them.

        Parameters
        ----------
        X : array-like of shape (n_series, length[, channels]), or a sequence of series
            Lengths may differ. Trailing NaN is padding.
        y : ignored

        Returns
        -------
        self : NystromDTWEmbedding
        """
        self._check_parameters()
        for stale in ("affinity_matrix_", "_landmarks"):
            self.__dict__.pop(stale, None)
        random = check_random_state(self.random_state)
        if self._is_precomputed:
            distances = self._choose_among_precomputed(X, random)
        else:
            distances = self._choose_among_series(X, y, random)
        self._embed_landmarks(distances)
        self._fitted_distance = distance_of(self)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Embed series.

        Parameters
        ----------
        X : array-like of shape (n_series, length[, channels]), or a sequence of series
            Lengths may differ. Trailing NaN is padding.

        Returns
        -------
        coordinates : ndarray of shape (n_series, n_components)
        """
        check_is_fitted(self)
        check_fitted_distance(self, self._fitted_distance)
        if self._is_precomputed:
            distances = self._read_distances(X, reset=False)
            self._check_room(len(distances))
            return self._extend(distances[:, self.landmark_indices_])

        reading = read_like_fit(self, X)
        series, landmarks = reading.series, pack(*self._landmarks)
        measure = resolve_measure(self.window, self.device, self.metric, self.metric_params)
        threads = resolve_threads(self.n_jobs)
        self._check_room(count(series))
        coordinates = np.empty((count(series), self._n_features_out))
        widest = max(count(landmarks), self._n_features_out)
        rows = max(1, min(_BLOCK_VALUES, working_bytes() // 64) // widest)
        with progress(self.verbose, "Pairs", count(series) * count(landmarks)) as advance:
            for start, stop in spans(count(series), rows):
                block = section(series, start, stop)
                distances = cross_distances(measure, block, landmarks, threads, advance)
                coordinates[start:stop] = self._extend(distances)
        return self._indexed_by_id(coordinates, reading.origin)

    @property
    def landmarks_(self) -> list[np.ndarray]:
        check_is_fitted(self)
        return unpack(Packed(*self._landmarks))

    @property
    def _is_precomputed(self) -> bool:
        return isinstance(self.metric, str) and self.metric == "precomputed"

    @property
    def _is_euclidean(self) -> bool:
        """Then MDS is PCA: a projection, which cannot make any distance longer."""
        is_squared = self.metric in ("dtw", "ddtw", "wdtw", "adtw")
        return is_squared and self.window == 0 and np.ptp(np.diff(self._landmarks[1])) == 0

    @property
    def _n_features_out(self) -> int:
        return len(self.eigenvalues_)

    def _check_parameters(self) -> None:
        check_count("n_components", self.n_components)
        if self.n_components > MAX_LANDMARKS:
            raise ValueError(
                f"n_components={self.n_components:,} would take {8e-6 * self.n_components:,.1f} MB "
                f"for each series, nearly all zeros; it is limited to {MAX_LANDMARKS:,}."
            )
        check_choice("method", self.method, ("mds", "le"))
        check_count("n_landmarks", self.n_landmarks)
        check_count("n_neighbors", self.n_neighbors, also=[None])
        if self.bandwidth is not None and not (is_number(self.bandwidth) and self.bandwidth > 0):
            raise ValueError(f"bandwidth must be None or a number > 0; got {self.bandwidth!r}.")
        if not callable(self.metric):
            check_choice("metric", self.metric, (*METRICS, "precomputed"))
        if self._is_precomputed and (self.window is not None or self.metric_params):
            raise ValueError("window and metric_params cannot apply to precomputed distances.")

    def _check_room(self, n_series: int) -> None:
        width = self._n_features_out
        what = f"{width:,} coordinates for each of {n_series:,} series"
        check_memory(8 * width * n_series, what, "Lower n_components, or transform in batches.")

    def _choose_among_series(self, X: Any, y: Any, random: np.random.RandomState) -> np.ndarray:
        measure = resolve_measure(self.window, self.device, self.metric, self.metric_params)
        series = read_for_fit(self, X, y).series
        self.landmark_indices_ = shuffled_ids(series, random)[: self.n_landmarks].copy()
        check_landmark_count(len(self.landmark_indices_))
        landmarks = take(series, self.landmark_indices_)
        self._landmarks = landmarks.values, landmarks.offsets, landmarks.channels
        with progress(self.verbose, "Pairs", math.comb(count(landmarks), 2)) as advance:
            return self_distances(measure, landmarks, resolve_threads(self.n_jobs), advance)

    def _choose_among_precomputed(self, X: Any, random: np.random.RandomState) -> np.ndarray:
        distances = self._read_distances(X, reset=True)
        if distances.shape[0] != distances.shape[1]:
            raise ValueError(f"Precomputed distances must be square in fit; got {distances.shape}.")
        self.landmark_indices_ = random.permutation(len(distances))[: self.n_landmarks].copy()
        check_landmark_count(len(self.landmark_indices_))
        distances = distances[np.ix_(self.landmark_indices_, self.landmark_indices_)]
        if not np.allclose(distances, distances.T, rtol=1e-4, atol=1e-6 * distances.max()):
            raise ValueError("Precomputed distances must be symmetric in fit.")
        return (distances + distances.T) / 2

    def _read_distances(self, X: Any, reset: bool) -> np.ndarray:
        floats = [np.float64, np.float32]
        return validate_data(self, X, reset=reset, dtype=floats, ensure_non_negative=True)

    def _embed_landmarks(self, distances: np.ndarray) -> None:
        # Working in a power-of-two unit is exact, and keeps squares in range at any scale.
        self._unit = math.ldexp(1, math.frexp(distances.max())[1])
        costs = self._costs(distances)
        model: Scaling | Eigenmap
        if self.method == "mds":
            noise = max(1e-10, 4 * float(np.finfo(distances.dtype).eps))
            model = fit_scaling(costs, self.n_components, noise=noise)
            if not self._is_euclidean:
                model = without_unstable_axes(model, costs, noise)
            with np.errstate(over="ignore"):
                self.eigenvalues_ = model.eigenvalues * self._unit * self._unit
        else:
            bandwidth = self.bandwidth and self.bandwidth / self._unit / self._unit
            model, self.affinity_matrix_ = fit_eigenmap(
                costs, self.n_components, self.n_neighbors, bandwidth
            )
            model = without_rough_axes(model)
            self.eigenvalues_ = model.eigenvalues
        self._fitted_method, self._model = self.method, model._asdict()
        self._is_bounded = True  # one that was saved in format 2 answers as it did then

    def _costs(self, distances: np.ndarray) -> np.ndarray:
        return (distances.astype(np.float64) / self._unit) ** 2

    def _extend(self, distances: np.ndarray) -> np.ndarray:
        costs = self._costs(distances)
        if self._fitted_method == "le":
            return Eigenmap(**self._model).extend(costs)
        coordinates = Scaling(**self._model).extend(costs)
        return (bounded(coordinates, costs) if self._is_bounded else coordinates) * self._unit

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = not self._is_precomputed
        tags.input_tags.pairwise = tags.input_tags.positive_only = self._is_precomputed
        return tags
