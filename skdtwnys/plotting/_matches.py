"""Matches where they lie in a recording, and laid over the query."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd

from skdtwnys._engine.schedule import spans
from skdtwnys._subsequence.windows import z_normalised
from skdtwnys.plotting._canvas import axes_grid
from skdtwnys.plotting._inputs import choose
from skdtwnys.plotting._text import VERBATIM, read_names
from skdtwnys.subsequence import Matches
from skdtwnys.subsequence._recordings import Recording, is_several, read_inputs

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ROWS = 40
_MOST_COLUMNS = 10_000  # of a longer recording, each column shows the lowest and highest value
_MOST_NUMBERED = 10  # as many as matplotlib has colours
_READ_STEPS = 2**20


class _Line(NamedTuple):
    places: np.ndarray  # steps or times
    values: np.ndarray  # (points, channels)


class MatchesDisplay:
    """A query's matches: on the left in their recording, and on the right over the query.

    There is a row for each channel of each recording that has a match. Up to ten matches get a
    colour each, and their place in the result as a number. On the right, matches are scaled as the
    search scaled them, and stretched evenly to the query's length. Create one with
    :meth:`from_matches`.

    Attributes
    ----------
    ax_ : ndarray of matplotlib Axes, of shape (n_rows, 2)
    figure_ : matplotlib Figure

    Examples
    --------
    >>> import numpy as np
    >>> from skdtwnys.plotting import MatchesDisplay
    >>> from skdtwnys.subsequence import find_matches
    >>> recording = np.random.default_rng(0).normal(size=5000).cumsum()
    >>> query = np.hanning(100)
    >>> matches = find_matches(query, recording, n_matches=3)
    >>> MatchesDisplay.from_matches(matches, query, recording).ax_.shape
    (1, 2)
    """

    def __init__(self, matches: Matches, query: Recording, recordings: Sequence[Recording]) -> None:
        self._matches, self._n_recordings = matches, len(recordings)
        self._channel_names = recordings[0].channel_names or query.channel_names
        self._query = self._as_compared(query, query.read(0, len(query)))
        own = np.unique(matches.recordings).tolist() or [0]
        self._outlines = {at: _outline(recordings[at]) for at in own}
        self._time_labels = {at: _time_label(recordings[at]) for at in own}
        self._parts, self._shapes = {}, {}
        for rank in np.lexsort((matches.starts, matches.recordings)).tolist():
            recording = recordings[matches.recordings[rank]]
            steps = np.arange(matches.starts[rank], matches.stops[rank])
            values = recording.read(steps[0], steps[-1] + 1)
            self._parts[rank] = _Line(_places(recording, steps), values)
            self._shapes[rank] = self._as_compared(recording, values)

    @classmethod
    def from_matches(
        cls,
        matches: Matches,
        query: Any,
        recording: Any,
        *,
        time: Any = None,
        time_format: str | None = None,
        recordings: Sequence[int] | None = None,
        channels: Sequence[int | str] | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw what :func:`~skdtwnys.subsequence.find_matches` found.

        Parameters
        ----------
        matches : Matches
            Those of one query.
        query, recording, time, time_format
            As given to the search. A recording on disk is read in pieces.
        recordings, channels, ax
            As in :meth:`plot`.

        Returns
        -------
        display : MatchesDisplay
        """
        if not isinstance(matches, Matches) or is_several(query):
            raise TypeError("Pass one query, and the Matches that find_matches gave for it.")
        (query,), searched = read_inputs(query, recording, time, time_format)
        ends = zip(matches.recordings, matches.stops, strict=True)
        if any(at >= len(searched) or stop > len(searched[at]) for at, stop in ends):
            raise ValueError("Some matches lie outside the recording. Pass the one you searched.")
        return cls(matches, query, searched).plot(ax, recordings=recordings, channels=channels)

    def plot(
        self,
        ax: Any = None,
        *,
        recordings: Sequence[int] | None = None,
        channels: Sequence[int | str] | None = None,
    ) -> Self:
        """Draw the picture.

        Parameters
        ----------
        ax : array-like of matplotlib Axes, default=None
            Two for each row. None makes a new figure.
        recordings : list of int, default=None
            Those to draw, by position in the list that was searched. None draws all with a match.
        channels : list of int or str, default=None
            Those to draw, by position or name. None draws all. There can be 40 rows at most.

        Returns
        -------
        display : MatchesDisplay
        """
        n_channels = self._query.shape[1]
        usual = [f"channel {at}" for at in range(n_channels)] if n_channels > 1 else ["Value"]
        names = read_names(self._channel_names or usual, n_channels, "channel names", "channels")
        columns = choose(range(n_channels) if channels is None else channels, names, "channels")
        numbers = [str(at) for at in range(self._n_recordings)]
        drawn = choose(self._outlines if recordings is None else recordings, numbers, "recordings")
        if without := sorted(set(drawn) - set(self._outlines)):
            raise ValueError(f"Recordings {without} have no match to draw.")
        rows = [(at, channel) for at in drawn for channel in columns]
        if len(rows) > _MOST_ROWS:
            raise ValueError(
                f"{len(drawn)} recording(s) of {len(columns)} channel(s) are more than "
                f"{_MOST_ROWS} rows. Choose some with recordings= or channels=."
            )
        size = {"figsize": (11, 0.6 + 2.1 * len(rows)), "width_ratios": (3, 1)}
        self.ax_ = axes_grid(ax, (len(rows), 2), **size)
        self.figure_ = self.ax_[0, 0].figure

        for (left, right), (at, channel) in zip(self.ax_, rows, strict=True):
            ranks = np.flatnonzero(self._matches.recordings == at).tolist()[::-1]
            self._draw_in_place(left, at, ranks, channel)
            self._draw_over_query(right, ranks, channel)
            left.set_ylabel(names[channel], **VERBATIM)
            if channel == columns[0]:
                count = f"{len(ranks):,} match" + "es" * (len(ranks) != 1)
                place = f" in recording {at}" * (self._n_recordings > 1)
                left.set_title(count + place, size="medium")
                right.set_title("Over the query (black)", size="medium")
            if channel == columns[-1]:
                left.set_xlabel(self._time_labels[at], **VERBATIM)
                right.set_xlabel("Step of the query")
        return self

    def _as_compared(self, source: Recording, values: np.ndarray) -> np.ndarray:
        is_scaled = self._matches.normalized
        return z_normalised(values[None], source.rounding)[0] if is_scaled else values

    def _draw_in_place(self, panel: Axes, at: int, ranks: list[int], channel: int) -> None:
        from matplotlib import dates

        places, values = self._outlines[at]
        panel.plot(places, values[:, channel], color="0.7", linewidth=0.6)
        panel.margins(x=0, y=0.12)
        if places.dtype.kind == "M":
            locator = panel.xaxis.get_major_locator()
            panel.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
        parts = [self._parts[rank] for rank in ranks]
        lines = [(panel.convert_xunits(x), y[:, channel]) for x, y in parts]
        self._add_lines(panel, lines, ranks, linewidths=1.2)
        for rank, (x, y) in zip(ranks, lines, strict=True):
            if len(self._matches) <= _MOST_NUMBERED:
                panel.text(
                    x[len(x) // 2], y.max(), str(rank), c=f"C{rank}", ha="center", va="bottom"
                )

    def _draw_over_query(self, panel: Axes, ranks: list[int], channel: int) -> None:
        shapes = [self._shapes[rank][:, channel] for rank in ranks]
        lines = [(np.linspace(0, len(self._query) - 1, len(y)), y) for y in shapes]
        self._add_lines(panel, lines, ranks, linewidths=0.9, alpha=0.6)
        panel.plot(self._query[:, channel], color="black", linewidth=1.6)
        panel.set_ylabel("Normalised" if self._matches.normalized else "")

    def _add_lines(self, panel: Axes, lines: list, ranks: list[int], **style: Any) -> None:
        from matplotlib.collections import LineCollection

        colours = [f"C{rank * (len(self._matches) <= _MOST_NUMBERED)}" for rank in ranks]
        points = [np.column_stack(line) for line in lines]
        panel.add_collection(LineCollection(points, colors=colours, zorder=2, **style))


def _outline(recording: Recording) -> _Line:
    width = -(-len(recording) // _MOST_COLUMNS)
    extremes = []
    for start, stop in spans(len(recording), width * (_READ_STEPS // width + 1)):
        values, firsts = recording.read(start, stop), np.arange(0, stop - start, width)
        extremes.append(np.stack([each.reduceat(values, firsts) for each in (np.fmin, np.fmax)], 1))
    places = _places(recording, np.arange(0, len(recording), width).repeat(2))
    return _Line(places, np.concatenate(extremes).reshape(len(places), -1))


def _time_label(recording: Recording) -> str:
    times = recording.times
    if isinstance(times, pd.TimedeltaIndex):
        return "Seconds"
    if isinstance(times, pd.DatetimeIndex) and times.tz is not None:
        return f"Time ({times.tz})"
    return "Time" if _has_time_axis(recording) else "Step"


def _has_time_axis(recording: Recording) -> bool:
    times = recording.times
    return times is not None and times.dtype.kind in "fiumM" and times.is_monotonic_increasing


def _places(recording: Recording, steps: np.ndarray) -> np.ndarray:
    if recording.times is None or not _has_time_axis(recording):
        return steps
    times = recording.times[steps]
    if isinstance(times, pd.TimedeltaIndex):
        return np.asarray(times.total_seconds())
    return np.asarray(times.tz_localize(None) if isinstance(times, pd.DatetimeIndex) else times)
