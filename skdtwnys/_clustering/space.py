"""What clustering asks of the engine: the nearest centre, and the pull of a centre's members."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg.blas import dnrm2

from skdtwnys._clustering.members import Members
from skdtwnys._engine.alignments import align_block
from skdtwnys._engine.measures import Measure, against_all
from skdtwnys._engine.packed import astype, frozen, joined, mean_length, one_channel
from skdtwnys._engine.pairwise import TILE
from skdtwnys._engine.precision import true_distances
from skdtwnys._engine.rules import rule_for
from skdtwnys._engine.schedule import run_blocks, spans
from skdtwnys._kernels.elastic.averaging import add_along_paths
from skdtwnys._kernels.layout import Packed

# Blocks do not depend on the threads, so that sums round alike however many there are.
_BLOCK_CELLS = 1e8
_PATH_STEPS = 2**16  # of the series in a block of alignments, whose paths then stay in cache
_NARROW_RANGE = 2.0**-30, 2.0**30  # of the largest value, for float32 to hold its square with ease
_LEAST_NARROW_SPREAD = 1e-4  # over the centre's size: about 1,000 times float32's rounding


class Pull(NamedTuple):
    """Adding ``gaps / valences`` to a centre makes each value the mean of those that it meets."""

    gaps: np.ndarray
    valences: np.ndarray
    spread: float  # of the members, round the centre as it is

    @property
    def steps(self) -> np.ndarray:
        return self.gaps / np.where(self.valences > 0, self.valences, 1)

    @property
    def saving(self) -> float:
        """The root of the cost that the steps save if the paths stay as they are."""
        return float(dnrm2(np.sqrt(self.valences) * self.steps))


@dataclass(frozen=True)
class Space:
    """Series under a measure. Centres are flat arrays in the precision of the series."""

    measure: Measure
    series: Packed  # as the metric has prepared them
    threads: int = 1

    def astype(self, dtype: DTypeLike) -> Space:
        return replace(self, series=astype(self.series, dtype))

    @property
    def fits_float32(self) -> bool:
        """Whether float64 series may be tried in float32, at twice the speed: see `is_resolved`."""
        values, (least, most) = self.series.values, _NARROW_RANGE
        if values.itemsize == 4 or self.measure.metric.needs_float64:
            return False
        return least < max(values.max(), -values.min()) < most

    def member(self, index: int) -> np.ndarray:
        values, offsets, _ = self.series
        return values[offsets[index] : offsets[index + 1]]

    def distances(self, centres: Sequence[np.ndarray], ids: np.ndarray) -> Iterator[np.ndarray]:
        """Blocks of columns, which have a row for each centre."""
        packed, rows = joined(centres, self.series.channels), np.arange(len(centres))
        pairs = _BLOCK_CELLS / self.measure.typical_cells(packed, self.series)
        blocks = self._blocks(len(ids), min(pairs, self.measure.backend.block_pairs) / len(rows))

        def block(places: slice) -> np.ndarray:
            return true_distances(self.measure, packed, self.series, against_all(rows, ids[places]))

        return run_blocks(block, blocks, min(self.threads, len(blocks)))

    def between(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The distances between two lists of ids."""
        return np.hstack(list(self.distances([self.member(index) for index in first], second)))

    def nearest(self, centres: Sequence[np.ndarray], ids: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each series' nearest centre, the first of any that tie, and its distance."""
        labels, distances, done = np.empty(len(ids), np.int32), np.empty(len(ids)), 0
        for block in self.distances(centres, ids):
            places = slice(done, done + block.shape[1])
            labels[places], distances[places], done = block.argmin(0), block.min(0), places.stop
        return labels, distances

    def pull(self, centre: np.ndarray, members: Members) -> Pull:
        """Align the members with the centre."""
        measure, series, channels = self.measure, self.series, self.series.channels
        if channels > 1 and measure.metric.warps_channels_alone:
            return self._pull_channels(centre, members)
        centre, length = frozen(centre), mean_length(series)
        cells = measure.pair_cells(len(centre) / channels, length, channels)
        blocks = self._blocks(len(members.ids), min(_BLOCK_CELLS / cells, _PATH_STEPS / length))

        def block(places: slice) -> Pull:
            part, (gaps, valences) = members.at(places), np.zeros((2, len(centre)))
            paths = align_block(measure, centre, series, part.ids)
            longest = max(len(centre), len(self.member(part.ids[-1]))) // channels
            rule = rule_for(measure.metric, centre.dtype, channels, longest, "pairs")
            add_along_paths(centre, series, *part, paths, rule, gaps, valences)
            return Pull(gaps, valences, part.spread(paths.distances))

        pulls = run_blocks(block, blocks, min(self.threads, len(blocks)))
        gaps, valences, spread = next(pulls)
        for more in pulls:
            gaps, valences = gaps + more.gaps, valences + more.valences
            spread = math.hypot(spread, more.spread)
        return Pull(gaps, valences, spread)

    def _pull_channels(self, centre: np.ndarray, members: Members) -> Pull:
        channels = centre.reshape(-1, self.series.channels).T.copy()
        pulls = [space.pull(own, members) for space, own in zip(self._alone, channels, strict=True)]
        gaps, valences, spreads = zip(*pulls, strict=True)
        return Pull(np.ravel(gaps, "F"), np.ravel(valences, "F"), math.hypot(*spreads))

    @cached_property
    def _alone(self) -> list[Space]:
        each = (one_channel(self.series, at) for at in range(self.series.channels))
        return [Space(self.measure, channel, self.threads) for channel in each]

    @staticmethod
    def _blocks(total: int, size: float) -> list[slice]:
        return [slice(*span) for span in spans(total, math.ceil(size / TILE) * TILE)]


def is_resolved(centre: np.ndarray, members: Members, distances: np.ndarray) -> bool:
    """Whether the members lie far enough from their centre for float32 to tell them apart."""
    least = _LEAST_NARROW_SPREAD * dnrm2(centre) * members.weights.sum() ** 0.5
    return members.spread(distances) > least
