"""A neighbours estimator that holds its index in memory."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from skdtwnys._engine.packed import count, unpack
from skdtwnys._kernels.layout import Packed
from skdtwnys._saving import Part
from skdtwnys._search.building import build_index, grow_index
from skdtwnys._search.index import Index, Settings
from skdtwnys._search.matches import Goal, Matches
from skdtwnys._tables.named import named
from skdtwnys._validation import distance_of, has_distance, read_for_fit, read_like_fit
from skdtwnys.distances import alignment, alignments
from skdtwnys.neighbors._queries import NearestQueries


class NeighborsBase(NearestQueries):
    _saved_parts: ClassVar[Mapping[str, type[Part]]] = {"_index": Index}

    def fit(self, X: Any, y: Any = None) -> Self:
        """Store a copy of the series, and build the index if they are many.

        Parameters
        ----------
        X : array-like of shape (n_series, length[, channels]), or a sequence of series
            Lengths may differ. Trailing NaN is padding.
        y : array-like of shape (n_series,) or (n_series, n_outputs)
            Targets of a classifier or regressor; otherwise ignored.

        Returns
        -------
        self : object
        """
        settings = self._settings()
        self._check_own_parameters()
        series = read_for_fit(self, X, y, copy=True).series
        self._store_targets(y, count(series), append=False)
        random = check_random_state(self.random_state)
        self._adopt(build_index(settings, series, random))
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add series, in amortised time proportional to their number.

        They take the next indices. They are searched exactly until the collection has grown by
        half, and then the index is built anew.

        Parameters
        ----------
        X : array-like of shape (n_series, length[, channels]), or a sequence of series
            Lengths may differ. Trailing NaN is padding.
        y : array-like of shape (n_series,) or (n_series, n_outputs)
            Targets of a classifier or regressor; otherwise ignored.

        Returns
        -------
        self : object
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y)
        settings = self._settings()
        self._check_own_parameters()
        reading = read_like_fit(self, X, y)
        if reading.table_width != self._table_width:
            self._table_width: int | None = None
        self._store_targets(y, count(reading.series), append=True)
        random = check_random_state(self.random_state)
        self._adopt(grow_index(self._usable_index(settings), settings, reading.series, random))
        return self

    def get_series(self, indices: ArrayLike) -> Any:
        """Look up stored series.

        Parameters
        ----------
        indices : int, or array-like of shape (n_series,)
            Positions, such as a row of :meth:`kneighbors`' indices.

        Returns
        -------
        series : ndarray of shape (length, channels) for an int; otherwise a list of them
        """
        check_is_fitted(self)
        ids = np.asarray(indices)
        if ids.ndim > 1:
            raise ValueError(f"indices must be one index or a row of them; got shape {ids.shape}.")
        valid = ids.dtype.kind in "iu" and ((ids >= 0) & (ids < self.n_samples_fit_)).all()
        if not (valid or ids.size == 0):
            raise ValueError(
                f"Stored series have indices from 0 to {self.n_samples_fit_ - 1}; got {indices!r}."
            )
        found = [series.copy() for series in self._stored(ids.astype(np.int64).ravel())]
        if self._channel_names:
            found = [named(series, self._channel_names, None, None) for series in found]
        return found if ids.ndim else found[0]

    def align(self, query: ArrayLike, index: ArrayLike) -> tuple[Any, Any]:
        """Show why a query matched stored series: their alignment, under the search's own metric.

        Parameters
        ----------
        query : array-like of shape (length,) or (length, channels)
            One series.
        index : int, or array-like of shape (n_series,)
            Positions of stored series.

        Returns
        -------
        path : ndarray of shape (n_matches, 2), or a list of them for several indices
            Pairs of a step of the query and a step of the stored series, as from
            :func:`~skdtwnys.distances.alignment`.
        distance : float, or ndarray of shape (n_series,)
        """
        neighbors = self.get_series(np.atleast_1d(index))
        (query,) = unpack(read_like_fit(self, [query]).series)
        options = {name: getattr(self, name) for name in ("metric", "metric_params", "window")}
        if np.ndim(index):
            return alignments(query, neighbors, n_jobs=self.n_jobs, **options)
        return alignment(query, neighbors[0], **options)

    def _check_own_parameters(self) -> None:
        """Check the parameters that a subclass adds."""

    def _store_targets(self, y: Any, n_series: int, append: bool) -> None:
        """Keep y, if a subclass needs it."""

    def _adopt(self, index: Index) -> None:
        self._index, self._fitted_distance = index, distance_of(self)
        self.n_samples_fit_, self.recall_ = len(index.collection), index.recall

    def _usable_index(self, settings: Settings) -> Index:
        if has_distance(self, self._fitted_distance):
            return self._index
        return self._index.for_another(settings.measure.metric)

    def _stored(self, ids: np.ndarray) -> list[np.ndarray]:
        return unpack(self._index.stored, ids)

    def _search(self, settings: Settings, queries: Packed | None, goal: Goal) -> Matches:
        index = self._usable_index(settings)
        return index.search(settings, queries or index.stored, goal)
