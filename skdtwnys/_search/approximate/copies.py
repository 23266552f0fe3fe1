"""Look up a query's exact copies, so that a stored series finds itself whatever the ranking."""

import numpy as np

from skdtwnys._engine.packed import count, hashes
from skdtwnys._kernels.layout import Packed
from skdtwnys._search.roster import Subset, places_in


def hash_table(series: Packed, n: int) -> np.ndarray:
    """For each of the first n series, its hash with its id in the low bits; sorted."""
    return np.sort(hashes(series, n) & ~_id_mask(n) | np.arange(n, dtype=np.uint64))


def copies(
    table: np.ndarray, queries: Packed, most: int, subset: Subset | None
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a query and a stored series with the same hash: the `most` earliest for each."""
    own, mask = hashes(queries, count(queries)), _id_mask(len(table))
    starts, stops = table.searchsorted(own & ~mask), table.searchsorted(own | mask, "right")
    if not np.count_nonzero(stops > starts):
        return starts[:0], starts[:0]
    if subset is None:
        rows, ranks = (np.arange(most) < (stops - starts)[:, None]).nonzero()
        return rows, (table[starts[rows] + ranks] & mask).astype(np.int64)
    every = ((table[a:b] & mask).astype(np.int64) for a, b in zip(starts, stops, strict=True))
    found = [ids[places_in(subset.rows, ids)[1]][:most] for ids in every]
    return np.arange(len(found)).repeat(list(map(len, found))), np.concatenate(found)


def _id_mask(n: int) -> np.uint64:
    return np.uint64(2 ** n.bit_length() - 1)
