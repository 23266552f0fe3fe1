"""The indices by which users know the stored series, and the rows in which an index holds them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from skdtwnys._search.growing import Growing


def _nothing() -> np.ndarray:
    return np.empty(0, np.int64)


def places_in(ascending: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each of `wanted` belongs, and whether it is there."""
    places = ascending.searchsorted(wanted)
    is_there = places < len(ascending)
    is_there[is_there] = ascending[places[is_there]] == wanted[is_there]
    return places, is_there


class Subset:
    """The rows that a search may return."""

    def __init__(self, rows: np.ndarray, n_rows: int) -> None:
        self.rows, self._n_rows = rows, n_rows  # ascending

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def barred(self) -> np.ndarray:
        """A bit for each row, set for those outside, in words of 64."""
        is_outside = np.ones(64 * (self._n_rows // 64 + 1), bool)
        is_outside[self.rows] = False
        return np.packbits(is_outside, bitorder="little").view("<i8")


@dataclass(frozen=True)
class Roster:
    """A removed series keeps its row until the index is next built. Indices ascend with rows."""

    n_indices: int  # ever given out
    indices: Growing | None = None  # of the rows; None while each row's is its own number
    removed: np.ndarray = field(default_factory=_nothing)  # rows, ascending

    @property
    def n_rows(self) -> int:
        return self.n_indices if self.indices is None else len(self.indices.array)

    def __len__(self) -> int:
        return self.n_rows - len(self.removed)

    @cached_property
    def remaining(self) -> Subset:
        return Subset(np.delete(np.arange(self.n_rows), self.removed), self.n_rows)

    def indices_of(self, rows: np.ndarray) -> np.ndarray:
        return rows if self.indices is None else self.indices.array[rows]

    def find(self, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows of indices that were given out, and whether each series remains."""
        rows, remains = indices, np.ones(indices.shape, bool)
        if self.indices is not None:
            rows, remains = places_in(self.indices.array, indices)
        return rows, remains & ~places_in(self.removed, rows)[1] if len(self.removed) else remains

    def subset(self, among: np.ndarray | None) -> Subset | None:
        """Of ascending indices, those that remain. None stands for every row."""
        if among is None:
            return self.remaining if len(self.removed) else None
        rows, remains = self.find(among)
        return Subset(rows[remains], self.n_rows)

    def extended(self, n_series: int) -> Roster:
        new = np.arange(self.n_indices, self.n_indices + n_series)
        indices = self.indices and self.indices.extended(new)
        return Roster(self.n_indices + n_series, indices, self.removed)

    def without(self, indices: np.ndarray) -> Roster:
        """`indices` ascend, and all of them remain."""
        rows = self.find(indices)[0]
        return replace(self, removed=np.insert(self.removed, self.removed.searchsorted(rows), rows))

    def compacted(self) -> Roster:
        if not len(self.removed):
            return self
        return Roster(self.n_indices, Growing(self.indices_of(self.remaining.rows)))

    def blanked(self, values: np.ndarray, offsets: np.ndarray | None = None) -> np.ndarray:
        """With zeros for the removed rows. `offsets` bound the rows of a flat array."""
        if not len(self.removed):
            return values
        is_removed, values = np.zeros(self.n_rows, bool), values.copy()
        is_removed[self.removed] = True
        values[is_removed if offsets is None else is_removed.repeat(np.diff(offsets))] = 0
        return values

    def to_state(self) -> dict[str, Any]:
        indices = self.indices and self.indices.array
        return {"n_indices": self.n_indices, "indices": indices, "removed": self.removed}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        indices = None if state["indices"] is None else Growing(state["indices"])
        return cls(state["n_indices"], indices, state["removed"])
