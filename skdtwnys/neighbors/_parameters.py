"""The parameters that every search takes: their defaults, documentation and checks."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from textwrap import dedent, indent
from typing import Any

import numpy as np

from skdtwnys._base import Estimator
from skdtwnys._parameters import check_choice, check_count, is_number
from skdtwnys._search.index import Settings
from skdtwnys._validation import read_measure, resolve_threads

_PARAMETERS = """\
n_neighbors : int, default=5
    Neighbours to find.
recall : float in (0, 1], default=0.99
    Share of the true neighbours to find, on average. 1.0 is a guarantee: the result is that of
    brute force, ties included. The search is also exact wherever that is nearly as fast.
n_candidates : int or None, default=None
    Instead of aiming at a `recall` under 1, re-rank a fixed shortlist of this many series. Radius
    queries are then exact.
method : {"mds", "le"}, default="mds"
    The embedding that ranks candidates, as in :class:`NystromDTWEmbedding`.
n_components : int or "auto", default="auto"
    Width of the embedding.
n_landmarks : int or "auto", default="auto"
    Series that every query is compared with, to place it in the embedding.
metric : str or callable, default="dtw"
    As in :func:`~skdtwnys.distances.distance`.
metric_params : dict or None, default=None
    The metric's parameters, such as ``{"c": 0.5}`` for ``"msm"``.
window : int, float or None, default=None
    Sakoe-Chiba radius, as in :func:`~skdtwnys.distances.dtw`.
scale : {None, "series", "channel"}, default=None
    Standardise the stored series and every query, as :class:`~skdtwnys.preprocessing.SeriesScaler`
    does with this value of `per`.
n_jobs : int or None, default=None
    Threads. None is one, and -1 is all cores.
device : {"cpu", "cuda"}, default="cpu"
    Where distances are computed.
random_state : int, RandomState or None, default=None
    Seeds the choice of landmarks and of calibration queries.
verbose : bool, default=False
    Show progress bars."""

_ATTRIBUTES = """\
is_exact_ : bool
    Whether every query is sure to get its true `n_neighbors` nearest, with the present parameters.
recall_ : float
    Recall measured during `fit`, with the parameters of that time, on a small sample of series
    that played no part in the calibration.
n_samples_fit_ : int
    Series ever stored, which is the next index. Removed ones count.
indices_ : ndarray of shape (n_remaining,)
    Indices of the series that have not been removed, ascending.
n_channels_in_ : int
    Channels of the stored series.
n_features_in_ : int
    Steps of the training series, if all came with the same number."""


_REFERENCES = """\
References
----------
.. [1] Y. Sawamura, A. Hayashi and N. Suematsu, "Fast similarity search of time series data
   using the Nyström method" (in Japanese).
.. [2] E. Keogh, "Exact indexing of dynamic time warping", 2002."""


def documented[Class: type](estimator: Class) -> Class:
    """Fill the shared entries into a class's docstring."""
    if estimator.__doc__:
        summary, _, body = estimator.__doc__.partition("\n")
        body = dedent(body).replace("{search parameters}", _PARAMETERS)
        body = body.replace("{search attributes}", _ATTRIBUTES)
        body = body.replace("{search references}", _REFERENCES)
        estimator.__doc__ = f"{summary}\n{indent(body, '    ')}"
    return estimator


@dataclass(eq=False, repr=False)
class SearchParameters(Estimator):
    """A dataclass, so that each estimator's flat signature is written once."""

    n_neighbors: int = 5
    _: KW_ONLY
    recall: float = 0.99
    n_candidates: int | None = None
    method: str = "mds"
    n_components: int | str = "auto"
    n_landmarks: int | str = "auto"
    metric: str | Callable[[np.ndarray, np.ndarray], float] = "dtw"
    metric_params: dict[str, Any] | None = None
    window: int | float | None = None
    scale: str | None = None
    n_jobs: int | None = None
    device: str = "cpu"
    random_state: int | np.random.RandomState | None = None
    verbose: bool = False

    def _settings(self, n_neighbors: int | None = None) -> Settings:
        settings = self._portable_settings(n_neighbors)
        settings.measure.backend.check_available()
        return settings

    def _portable_settings(self, n_neighbors: int | None) -> Settings:
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        check_count("n_neighbors", k)
        if not (is_number(self.recall) and 0 < self.recall <= 1):
            raise ValueError(f"recall must be a number in (0, 1]; got {self.recall!r}.")
        check_count("n_candidates", self.n_candidates, also=[None])
        if self.n_candidates is not None and self.n_candidates < k:
            raise ValueError(f"n_candidates={self.n_candidates} is fewer than n_neighbors={k}.")
        check_choice("method", self.method, ("mds", "le"))
        if self.scale is not None:
            check_choice("scale", self.scale, ("series", "channel"))
        check_count("n_components", self.n_components, also=["auto"])
        check_count("n_landmarks", self.n_landmarks, also=["auto"])
        return Settings(
            read_measure(self.window, self.device, self.metric, self.metric_params),
            int(k),
            float(self.recall),
            None if self.recall == 1 else self.n_candidates and int(self.n_candidates),
            self.method,
            None if self.n_components == "auto" else int(self.n_components),
            None if self.n_landmarks == "auto" else int(self.n_landmarks),
            self.n_jobs,
            resolve_threads(self.n_jobs),
            self.verbose,
        )
