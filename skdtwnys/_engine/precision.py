"""From costs to distances, at any magnitude: squares overflow and underflow long before values."""

import numpy as np

from skdtwnys._engine.measures import Measure
from skdtwnys._engine.packed import astype, take, with_values
from skdtwnys._kernels.layout import Lists, Packed

# Costs under the floor may have lost terms to underflow. Shifting the values' exponents up (or
# down, after overflow) is exact, and brings such costs well inside the range.
COST_FLOOR = {4: 2.0**-100, 8: 2.0**-960}
_EXPONENT_SHIFT = {4: 88, 8: 600}


def true_distances(
    measure: Measure, queries: Packed, collection: Packed, lists: Lists
) -> np.ndarray:
    """A row of distances for each list, in the wider of the two precisions."""
    if collection.values.itemsize < queries.values.itemsize:
        queries, collection, lists = _extract(queries, collection, lists)
        collection = astype(collection, np.float64)
    queries = astype(queries, collection.values.dtype)
    costs = measure.costs(queries, collection, lists)
    distances = np.sqrt(costs)
    if not measure.is_dtw or not costs.size:
        return distances

    floor, shift = COST_FLOOR[costs.itemsize], _EXPONENT_SHIFT[costs.itemsize]
    if costs.max() == np.inf:
        listed = np.arange(costs.shape[1]) < (lists.stops - lists.starts)[:, None]
        overflowed = listed & (costs == np.inf)
        if overflowed.any():
            rescaled = _shifted_distances(measure, queries, collection, lists, -shift)
            np.copyto(distances, rescaled, where=overflowed)
    if costs.min() < floor:
        underflowed = costs < floor
        a, place = np.nonzero(underflowed)
        suspects = np.unique(lists.candidates[lists.starts[a] + place])
        if _has_specks(queries, np.unique(lists.rows[a])) or _has_specks(collection, suspects):
            rescaled = _shifted_distances(measure, queries, collection, lists, shift)
            np.copyto(distances, rescaled, where=underflowed & np.isfinite(rescaled))
    return distances


def _has_specks(series: Packed, ids: np.ndarray) -> bool:
    """Whether values are small enough for a difference to underflow; if not, a zero is real."""
    sizes = np.abs(take(series, ids).values)
    speck = COST_FLOOR[sizes.itemsize] ** 0.5 / float(np.finfo(sizes.dtype).eps)
    return bool(np.any((sizes > 0) & (sizes < 2 * speck)))


def _extract(queries: Packed, collection: Packed, lists: Lists) -> tuple[Packed, Packed, Lists]:
    """The same work, on copies of only the series that it names."""
    ids, candidates = np.unique(lists.candidates, return_inverse=True)
    renumbered = Lists(np.arange(len(lists.rows)), candidates, lists.starts, lists.stops)
    return take(queries, lists.rows), take(collection, ids), renumbered


def _shifted_distances(
    measure: Measure, queries: Packed, collection: Packed, lists: Lists, shift: int
) -> np.ndarray:
    *sides, lists = _extract(queries, collection, lists)
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        queries, collection = (with_values(side, np.ldexp(side.values, shift)) for side in sides)
        return np.ldexp(np.sqrt(measure.costs(queries, collection, lists)), -shift)
