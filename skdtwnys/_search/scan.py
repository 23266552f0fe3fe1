"""The exact search: screen everything under a tightening cutoff, then settle the close calls."""

import numpy as np

from skdtwnys._engine.measures import Measure, against_all
from skdtwnys._engine.packed import count, offsets_of
from skdtwnys._engine.precision import true_distances
from skdtwnys._engine.sifting import sifted
from skdtwnys._kernels.layout import Lists, Packed
from skdtwnys._search.collection import Screen
from skdtwnys._search.matches import Goal, Matches

LEAST_CHUNK = 512  # series; in fewer, those that pass the bound would not fill their tiles


def scan(
    screen: Screen, rows: np.ndarray, cutoffs: np.ndarray, goal: Goal, start: int = 0
) -> np.ndarray:
    """Contenders for `rows`, as ``row * n + id``: a superset of their neighbours from `start` on.

    No neighbour may have a screened cost above its row's entry in `cutoffs`.
    """
    queries, series, measure = screen.queries, screen.series, screen.measure
    n, subset = count(series), screen.subset
    # Positions in the subset, if there is one, or else in the collection.
    at, end = (start, n) if subset is None else (int(subset.rows.searchsorted(start)), len(subset))
    cells = measure.typical_cells(queries, series)
    backend, is_alone = measure.backend, len(rows) == 1
    # A chunk stays in cache while the block of queries visits it.
    cached = min(backend.block_pairs / 16, backend.cached_values * n / len(series.values))
    affordable = 8 * backend.block_cells / cells / len(rows)
    largest = int(max(LEAST_CHUNK, min(backend.block_pairs if is_alone else cached, affordable)))
    # The cutoff tightens between chunks, though a lone query would save less than a chunk costs.
    # With no cutoff yet, a small first chunk finds one cheaply. With one of 0, it may be the last.
    size = largest if is_alone else min(largest, max(LEAST_CHUNK, (end - at) // 6))
    if not backend.prunes:
        size = largest
    elif not (cutoffs.min() > 0 and cutoffs.max() < np.inf):
        size = min(largest, max(128, 2 * (goal.k or 0)))
    best = np.empty((len(rows), 0), np.float32)
    places, ids, costs = np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32)

    while at < end:
        stop = end if end - at < 2 * size else at + size
        chunk = np.arange(at, stop) if subset is None else subset.rows[at:stop]
        lists = sifted(measure, queries, series, against_all(rows, chunk), cutoffs)
        block = measure.costs(queries, series, lists, cutoffs)
        if goal.k is not None and block.min(initial=np.inf) < np.inf:
            best = np.concatenate([best, block], axis=1)
            if best.shape[1] >= goal.k:
                best.partition(goal.k - 1, axis=1)
                best = best[:, : goal.k]
                cutoffs = np.minimum(cutoffs, screen.cutoffs(rows, best[:, -1]))
        hits = np.flatnonzero(block <= _as(block.dtype, cutoffs)[:, None])
        kept, (owners, columns) = costs <= cutoffs[places], np.divmod(hits, block.shape[1] or 1)
        places = np.concatenate([places[kept], owners])
        ids = np.concatenate([ids[kept], lists.candidates[lists.starts[owners] + columns]])
        costs = np.concatenate([costs[kept], block.ravel()[hits]])

        at, start, size = stop, int(chunk[-1]) + 1, min(largest, 3 * size)
        if goal.k is None or at == end:
            continue
        has_zeros = best.shape[1] == goal.k and not best[:, -1].all()
        if has_zeros or len(ids) > len(rows) * (2 * goal.k + 256):  # a crowd of ties
            matches = settle(screen, rows[places] * n + ids, goal)
            places = np.repeat(np.arange(len(rows)), matches.counts[rows])
            ids, costs = matches.ids, np.zeros(len(places), np.float32)
            # Later series lose every tie, so none can displace k at a distance of zero.
            is_open = np.bincount(places, matches.distances == 0, len(rows)) < goal.k
            if not is_open.all():
                rest = (
                    [scan(screen, rows[is_open], cutoffs[is_open], goal, start)]
                    if is_open.any()
                    else []
                )
                return np.concatenate([rows[places] * n + ids, *rest])
    return rows[places] * n + ids


def _as(dtype: np.dtype, cutoffs: np.ndarray) -> np.ndarray:
    """Comparing in the block's own precision is faster; cutoffs have room for the rounding."""
    with np.errstate(over="ignore"):
        return cutoffs.astype(dtype)


def settle(screen: Screen, contenders: np.ndarray, goal: Goal) -> Matches:
    """Measure the contenders on the real values, and keep those that meet the goal."""
    queries, series = screen.exact_queries, screen.collection.series
    owners, ids = np.divmod(np.sort(contenders), count(series))
    counts = np.bincount(owners, minlength=count(queries))
    bounds = offsets_of(counts)
    lists = Lists(np.arange(len(counts)), ids, bounds[:-1], bounds[1:])
    return _best_listed(true_distances(screen.exact_measure, queries, series, lists), lists, goal)


def brute_force(
    measure: Measure, queries: Packed, series: Packed, ids: np.ndarray, goal: Goal
) -> Matches:
    rows = np.arange(count(queries))
    lists = against_all(rows, ids)
    if measure.metric.is_symmetric and len(rows) > len(ids):  # they fill the lanes better
        distances = true_distances(measure, series, queries, against_all(ids, rows)).T
    else:
        distances = true_distances(measure, queries, series, lists)
    return _best_listed(distances, lists, goal)


def _best_listed(distances: np.ndarray, lists: Lists, goal: Goal) -> Matches:
    counts = lists.stops - lists.starts
    order = distances.argsort(axis=1, kind="stable")  # ids ascend, so ties stay in their order
    most = (distances <= goal.radius).sum(axis=1) if goal.k is None else goal.k
    counts = np.minimum(counts, most)
    owners, ranks = (np.arange(goal.k or order.shape[1]) < counts[:, None]).nonzero()
    places = order[owners, ranks]
    ids = lists.candidates[lists.starts[owners] + places]
    return Matches(counts, ids, distances[owners, places])
