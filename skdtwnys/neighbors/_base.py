"""A neighbours estimator that holds its index in memory."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from skdtwnys._engine.alignments import align_all
from skdtwnys._engine.packed import count, unpack
from skdtwnys._engine.standardizing import Standardizer
from skdtwnys._kernels.layout import Packed
from skdtwnys._saving import Part
from skdtwnys._search.approximate.calibration import Calibration
from skdtwnys._search.building import build_index
from skdtwnys._search.changing import grow_index, shrink_index
from skdtwnys._search.index import Index, Settings
from skdtwnys._search.matches import Goal, Matches
from skdtwnys._search.roster import Roster
from skdtwnys._tables.named import named
from skdtwnys._validation import (
    distance_of,
    has_distance,
    read_alignable,
    read_for_fit,
    read_like_fit,
    resolve_threads,
)
from skdtwnys.neighbors._queries import NearestQueries
from skdtwnys.neighbors._selections import label_digest, row_labels


class NeighborsBase(NearestQueries):
    _saved_parts: ClassVar[Mapping[str, type[Part]]] = {
        "_index": Index,
        "_standardizer": Standardizer,
    }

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
        reading = read_for_fit(self, X, y, copy=self.scale is None)
        series, self._label_digest = reading.series, label_digest(row_labels(X, y, reading.origin))
        self._standardizer = Standardizer.of(self.scale, series)
        self._store_targets(y, count(series), append=False)
        random = check_random_state(self.random_state)
        self._adopt(build_index(settings, self._standardizer.applied(series), random))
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
        self._label_digest += label_digest(row_labels(X, y, reading.origin), self.n_samples_fit_)
        series = self._standardizer.applied(reading.series)
        index = grow_index(self._usable_index(settings), settings, series, random)
        self._keep_targets(self._roster.extended(count(series)), index.roster)
        self._adopt(index)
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
            In their own units, except that ``scale="series"`` keeps only the standardised values.
        """
        stored = unpack(self._stored(self._chosen(indices)))
        found = list(map(self._standardizer.restored, stored))
        if self._channel_names:
            found = [named(series, self._channel_names, None, None) for series in found]
        return found if np.ndim(indices) else found[0]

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
        neighbors, own = self._as_compared(index, query)
        measure = read_alignable(self.metric, self.metric_params, self.window)
        paths, distances = align_all(measure, own, neighbors, resolve_threads(self.n_jobs))
        return (paths, distances) if np.ndim(index) else (paths[0], float(distances[0]))

    def _as_compared(self, index: Any, query: Any) -> tuple[Packed, Packed]:
        return self._stored(self._at_least_one(index, "index")), self._read([query])

    def _check_own_parameters(self) -> None:
        """Check the parameters that a subclass adds."""

    def _store_targets(self, y: Any, n_series: int, append: bool) -> None:
        """Keep y, if a subclass needs it."""

    def _keep_targets(self, before: Roster, after: Roster) -> None:
        """Drop the targets of rows that an index has dropped, if a subclass has any."""

    def _remove(self, indices: np.ndarray) -> None:
        settings, random = self._settings(), check_random_state(self.random_state)
        index = shrink_index(self._usable_index(settings), settings, indices, random)
        self._keep_targets(self._roster, index.roster)
        self._adopt(index)

    @property
    def _roster(self) -> Roster:
        return self._index.roster

    def _calibrations(self) -> list[Calibration]:
        calibration = self._index.calibration
        return [calibration] if calibration and has_distance(self, self._fitted_distance) else []

    def _adopt(self, index: Index) -> None:
        self._index, self._fitted_distance = index, distance_of(self)
        self.n_samples_fit_, self.recall_ = index.roster.n_indices, index.recall

    def _usable_index(self, settings: Settings) -> Index:
        if has_distance(self, self._fitted_distance):
            return self._index
        return self._index.for_another(settings.measure.metric)

    def _stored(self, indices: np.ndarray) -> Packed:
        return self._index.series_at(indices)

    def _search(self, settings: Settings, queries: Packed | None, goal: Goal) -> Matches:
        index = self._usable_index(settings)
        return index.search(settings, queries or index.remaining, goal)
