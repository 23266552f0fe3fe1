"""The query methods, in scikit-learn's shapes, on top of any source of matches."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skdtwnys._engine.packed import count, offsets_of, take
from skdtwnys._kernels.layout import Packed
from skdtwnys._parameters import check_choice, is_number
from skdtwnys._search.collection import spread_ids
from skdtwnys._search.index import Settings
from skdtwnys._search.matches import Goal, Matches, check_room, has_room
from skdtwnys._validation import read_collection, read_like_fit
from skdtwnys.neighbors._parameters import SearchParameters

_SAMPLE = 32  # queries


class NearestQueries(SearchParameters, ABC):
    n_samples_fit_: int

    @abstractmethod
    def _search(self, settings: Settings, queries: Packed | None, goal: Goal) -> Matches:
        """Matches for the queries, or for every stored series if there are none."""

    @abstractmethod
    def _stored(self, ids: np.ndarray) -> list[np.ndarray]:
        """Some of the stored series, in any order."""

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Find each query's nearest stored series.

        Parameters
        ----------
        X : array-like of shape (n_queries, length[, channels]), sequence of series, or None
            None asks for each stored series' neighbours among the others.
        n_neighbors : int or None, default=None
            None takes the estimator's.
        return_distance : bool, default=True
            Whether to return the distances too.

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            True distances, if `return_distance`. Rows are sorted by (distance, index).
        indices : ndarray of shape (n_queries, n_neighbors)
        """
        settings = self._settings(n_neighbors)
        _, ids, distances = self._nearest(X, settings, settings.k)
        ids = ids.reshape(-1, settings.k)
        return (distances.reshape(ids.shape), ids) if return_distance else ids

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """The result of :meth:`kneighbors` as a sparse graph.

        Parameters
        ----------
        X : array-like of shape (n_queries, length[, channels]), sequence of series, or None
            None asks for each stored series' neighbours among the others.
        n_neighbors : int or None, default=None
            None takes the estimator's.
        mode : {"connectivity", "distance"}, default="connectivity"
            Whether an edge holds 1 or the distance. Distances of zero are stored.

        Returns
        -------
        graph : CSR matrix of shape (n_queries, n_samples_fit_)
        """
        check_mode(mode)
        settings = self._settings(n_neighbors)
        return self._graph(self._nearest(X, settings, settings.k), mode)

    def _nearest(self, X: Any, settings: Settings, k: int) -> Matches:
        queries = self._read_queries(X)
        available = self.n_samples_fit_ - (X is None)
        if k > available:
            raise ValueError(
                f"{k} neighbours are needed, but only {available} series can be neighbours "
                f"(n_samples_fit={self.n_samples_fit_}). Lower n_neighbors."
            )
        return self._matches(settings, queries, Goal(k))

    def _read_queries(self, X: Any) -> Packed | None:
        if not self.__sklearn_is_fitted__():  # the stock check is a tenth of a lone query's time
            check_is_fitted(self)
        return None if X is None else read_like_fit(self, X).series

    def _matches(self, settings: Settings, queries: Packed | None, goal: Goal) -> Matches:
        self._check_room(settings, queries, goal)
        if queries is not None:
            return self._search(settings, queries, goal)
        found = self._search(settings.with_room_for_self(), None, goal.with_room_for_self())
        return found.without(np.arange(self.n_samples_fit_), goal.k)

    def _check_room(self, settings: Settings, queries: Packed | None, goal: Goal) -> None:
        """Refuse a result that cannot fit. For a radius, a sample of the queries tells its size."""
        n_queries = self.n_samples_fit_ if queries is None else count(queries)
        copies = 2 if queries is None else 1  # dropping each series' own match makes another
        if goal.k is not None:
            check_room(n_queries * goal.k, copies)
        elif n_queries > _SAMPLE and not has_room(n_queries * self.n_samples_fit_, copies):
            ids = spread_ids(n_queries, _SAMPLE)
            sample = take(queries, ids) if queries else read_collection(self._stored(ids)).series
            counts = self._search(settings._replace(verbose=False), sample, goal).counts
            at_least = counts.mean() - 2 * counts.std() / _SAMPLE**0.5
            check_room(n_queries * at_least, copies)

    def _graph(self, matches: Matches, mode: str) -> Any:
        edges = matches.distances if mode == "distance" else np.ones(len(matches.ids))
        edges = edges.astype(np.float64, copy=False)  # as scikit-learn's consumers expect
        as_array = get_config()["sparse_interface"] == "sparray"
        graph = (sparse.csr_array if as_array else sparse.csr_matrix)(
            (edges, matches.ids, offsets_of(matches.counts)),
            shape=(len(matches.counts), self.n_samples_fit_),
        )
        if max(graph.nnz, *graph.shape) < 2**31:  # several of scikit-learn's consumers insist
            graph.indices, graph.indptr = sparse.safely_cast_index_arrays(graph)
        return graph

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_samples_fit_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


class RadiusQueries(NearestQueries):
    radius: float

    def radius_neighbors(
        self,
        X: Any = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = True,
    ) -> Any:
        """Find the stored series within a distance of each query, that distance included.

        Parameters
        ----------
        X : array-like of shape (n_queries, length[, channels]), sequence of series, or None
            None asks for each stored series' neighbours among the others.
        radius : float or None, default=None
            None takes the estimator's.
        return_distance : bool, default=True
            Whether to return the distances too.
        sort_results : bool, default=True
            Accepted as in scikit-learn. Results are always sorted by (distance, index).

        Returns
        -------
        distances : ndarray of shape (n_queries,) holding arrays
            True distances, if `return_distance`.
        indices : ndarray of shape (n_queries,) holding arrays
        """
        counts, ids, distances = self._within(X, radius)
        ends = counts.cumsum()[:-1]
        ids, distances = (np.fromiter(np.split(flat, ends), object) for flat in (ids, distances))
        return (distances, ids) if return_distance else ids

    def radius_neighbors_graph(
        self,
        X: Any = None,
        radius: float | None = None,
        mode: str = "connectivity",
        sort_results: bool = True,
    ) -> Any:
        """The result of :meth:`radius_neighbors` as a sparse graph.

        Parameters
        ----------
        X : array-like of shape (n_queries, length[, channels]), sequence of series, or None
            None asks for each stored series' neighbours among the others.
        radius : float or None, default=None
            None takes the estimator's.
        mode : {"connectivity", "distance"}, default="connectivity"
            Whether an edge holds 1 or the distance. Distances of zero are stored.
        sort_results : bool, default=True
            Accepted as in scikit-learn. Rows are always sorted by (distance, index).

        Returns
        -------
        graph : CSR matrix of shape (n_queries, n_samples_fit_)
        """
        check_mode(mode)
        return self._graph(self._within(X, radius), mode)

    def _within(self, X: Any, radius: float | None) -> Matches:
        radius = self.radius if radius is None else radius
        check_radius(radius)
        return self._matches(self._settings(), self._read_queries(X), Goal(None, float(radius)))


def check_mode(mode: Any) -> None:
    check_choice("mode", mode, ("connectivity", "distance"))


def check_radius(radius: Any) -> None:
    if not (is_number(radius) and radius >= 0):
        raise ValueError(f"radius must be a number >= 0; got {radius!r}.")
