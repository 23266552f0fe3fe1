"""What a search is asked for, and what it returns."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from skdtwnys._engine.packed import offsets_of
from skdtwnys._memory import check_memory, fits_in_memory

_NEIGHBOR_BYTES = 32  # an index and a distance, twice while the blocks are joined


def check_room(n_neighbors: float, copies: int = 1) -> None:
    if not has_room(n_neighbors, copies):  # spares each lone query the message's formatting
        check_memory(
            copies * _NEIGHBOR_BYTES * n_neighbors,
            f"A result of about {n_neighbors:,.0f} neighbours",
            "Lower n_neighbors or radius, or ask for fewer queries at a time.",
        )


def has_room(n_neighbors: float, copies: int) -> bool:
    return fits_in_memory(copies * _NEIGHBOR_BYTES * n_neighbors)


class Goal(NamedTuple):
    """The k nearest, or else everything within a radius."""

    k: int | None
    radius: float | None = None
    among: np.ndarray | None = None  # the indices that may be returned, ascending

    def with_room_for_self(self) -> Goal:
        return self._replace(k=self.k and self.k + 1)


class Matches(NamedTuple):
    """Neighbours of consecutive queries, each query's sorted by (distance, index)."""

    counts: np.ndarray
    ids: np.ndarray
    distances: np.ndarray

    @staticmethod
    def none(n_queries: int, dtype: np.dtype) -> Matches:
        return Matches(np.zeros(n_queries, np.int64), np.empty(0, np.int64), np.empty(0, dtype))

    @staticmethod
    def joined(parts: list[Matches]) -> Matches:
        return (
            parts[0] if len(parts) == 1 else Matches(*map(np.concatenate, zip(*parts, strict=True)))
        )

    @staticmethod
    def collected(blocks: Iterable[Matches]) -> Matches:
        """Join answers as they come, and stop before they fill the memory."""
        parts, total = [], 0
        for block in blocks:
            parts.append(block)
            check_room(total := total + len(block.ids))
        return Matches.joined(parts)

    @staticmethod
    def merged(parts: list[Matches], k: int | None) -> Matches:
        """The best of several answers to the same queries."""
        owners = np.concatenate([part.owners for part in parts])
        _, ids, distances = Matches.joined(parts)
        order = np.lexsort((ids, distances, owners))
        counts = np.sum([part.counts for part in parts], axis=0)
        return Matches(counts, ids[order], distances[order]).first(k)

    @property
    def owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.counts)), self.counts)

    def without(self, own_ids: np.ndarray, k: int | None) -> Matches:
        """Drop each query's own series, by index, and keep at most k of the rest."""
        return self._where(self.ids != own_ids[self.owners]).first(k)

    def first(self, k: int | None) -> Matches:
        if k is None:
            return self
        return self._where(np.arange(len(self.ids)) - offsets_of(self.counts)[self.owners] < k)

    def _where(self, kept: np.ndarray) -> Matches:
        counts = np.bincount(self.owners[kept], minlength=len(self.counts))
        return Matches(counts, self.ids[kept], self.distances[kept])
