"""Spare float32 the pairs that a 16-bit grid can deal with."""

from typing import NamedTuple

import numpy as np

from skdtwnys._engine.measures import Measure, against_all, infinities
from skdtwnys._engine.packed import offsets_of, take
from skdtwnys._engine.rules import rule_for
from skdtwnys._kernels.elastic.sieve import KEPT, LANES, SWEPT, Tally, sieve
from skdtwnys._kernels.layout import Lists, Packed

_LEAST_SHARING = 8  # queries; fewer would not repay the tiles that they share
_LEAST_LIST = 3 * LANES  # those that are kept will need a float32 tile too
_NO_RANGES = np.empty((0, 2), np.float32)


class _Survivors(NamedTuple):
    """The pairs that the sieve keeps."""

    owners: np.ndarray  # each one's list
    places: np.ndarray  # in that list
    n_swept: int  # all the pairs that LB_Keogh did not spare


def sifted(
    measure: Measure, queries: Packed, collection: Packed, lists: Lists, cutoffs: np.ndarray
) -> Lists:
    """The lists, in some order, less pairs whose `costs` are surely above their cutoffs."""
    if not _is_worth_sifting(measure, lists, cutoffs):
        return lists
    return _sublists(lists, *_survivors(measure, queries, collection, lists, cutoffs)[:2])


def sifted_costs(
    measure: Measure, queries: Packed, collection: Packed, lists: Lists, cutoffs: np.ndarray | None
) -> np.ndarray:
    """`Measure.costs`, by way of the sieve."""
    if cutoffs is None or not _is_worth_sifting(measure, lists, cutoffs):
        return measure.costs(queries, collection, lists, cutoffs)
    owners, places, _ = _survivors(measure, queries, collection, lists, cutoffs)
    chosen = _sublists(lists, owners, places)
    measured = measure.costs(queries, collection, chosen, cutoffs)
    costs = infinities((len(lists.rows), (lists.stops - lists.starts).max()), measured.dtype)
    costs[owners, places] = measured[owners, np.arange(len(owners)) - chosen.starts[owners]]
    return costs


def swept_share(
    measure: Measure, queries: Packed, collection: Packed, ids: np.ndarray, cutoffs: np.ndarray
) -> float:
    """Of all the pairs, those that LB_Keogh does not spare a sweep."""
    lists = against_all(np.arange(len(cutoffs)), ids)
    owners, _, n_swept = _survivors(measure, queries, collection, lists, cutoffs)
    return (n_swept + 2 * len(owners)) / len(cutoffs) / len(ids)  # float32 takes twice as long


def _is_worth_sifting(measure: Measure, lists: Lists, cutoffs: np.ndarray) -> bool:
    sizes = (lists.stops - lists.starts)[cutoffs < np.inf]
    return measure.can_sift and sizes.sum() >= _LEAST_LIST * len(cutoffs)


def _sublists(lists: Lists, owners: np.ndarray, places: np.ndarray) -> Lists:
    ends = offsets_of(np.bincount(owners, minlength=len(lists.rows)))
    return Lists(lists.rows, lists.candidates[lists.starts[owners] + places], ends[:-1], ends[1:])


def _survivors(
    measure: Measure, queries: Packed, collection: Packed, lists: Lists, cutoffs: np.ndarray
) -> _Survivors:
    metric, n, width = measure.metric, len(lists.rows), (lists.stops - lists.starts).max()
    rule = rule_for(metric, np.dtype(np.int16), queries.channels, 0, "bounds")
    rule = rule._replace(constants=rule.constants.copy())
    penalties = np.array(metric.constants(queries.channels), np.float64)
    shared = _NO_RANGES, 0.0
    if n >= _LEAST_SHARING and not (np.ptp(lists.starts) or np.ptp(lists.stops)):
        shared = _usual_extent(take(queries, lists.rows), cutoffs)
    places, counts = np.empty((n, 2, width), np.int64), np.zeros((n, 3), np.int64)
    tally = Tally(places, counts)
    sieve(queries, collection, lists, measure.window, rule, penalties, cutoffs, *shared, tally)
    owners, ranks = (np.arange(counts[:, KEPT].max()) < counts[:, KEPT, None]).nonzero()
    return _Survivors(owners, places[owners, KEPT, ranks], counts[:, SWEPT].sum())


def _usual_extent(queries: Packed, cutoffs: np.ndarray) -> tuple[np.ndarray, float]:
    """A range for each channel, and a cutoff, that hold all but the most extreme queries'."""
    steps, firsts = queries.values.reshape(-1, queries.channels), queries.offsets[:-1]
    lows, highs = (
        np.sort(extreme.reduceat(steps, firsts // queries.channels), axis=0)
        for extreme in (np.minimum, np.maximum)
    )
    spared = len(cutoffs) // 8
    return np.column_stack([lows[spared], highs[-1 - spared]]), np.sort(cutoffs)[-1 - spared]
