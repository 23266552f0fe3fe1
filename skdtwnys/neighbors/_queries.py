"""The query methods, in scikit-learn's shapes, on top of any source of matches."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skdtwnys._engine.packed import count, offsets_of, take
from skdtwnys._engine.standardizing import Standardizer
from skdtwnys._kernels.layout import Packed
from skdtwnys._parameters import check_choice, is_number
from skdtwnys._search.approximate.calibration import Calibration
from skdtwnys._search.collection import spread_ids
from skdtwnys._search.index import Settings
from skdtwnys._search.matches import Goal, Matches, check_room, has_room
from skdtwnys._search.roster import Roster, places_in
from skdtwnys._validation import read_like_fit
from skdtwnys.neighbors._parameters import SearchParameters
from skdtwnys.neighbors._selections import read_remaining, read_set

_SAMPLE = 32  # queries


class NearestQueries(SearchParameters, ABC):
    n_samples_fit_: int
    _standardizer: Standardizer
    _label_digest: int

    @property
    @abstractmethod
    def _roster(self) -> Roster: ...

    @abstractmethod
    def _search(self, settings: Settings, queries: Packed | None, goal: Goal) -> Matches:
        """Matches for the queries, or for every remaining series if there are none."""

    @abstractmethod
    def _stored(self, indices: np.ndarray) -> Packed:
        """Some of the remaining series, as the search compares them."""

    @abstractmethod
    def _remove(self, indices: np.ndarray) -> None:
        """These ascend, all of them remain, and they are not all that do."""

    @abstractmethod
    def _calibrations(self) -> list[Calibration]:
        """Those of the indexes that have one for the present metric and window."""

    @property
    def is_exact_(self) -> bool:
        check_is_fitted(self)
        settings = self._portable_settings(None)
        rules = (each.rule(settings.recall, settings.k) for each in self._calibrations())
        return settings.n_candidates is None and not any(rules)

    @property
    def indices_(self) -> np.ndarray:
        roster = self._roster
        return roster.indices_of(roster.remaining.rows).copy()

    def remove(self, indices: Any) -> Self:
        """Remove stored series. The others keep their indices, and no index is given out twice.

        Parameters
        ----------
        indices : int, or array-like of int or bool
            Indices, or a mask of length `n_samples_fit_`. Those already removed are passed over.

        Returns
        -------
        self : object
        """
        check_is_fitted(self)
        indices = read_set(indices, "indices", self._roster, self._label_digest)
        if len(indices) == len(self._roster):
            raise ValueError("That would remove every series. Add the new ones first, or call fit.")
        if len(indices):
            self._remove(indices)
        return self

    def neighbors_of(
        self,
        indices: Any,
        n_neighbors: int | None = None,
        return_distance: bool = True,
        *,
        among: Any = None,
    ) -> Any:
        """Find the nearest other series to some that are stored. None is its own neighbour.

        Parameters
        ----------
        indices : int, or array-like of int or bool
            The stored series to ask about.
        n_neighbors, return_distance, among
            As in :meth:`kneighbors`.

        Returns
        -------
        distances, indices : ndarray of shape (n_queries, n_neighbors)
            As from :meth:`kneighbors`. One index gives one row.
        """
        own, settings = self._at_least_one(indices, "indices"), self._settings(n_neighbors)
        found = self._matches(settings, self._stored(own), own, self._goal(settings.k, None, among))
        return _as_tables(found, settings.k, return_distance)

    def kneighbors(
        self,
        X: Any = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
        *,
        among: Any = None,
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
        among : array-like of bool or int, or None, default=None
            A mask of length `n_samples_fit_`, or indices. Only these series can be neighbours.

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            True distances, if `return_distance`. Rows are sorted by (distance, index).
        indices : ndarray of shape (n_queries, n_neighbors)
        """
        settings = self._settings(n_neighbors)
        return _as_tables(self._nearest(X, settings, among), settings.k, return_distance)

    def kneighbors_graph(
        self,
        X: Any = None,
        n_neighbors: int | None = None,
        mode: str = "connectivity",
        *,
        among: Any = None,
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
        among : array-like of bool or int, or None, default=None
            A mask of length `n_samples_fit_`, or indices. Only these series can be neighbours.

        Returns
        -------
        graph : CSR matrix of shape (n_queries, n_samples_fit_)
        """
        check_mode(mode)
        settings = self._settings(n_neighbors)
        return self._graph(self._nearest(X, settings, among), mode)

    def _nearest(self, X: Any, settings: Settings, among: Any = None) -> Matches:
        return self._matches(settings, *self._read_queries(X), self._goal(settings.k, None, among))

    def _goal(self, k: int | None, radius: float | None, among: Any) -> Goal:
        if among is not None:
            among = read_set(among, "among", self._roster, self._label_digest)
        return Goal(k, radius, among)

    def _read_queries(self, X: Any) -> tuple[Packed | None, np.ndarray | None]:
        """The queries, or else the indices of the stored series that stand for them."""
        if not self.__sklearn_is_fitted__():  # the stock check is a tenth of a lone query's time
            check_is_fitted(self)
        return (None, self.indices_) if X is None else (self._read(X), None)

    def _read(self, X: Any) -> Packed:
        return self._standardizer.applied(read_like_fit(self, X).series)

    def _chosen(self, given: Any) -> np.ndarray:
        """The indices of the stored series that a user asks about."""
        check_is_fitted(self)
        return read_remaining(given, self._roster, self._label_digest)

    def _at_least_one(self, given: Any, name: str) -> np.ndarray:
        indices = self._chosen(given)
        if not len(indices):
            raise ValueError(f"{name} chooses no series.")
        return indices

    def _matches(
        self, settings: Settings, queries: Packed | None, own: np.ndarray | None, goal: Goal
    ) -> Matches:
        """`own` holds the indices of queries that are stored, and must not find themselves."""
        self._check_enough(own, goal)
        self._check_room(settings, queries, goal)
        if own is None:
            return self._search(settings, queries, goal)
        found = self._search(settings.with_room_for_self(), queries, goal.with_room_for_self())
        return found.without(own, goal.k)

    def _check_enough(self, own: np.ndarray | None, goal: Goal) -> None:
        available = len(self._roster if goal.among is None else goal.among)
        if own is not None:
            available -= goal.among is None or bool(places_in(goal.among, own)[1].any())
        if goal.k is not None and goal.k > available:
            raise ValueError(
                f"{goal.k} neighbours are needed, but only {available} series can be neighbours "
                f"(n_samples_fit={self.n_samples_fit_}). Lower n_neighbors"
                + (", or widen among." if goal.among is not None else ".")
            )

    def _check_room(self, settings: Settings, queries: Packed | None, goal: Goal) -> None:
        """Refuse a result that cannot fit. For a radius, a sample of the queries tells its size."""
        n_queries = len(self._roster) if queries is None else count(queries)
        copies = 2 if queries is None else 1  # dropping each series' own match makes another
        if goal.k is not None:
            check_room(n_queries * goal.k, copies)
        elif n_queries > _SAMPLE and not has_room(n_queries * len(self._roster), copies):
            ids = spread_ids(n_queries, _SAMPLE)
            sample = take(queries, ids) if queries else self._stored(self.indices_[ids])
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
        *,
        among: Any = None,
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
        among : array-like of bool or int, or None, default=None
            A mask of length `n_samples_fit_`, or indices. Only these series can be neighbours.

        Returns
        -------
        distances : ndarray of shape (n_queries,) holding arrays
            True distances, if `return_distance`.
        indices : ndarray of shape (n_queries,) holding arrays
        """
        counts, ids, distances = self._within(X, radius, among)
        ends = counts.cumsum()[:-1]
        ids, distances = (np.fromiter(np.split(flat, ends), object) for flat in (ids, distances))
        return (distances, ids) if return_distance else ids

    def radius_neighbors_graph(
        self,
        X: Any = None,
        radius: float | None = None,
        mode: str = "connectivity",
        sort_results: bool = True,
        *,
        among: Any = None,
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
        among : array-like of bool or int, or None, default=None
            A mask of length `n_samples_fit_`, or indices. Only these series can be neighbours.

        Returns
        -------
        graph : CSR matrix of shape (n_queries, n_samples_fit_)
        """
        check_mode(mode)
        return self._graph(self._within(X, radius, among), mode)

    def _within(self, X: Any, radius: float | None, among: Any) -> Matches:
        radius = self.radius if radius is None else radius
        check_radius(radius)
        return self._matches(
            self._settings(), *self._read_queries(X), self._goal(None, float(radius), among)
        )


def _as_tables(found: Matches, k: int, with_distances: bool) -> Any:
    ids = found.ids.reshape(-1, k)
    return (found.distances.reshape(ids.shape), ids) if with_distances else ids


def check_mode(mode: Any) -> None:
    check_choice("mode", mode, ("connectivity", "distance"))


def check_radius(radius: Any) -> None:
    if not (is_number(radius) and radius >= 0):
        raise ValueError(f"radius must be a number >= 0; got {radius!r}.")
