"""Search short recordings as one, with a gap between them: a search has a fixed cost."""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from skdtwnys._engine.packed import frozen
from skdtwnys._subsequence.picks import Pick
from skdtwnys.subsequence._recordings import Recording

_MOST_STEPS = 2**17  # of a bundle; that much work dwarfs the fixed cost
_PROBES = 16
# The screens give a bundle one scale, so float32 must resolve its flattest recording.
_MOST_SPREAD = 1000


class Bundle:
    """Consecutive recordings, of which the first has the number `first`."""

    def __init__(self, recording: Recording, first: int) -> None:
        self._recordings, self._first, self._starts = [recording], first, [0]

    def __len__(self) -> int:
        return self._starts[-1] + len(self._recordings[-1])

    def add(self, recording: Recording) -> None:
        self._starts.append(len(self) + 1)
        self._recordings.append(recording)

    def read(self, start: int, stop: int) -> np.ndarray:
        if len(self._recordings) == 1:
            return self._recordings[0].read(start, stop)
        values = np.full((len(self), self._recordings[0].channels), np.nan)
        for recording, at in zip(self._recordings, self._starts, strict=True):
            values[at : at + len(recording)] = recording.read(0, len(recording))
        return frozen(values[start:stop])

    def located(self, pick: Pick) -> Pick:
        """The same match, in the recording that holds it."""
        at = bisect_right(self._starts, pick.start) - 1
        return pick._replace(recording=self._first + at, start=pick.start - self._starts[at])


def bundled(recordings: Sequence[Recording]) -> list[Bundle]:
    bundles: list[Bundle] = []
    so_far = None
    for number, recording in enumerate(recordings):
        own = _extent(recording) if len(recordings) > 1 else None
        fits = bool(bundles) and len(bundles[-1]) + len(recording) < _MOST_STEPS
        both = _joint_extent(so_far, own) if fits else None
        if both is not None:
            bundles[-1].add(recording)
            so_far = both
        else:
            bundles.append(Bundle(recording, number))
            so_far = own
    return bundles


def _extent(recording: Recording) -> np.ndarray | None:
    """From a few steps, each channel's lowest value, minus its highest, and any range it has."""
    if not isinstance(recording.steps, np.ndarray) or np.ma.isMA(recording.steps):
        return None
    halves = recording.steps[:: len(recording) // _PROBES + 1] * np.float64(0.5)  # cannot overflow
    low, high = np.fmin.reduce(halves), np.fmax.reduce(halves)
    with np.errstate(invalid="ignore"):
        return np.array([low, -high, np.where(low < high, high - low, np.nan)])


def _joint_extent(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
    """None if either is unknown, or if one scale cannot serve both."""
    if first is None or second is None:
        return None
    low, minus_high, least_range = both = np.fmin(first, second)
    with np.errstate(invalid="ignore"):
        is_too_wide = np.count_nonzero((-minus_high - low) / _MOST_SPREAD > least_range)
    return None if is_too_wide else both
