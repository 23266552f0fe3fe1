"""A neighbours estimator that holds its index in memory."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from .._engine.packed import count, take, unpack
from .._kernels.layout import Packed
from .._validation import read_for_fit, read_like_fit
from ..distances import dtw_path
from ._building import build_index, grow_index
from ._index import Index, Settings
from ._matches import Goal, Matches
from ._queries import NearestQueries


class NeighborsBase(NearestQueries):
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
        with self._unchanged_on_failure():
            series = read_for_fit(self, X, copy=True).series
            self._store_targets(y, count(series), append=False)
            random = check_random_state(self.random_state)
            self._adopt(build_index(settings, series, random), settings)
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
        with self._unchanged_on_failure():
            reading = read_like_fit(self, X)
            if reading.table_width != self._table_width:
                self._table_width: int | None = None
            self._store_targets(y, count(reading.series), append=True)
            random = check_random_state(self.random_state)
            index = grow_index(self._index_for(settings), settings, reading.series, random)
            self._adopt(index, settings)
        return self

    def get_series(self, indices: ArrayLike) -> list[np.ndarray]:
        """Look up stored series.

        Parameters
        ----------
        indices : array-like of shape (n_series,)
            Positions, such as a row of :meth:`kneighbors`' indices.

        Returns
        -------
        series : list of ndarray of shape (length, channels)
        """
        check_is_fitted(self)
        ids = np.asarray(indices)
        valid = ids.dtype.kind in "iu" and ((ids >= 0) & (ids < self.n_samples_fit_)).all()
        if ids.ndim != 1 or not (valid or ids.size == 0):
            raise ValueError(
                f"Stored series have indices from 0 to {self.n_samples_fit_ - 1}; got {indices!r}."
            )
        stored = take(self._index.collection.series, ids.astype(np.int64))
        return [series.copy() for series in unpack(stored)]

    def align(self, query: ArrayLike, index: int) -> tuple[np.ndarray, float]:
        """Show why a query matched a stored series: their DTW alignment under the same window.

        Parameters
        ----------
        query : array-like of shape (length,) or (length, channels)
            One series.
        index : int
            Position of the stored series.

        Returns
        -------
        path : ndarray of shape (n_matches, 2)
            Pairs of a step of the query and a step of the stored series.
        distance : float
        """
        (neighbor,) = self.get_series([index])
        if callable(self.metric):
            raise ValueError("align needs metric='dtw'; a callable metric gives no path.")
        (query,) = unpack(read_like_fit(self, [query]).series)
        return dtw_path(query, neighbor, window=self.window)

    def _check_own_parameters(self) -> None:
        """Check the parameters that a subclass adds."""

    def _store_targets(self, y: Any, n_series: int, append: bool) -> None:
        """Keep y, if a subclass needs it."""

    def _adopt(self, index: Index, settings: Settings) -> None:
        self._index, self._fitted_distance = index, self._distance(settings)
        self.n_samples_fit_, self.recall_ = len(index.collection), index.recall

    def _index_for(self, settings: Settings) -> Index:
        """After `set_params` changes the distance, only the stored series are still of use."""
        if self._distance(settings) == self._fitted_distance:
            return self._index
        return Index(self._index.collection)

    def _search(self, settings: Settings, queries: Packed | None, goal: Goal) -> Matches:
        index = self._index_for(settings)
        return index.search(settings, queries or index.collection.series, goal)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if "_index" in state:
            state["_index"] = self._index.to_state()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_index" in state:
            self._index = Index.from_state(state["_index"])
