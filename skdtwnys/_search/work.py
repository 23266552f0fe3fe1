"""Estimate a query's work from counts, in float32 cells of DTW. The rates are from profiles."""

from typing import NamedTuple

from skdtwnys._engine.measures import Measure
from skdtwnys._engine.packed import mean_length
from skdtwnys._search.approximate.sketch import FIRST_ROUND, pace
from skdtwnys._search.collection import Collection

CUTOFF_LANDMARKS = 64  # enough for an exact search's first cutoff
_QUERY = 1.5e6  # Python's part
_TILING, _BOUNDING = 12, 2  # for each value
_RANKING, _LEARNING = 50, 6000  # for each series
_ABANDONED, _SIFTED = 1 / 2, 1 / 3  # what is left of a pair: in float32, and on the grid
_USUAL_SWEPT_SHARE = 1 / 2
_USUAL_WALK = 3  # first rounds


class Work(NamedTuple):
    n: int
    pair: float  # that is measured in full
    scanned_pair: float

    @classmethod
    def of(
        cls, measure: Measure, collection: Collection, swept_share: float = _USUAL_SWEPT_SHARE
    ) -> Work:
        series = collection.series
        cells, values = measure.typical_cells(series, series), mean_length(series) * series.channels
        pair = scanned = cells + _TILING * values
        if collection.screened(measure)[0].can_sift:
            scanned = _BOUNDING * values + swept_share * _SIFTED * pair
        elif measure.backend.is_compiled:
            scanned = _ABANDONED * pair
        return cls(len(collection), pair, scanned)

    def of_walk(self, n_landmarks: int, examined: float | None = None) -> float:
        first_round, last_refit = pace(self.n)
        examined = _USUAL_WALK * first_round if examined is None else examined
        learnt = min(examined, last_refit)
        pairs = n_landmarks + learnt + (examined - learnt) * _ABANDONED
        return _QUERY + pairs * self.pair + _LEARNING * learnt + 2 * _RANKING * self.n

    def of_scan(self, size: int) -> float:
        return _QUERY + 2 * FIRST_ROUND * self.pair + size * self.scanned_pair

    def favours_walk(
        self, n_landmarks: int, examined: float | None = None, scanned_share: float = 0
    ) -> bool:
        """Whether a walk saves half of an exact search, which also ranks to find a cutoff."""
        scan = self.of_scan(self.n)
        exact = scan + CUTOFF_LANDMARKS * self.pair + _RANKING * self.n
        return self.of_walk(n_landmarks, examined) + scanned_share * scan < exact / 2
