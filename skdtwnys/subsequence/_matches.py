"""What a search of recordings found."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from skdtwnys._saving.names import public
from skdtwnys._subsequence.picks import Pick


@public("skdtwnys.subsequence")
@dataclass(frozen=True, eq=False)
class Matches:
    """One query's matches, nearest first. ``len`` counts them.

    Attributes
    ----------
    starts, stops : ndarray of shape (n_matches,)
        Match k is ``recording[starts[k]:stops[k]]``. Rows count in order of time.
    distances : ndarray of shape (n_matches,)
        Its DTW distance to the query.
    recordings : ndarray of shape (n_matches,)
        The position of its recording in the list; 0 if there is only one.
    normalized : bool
        Whether the search normalised what it compared.
    start_times, end_times : pandas Index, or None
        The times of its first step and its last, if every recording has times.

    Examples
    --------
    >>> import pandas as pd
    >>> from skdtwnys.subsequence import find_matches
    >>> sales = pd.Series([3, 2, 1, 5, 1, 2], pd.date_range("2026-03-01", periods=6))
    >>> find_matches([0, 1, 0], sales).to_frame().round({"distance": 6})
       recording  start  stop  distance start_time   end_time
    0          0      2     5       0.0 2026-03-03 2026-03-05
    """

    starts: np.ndarray
    stops: np.ndarray
    distances: np.ndarray
    recordings: np.ndarray
    normalized: bool
    start_times: pd.Index | None = None
    end_times: pd.Index | None = None

    def __len__(self) -> int:
        return len(self.starts)

    def to_frame(self) -> pd.DataFrame:
        """Return a pandas table with a row for each match."""
        columns = {"recording": self.recordings, "start": self.starts, "stop": self.stops}
        frame = pd.DataFrame({**columns, "distance": self.distances})
        if self.start_times is None:
            return frame
        return frame.assign(start_time=self.start_times, end_time=self.end_times)

    @classmethod
    def _of(cls, picks: Sequence[Pick], times: Sequence[pd.Index | None], normalized: bool) -> Self:
        distances = np.array([pick.distance for pick in picks], np.float64)
        places = np.array([pick[1:] for pick in picks], np.int64).reshape(-1, 3)
        lengths, recordings, starts = places.T.copy()
        stops = starts + lengths
        if any(each is None for each in times):
            return cls(starts, stops, distances, recordings, normalized)
        ends = (_times_at(times, recordings, steps) for steps in (starts, stops - 1))
        return cls(starts, stops, distances, recordings, normalized, *ends)


def _times_at(times: Sequence[pd.Index], recordings: np.ndarray, steps: np.ndarray) -> pd.Index:
    order = recordings.argsort(kind="stable")
    groups = np.split(steps[order], recordings[order].searchsorted(np.arange(1, len(times))))
    first, *rest = (own[group] for own, group in zip(times, groups, strict=True))
    return first.append(rest)[order.argsort()].rename(None)
