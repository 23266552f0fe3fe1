"""The tasks that run on workers. Each depends only on its arguments, so Dask can redo it."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from skdtwnys._engine.packed import astype, pack, take, unpack
from skdtwnys._engine.standardizing import Standardizer
from skdtwnys._kernels.layout import Packed
from skdtwnys._search.approximate.calibration import Calibration
from skdtwnys._search.building import build_index
from skdtwnys._search.changing import shrink_index
from skdtwnys._search.index import Index, Settings
from skdtwnys._search.matches import Goal, Matches
from skdtwnys._validation import read_collection


@dataclass(frozen=True)
class Shard:
    index: Index
    channel_names: list[str] | None
    table_width: int | None

    def __sizeof__(self) -> int:
        """Tells Dask that a shard is heavy, so that queries travel to it."""
        return 2 * self.index.stored.values.nbytes

    def usable_index(self, settings: Settings, stale: bool) -> Index:
        """`stale`: the distance has changed since it was built."""
        return self.index.for_another(settings.measure.metric) if stale else self.index


class Summary(NamedTuple):
    """All that the client learns of a shard."""

    n_indices: int
    size: int  # of the series that remain
    channels: int
    is_float32: bool
    recall: float
    calibration: Calibration | None
    channel_names: list[str] | None
    table_width: int | None


def build_shard(
    block: Any,
    number: int,
    settings: Settings,
    seed: int,
    channel_names: list[str] | None,
    per: str | None,
) -> Shard | None:
    block = block if isinstance(block, np.ndarray) else list(block)
    if not len(block):
        return None
    reading = read_collection(block, f"block {number} of X", channel_names=channel_names)
    series = Standardizer(per).applied(reading.series)
    index = build_index(settings.on_this_machine(), series, np.random.RandomState(seed))
    return Shard(index, reading.channel_names, reading.table_width)


def shrink_shard(
    shard: Shard, indices: np.ndarray, settings: Settings, seed: int, stale: bool
) -> Shard:
    index = shard.usable_index(settings, stale)
    random = np.random.RandomState(seed)
    return replace(shard, index=shrink_index(index, settings.on_this_machine(), indices, random))


def summarise(shard: Shard | None) -> Summary | None:
    if shard is None:
        return None
    index, series = shard.index, shard.index.stored
    is_float32 = series.values.dtype == np.float32
    return Summary(
        index.roster.n_indices,
        len(index.roster),
        series.channels,
        is_float32,
        index.recall,
        index.calibration,
        shard.channel_names,
        shard.table_width,
    )


def own_series(shard: Shard, start: int, stop: int) -> Packed:
    return take(shard.index.stored, shard.index.roster.remaining.rows[start:stop])


def chosen_series(shard: Shard, ids: np.ndarray) -> list[np.ndarray]:
    return unpack(shard.index.series_at(ids))


def search_shard(
    shard: Shard, queries: Packed, settings: Settings, goal: Goal, stale: bool, widen: bool
) -> Matches:
    """`widen`: some other shard is float64."""
    index = shard.usable_index(settings, stale)
    queries, settings = pack(*queries), settings.on_this_machine()
    return index.search(settings, astype(queries, np.float64) if widen else queries, goal)
