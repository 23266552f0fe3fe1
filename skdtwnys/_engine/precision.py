"""From totals to distances, at any magnitude: squares overflow and underflow long before values."""

from dataclasses import dataclass, replace

import numpy as np

from skdtwnys._engine.measures import Measure
from skdtwnys._engine.packed import astype, count, lengths, take, with_values
from skdtwnys._kernels.finite import any_tiny
from skdtwnys._kernels.layout import Lists, Packed

# A distance outside this range may have lost terms when they were squared. Shifting the values'
# exponents is exact, and brings it well inside.
SAFE_RANGE = {4: (2.0**-50, 2.0**62), 8: (2.0**-480, 2.0**510)}
EXPONENT_SHIFT = {4: 88, 8: 600}
_NO_LENGTHS = np.zeros((1, 1), np.int64)
_SPECK = {size: 2 * SAFE_RANGE[size][0] / float(np.finfo(f"f{size}").eps) for size in (4, 8)}


@dataclass(frozen=True)
class Unscreened(Measure):
    """Its costs are the true distances, in units of ``2**-exponent``, squared."""

    exponent: int = 0

    def costs(
        self, queries: Packed, collection: Packed, lists: Lists, cutoffs: np.ndarray | None = None
    ) -> np.ndarray:
        with np.errstate(over="ignore", under="ignore"):
            # Wide enough for a float32 distance that has been rounded down to the cutoff.
            radii = (
                None if cutoffs is None else np.ldexp(np.sqrt(cutoffs), -self.exponent) * 1.00001
            )
            distances = true_distances(self, queries, collection, lists, radii)
            return np.square(np.ldexp(distances, self.exponent, dtype=np.float64))

    @property
    def can_sift(self) -> bool:
        return False


def true_distances(
    measure: Measure,
    queries: Packed,
    collection: Packed,
    lists: Lists,
    radii: np.ndarray | None = None,
) -> np.ndarray:
    """A row of distances for each list, in the wider of the two precisions.

    One beyond its row's radius may be replaced by any value that is beyond it too.
    """
    metric, size = measure.metric, max(queries.values.itemsize, collection.values.itemsize)
    is_compiled = measure.backend.is_compiled
    dtype = np.float64 if size == 8 or metric.needs_float64 else np.float32
    if queries.values.dtype != dtype or collection.values.dtype != dtype:
        queries, collection, lists = _extract(queries, collection, lists)
        queries, collection = astype(queries, dtype), astype(collection, dtype)
    distances = _distances(measure, queries, collection, lists, radii)
    if metric.is_scalable and distances.size:
        _mend_extremes(distances, measure, queries, collection, lists, radii)
    if size == 8 or not is_compiled:
        return distances
    with np.errstate(over="ignore", under="ignore"):
        return distances.astype(np.float32, copy=False)


def _distances(
    measure: Measure, queries: Packed, collection: Packed, lists: Lists, radii: np.ndarray | None
) -> np.ndarray:
    metric, limits = measure.metric, None
    n = m = _NO_LENGTHS
    if metric.needs_lengths and len(lists.candidates):
        places = lists.starts[:, None] + np.arange((lists.stops - lists.starts).max())
        n = lengths(collection, lists.candidates).take(places, mode="clip")
        m = lengths(queries, lists.rows)[:, None]
    if radii is not None:
        least, most = SAFE_RANGE[queries.values.itemsize]
        radii = np.where(radii < most, np.maximum(radii, least), np.inf)
        limits = metric.totals(radii[:, None], n, m).max(axis=1, initial=0)
    return metric.distances(measure.totals(queries, collection, lists, limits), n, m)


def _mend_extremes(
    distances: np.ndarray,
    measure: Measure,
    queries: Packed,
    collection: Packed,
    lists: Lists,
    radii: np.ndarray | None,
) -> None:
    (least, most), shift = SAFE_RANGE[distances.itemsize], EXPONENT_SHIFT[distances.itemsize]
    if np.maximum.reduce(distances, None) > most:
        listed = np.arange(distances.shape[1]) < (lists.stops - lists.starts)[:, None]
        overflowed = listed & (distances > most)
        if radii is not None:
            overflowed &= radii[:, None] >= most
        if overflowed.any():
            rescaled = _shifted_distances(measure, queries, collection, lists, -shift)
            np.copyto(distances, rescaled, where=overflowed)
    if np.minimum.reduce(distances, None) < least:
        underflowed = distances < least
        a, place = np.nonzero(underflowed)
        suspects = lists.candidates[lists.starts[a] + place]
        if has_specks(queries, lists.rows[a]) or has_specks(collection, suspects):
            rescaled = _shifted_distances(measure, queries, collection, lists, shift)
            np.copyto(distances, rescaled, where=underflowed & np.isfinite(rescaled))


def has_specks(series: Packed, ids: np.ndarray | None = None) -> bool:
    """Whether values are small enough for a difference to underflow; if not, a zero is real."""
    values, offsets, _ = series
    ids = np.arange(count(series)) if ids is None else ids
    return bool(any_tiny(values, offsets, ids, _SPECK[values.itemsize]))


def _extract(queries: Packed, collection: Packed, lists: Lists) -> tuple[Packed, Packed, Lists]:
    """The same work, on copies of only the series that it names."""
    ids, candidates = np.unique(lists.candidates, return_inverse=True)
    renumbered = Lists(np.arange(len(lists.rows)), candidates, lists.starts, lists.stops)
    return take(queries, lists.rows), take(collection, ids), renumbered


def _shifted_distances(
    measure: Measure, queries: Packed, collection: Packed, lists: Lists, shift: int
) -> np.ndarray:
    *sides, lists = _extract(queries, collection, lists)
    measure = replace(measure, metric=measure.metric.rescaled(shift))
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        queries, collection = (with_values(side, np.ldexp(side.values, shift)) for side in sides)
        return np.ldexp(_distances(measure, queries, collection, lists, None), -shift)
