"""Cut a block of work into pieces that fit on a GPU."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skdtwnys._engine.packed import lengths, take
from skdtwnys._kernels.layout import Lists, Packed


class Piece(NamedTuple):
    queries: Packed
    collection: Packed
    lists: Lists
    out: np.ndarray  # a view of the block's costs


def pieces(work: Piece, resident: tuple[bool, bool], room: float) -> Iterator[Piece]:
    """Parts of `work` that each add at most `room` bytes to the card.

    `resident` says whether the queries, and the collection, are there already. Of a side that is
    not, a piece holds only the series that it names.
    """
    queries, collection, lists, out = work
    size = out.nbytes + sum(part.nbytes for part in lists)
    if not resident[0]:
        query_ids, rows = np.unique(lists.rows, return_inverse=True)
        size += _bytes(queries, query_ids)
    if not resident[1]:
        ids, candidates = np.unique(lists.candidates, return_inverse=True)
        size += _bytes(collection, ids)

    if size <= room:
        if not resident[0]:
            queries, lists = take(queries, query_ids), lists._replace(rows=rows)
        if not resident[1]:
            collection, lists = take(collection, ids), lists._replace(candidates=candidates)
        yield Piece(queries, collection, lists, out)
    elif out.size == 1 == len(lists.candidates):
        raise MemoryError(
            f"One pair of series needs {size:,} bytes on the GPU, which has room for "
            f"{room:,.0f}. Use device='cpu' for series this long."
        )
    else:
        for half in _halves(work):
            yield from pieces(half, resident, room)


def _bytes(series: Packed, ids: np.ndarray) -> int:
    values = int(lengths(series, ids).sum()) * series.channels
    return values * series.values.itemsize + (len(ids) + 1) * series.offsets.itemsize


def _halves(work: Piece) -> Iterator[Piece]:
    """Cut across the longer side, and drop a half that lists nothing."""
    (rows, candidates, starts, stops), (height, width) = work.lists, work.out.shape
    if height >= width:
        cuts = [(slice(height // 2), 0, width), (slice(height // 2, None), 0, width)]
    else:
        cuts = [(slice(None), 0, width // 2), (slice(None), width // 2, width)]
    for part, left, right in cuts:
        first, last = (np.minimum(starts[part] + edge, stops[part]) for edge in (left, right))
        if used := (last - first).max(initial=0):
            lists = _trimmed(Lists(rows[part], candidates, first, last))
            yield work._replace(lists=lists, out=work.out[part, left : left + used])


def _trimmed(lists: Lists) -> Lists:
    """The same lists, without the candidates that are in none of them."""
    rows, candidates, starts, stops = lists
    opened, closed = (np.bincount(at, minlength=len(candidates) + 1) for at in (starts, stops))
    kept = np.flatnonzero(np.cumsum(opened - closed))
    return Lists(rows, candidates[kept], kept.searchsorted(starts), kept.searchsorted(stops))
