"""Spans of bins in which a sensor is on, or not observed, and the tables that they make."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skdtwnys._memory import check_memory
from skdtwnys.preprocessing._runs import places_within


class Spans(NamedTuple):
    """Each covers the bins from its start until, but not including, its stop."""

    runs: np.ndarray
    columns: np.ndarray  # -1 for a sensor that is left out
    starts: np.ndarray  # bin numbers, which may lie beyond the run
    stops: np.ndarray

    def take(self, chosen: np.ndarray) -> Spans:
        return self if chosen.all() else Spans(*(field[chosen] for field in self))

    def in_rows(self, first_bins: np.ndarray, bounds: np.ndarray) -> Spans:
        """Cut the spans to their runs, and count them in rows of all the runs end to end."""
        runs = self.runs if len(first_bins) > 1 else 0
        first, offset, length = first_bins[runs], bounds[runs], np.diff(bounds)[runs]
        starts, stops = (
            (ends.clip(first, first + length) - first).astype(np.int64, copy=False) + offset
            for ends in (self.starts, self.stops)
        )
        return self._replace(starts=starts, stops=stops).take(
            (self.columns >= 0) & (starts < stops)
        )


def joined(parts: list[Spans]) -> Spans:
    return Spans(*map(np.concatenate, zip(*parts, strict=True)))


def stretches(
    bounds: np.ndarray, n_sensors: int, on: Spans, unobserved: Spans | None
) -> tuple[np.ndarray, sparse.csr_array]:
    """Return the steps at which a run begins or a row changes, and the row from each one on."""
    layers: list[tuple[Any, Any]] = [(_union(on, bounds[-1]), np.int8(1))]
    if unobserved is not None:
        layers.append((_union(unobserved, bounds[-1]), np.float32(np.nan)))
    changes = np.sort(
        np.concatenate([bounds, *(ends for (_, *both), _ in layers for ends in both)])
    )
    changes = changes[np.diff(changes, prepend=-1) > 0]
    matrices = []
    for (columns, starts, stops), value in layers:
        firsts = changes.searchsorted(starts)
        sizes = changes.searchsorted(stops) - firsts
        check_memory(32 * int(sizes.sum()), "These overlapping events", "Use wider bins.")
        entries = np.repeat(firsts, sizes) + places_within(sizes), np.repeat(columns, sizes)
        shape = len(changes) - 1, n_sensors
        matrices.append(sparse.csr_array((np.full(sizes.sum(), value), entries), shape))
    return changes, sum(matrices[1:], matrices[0])


def _union(spans: Spans, n_rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """On one axis for all sensors, it takes no longer if the spans overlap."""
    axis = n_rows + 1
    starts, stops = (np.sort(spans.columns * axis + ends) for ends in (spans.starts, spans.stops))
    begins = np.ones(len(starts), bool)
    begins[1:] = starts[1:] > stops[:-1]
    return *np.divmod(starts[begins], axis), stops[np.roll(begins, -1)] % axis
