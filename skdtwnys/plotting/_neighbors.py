"""A query beside its neighbours."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skdtwnys._engine.packed import unpack
from skdtwnys._validation import read_like_fit
from skdtwnys.neighbors._base import NeighborsBase
from skdtwnys.plotting._canvas import axes_grid
from skdtwnys.plotting._inputs import as_final_step_sees, choose, final_step
from skdtwnys.plotting._text import VERBATIM, read_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NEIGHBORS, _MOST_CHANNELS = 10, 16  # unless more are asked for; a larger grid is unreadable
_MOST_LINKS = 60  # more would merge into a grey block
_QUERY_COLOUR, _NEIGHBOR_COLOUR = "C1", "C0"


class NeighborsDisplay:
    """A query above each of its neighbours, with lines between the steps that DTW matched.

    There is a column for each neighbour and a row for each channel. The query is drawn higher up,
    on the same scale, and the value axis has ticks in each curve's colour. If neighbours or
    channels are left out to keep the picture readable, a caption says so. Create one with
    :meth:`from_estimator`.

    Parameters
    ----------
    query : ndarray of shape (length, channels)
        The series that was searched for.
    neighbors : list of ndarray of shape (length, channels)
        The series that were found.
    paths : list of ndarray of shape (n_matches, 2)
        Each neighbour's alignment, as from :func:`~skdtwnys.distances.alignment`.
    distances : ndarray of shape (n_neighbors,)
        Each neighbour's DTW distance.
    names : list of str, default=None
        A title for each neighbour.
    channel_names : list of str, default=None
        A name for each channel.
    n_found : int, default=None
        How many neighbours the search found, if `neighbors` holds only the nearest of them.

    Attributes
    ----------
    ax_ : ndarray of matplotlib Axes, of shape (n_channels_drawn, n_neighbors)
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from skdtwnys import DTWNeighbors
    >>> from skdtwnys.datasets import make_cbf
    >>> from skdtwnys.plotting import NeighborsDisplay
    >>> X, y = make_cbf(100, random_state=0)
    >>> search = DTWNeighbors(n_neighbors=3).fit(X[1:])
    >>> NeighborsDisplay.from_estimator(search, X[0]).ax_.shape
    (1, 3)
    """

    def __init__(
        self,
        query: np.ndarray,
        neighbors: Sequence[np.ndarray],
        paths: Sequence[np.ndarray],
        distances: np.ndarray,
        *,
        names: Sequence[str] | None = None,
        channel_names: Sequence[str] | None = None,
        n_found: int | None = None,
    ) -> None:
        self.query = query
        self.neighbors = neighbors
        self.paths = paths
        self.distances = distances
        self.names = names
        self.channel_names = channel_names
        self.n_found = n_found

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        query: ArrayLike,
        *,
        n_neighbors: int | None = None,
        names: Any = None,
        channel_names: Sequence[str] | None = None,
        channels: Sequence[int | str] | None = None,
        ax: Any = None,
    ) -> Self:
        """Search for one series, and draw what was found.

        Parameters
        ----------
        estimator : fitted DTW neighbours estimator, or a Pipeline that ends in one
            With a Pipeline, the series are drawn as its last step sees them.
        query : array-like of shape (length,) or (length, channels)
            One series.
        n_neighbors : int or None, default=None
            None draws the estimator's neighbours, but at most the nearest 10.
        names : array-like of shape (n_samples_fit_,), default=None
            An id or label for every stored series, for the titles. None gives their indices.
        channel_names : list of str, default=None
            None takes the column names of the stored series, if they had any.
        channels, ax
            As in :meth:`plot`.

        Returns
        -------
        display : NeighborsDisplay
        """
        search = final_step(estimator, NeighborsBase, "a DTW neighbours estimator")
        (series,) = unpack(read_like_fit(search, as_final_step_sees(estimator, [query])).series)
        found = search.kneighbors([series], n_neighbors, return_distance=False)[0]
        ids = found[: n_neighbors or _MOST_NEIGHBORS]
        titles = [f"series {index}" for index in ids]
        if names is not None:
            all_names = read_names(names, search.n_samples_fit_, "names", "stored series")
            titles = [all_names[index] for index in ids]
        paths, distances = search.align(series, ids)
        neighbors, (series,) = map(unpack, search._as_compared(ids, series))
        display = cls(
            series,
            neighbors,
            paths,
            distances,
            names=titles,
            channel_names=search._channel_names if channel_names is None else channel_names,
            n_found=len(found),
        )
        return display.plot(ax, channels=channels)

    def plot(self, ax: Any = None, *, channels: Sequence[int | str] | None = None) -> Self:
        """Draw the picture.

        Parameters
        ----------
        ax : array-like of matplotlib Axes, default=None
            One for each channel drawn and each neighbour. None makes a new figure.
        channels : list of int or str, default=None
            The channels to draw, by position or name. None draws all, but at most the first 16.

        Returns
        -------
        display : NeighborsDisplay
        """
        n_channels, n_columns = self.query.shape[1], len(self.neighbors)
        channel_names = read_names(self.channel_names, n_channels, "channel_names", "channels")
        titles = read_names(self.names, n_columns, "names", "neighbours")
        usual = range(min(n_channels, _MOST_CHANNELS))
        rows = choose(usual if channels is None else channels, channel_names, "channels")
        size = (1.4 + 2.4 * n_columns, 1.2 + 1.7 * len(rows))
        self.ax_ = axes_grid(ax, (len(rows), n_columns), figsize=size, sharex=True, sharey="row")
        self.figure_ = self.ax_[0, 0].figure

        for panels, channel in zip(self.ax_, rows, strict=True):
            self._draw_channel(panels, channel)
            if self.channel_names is not None:
                panels[0].set_ylabel(channel_names[channel], **VERBATIM)
            elif n_channels > 1:
                panels[0].set_ylabel(f"channel {channel}")
            else:
                panels[0].set_ylabel("Value")
        for panel, title, distance in zip(self.ax_[0], titles, self.distances, strict=True):
            panel.set_title(f"{title}\ndistance {distance:.3g}", size="medium", **VERBATIM)
        for panel in self.ax_[-1]:
            panel.set_xlabel("Step")

        left_out = []
        if self.n_found is not None and self.n_found > n_columns:
            left_out.append(f"Nearest {n_columns} of {self.n_found} neighbours")
        if channels is None and n_channels > len(rows):
            left_out.append(f"First {len(rows)} of {n_channels} channels")
        if left_out and ax is None:
            self.figure_.suptitle("\n".join(left_out))
        elif left_out:  # the figure's title belongs to the caller
            self.ax_[-1, 0].set_xlabel("\n".join(["Step", *left_out]))
        return self

    def _draw_channel(self, panels: Sequence[Axes], channel: int) -> None:
        from matplotlib.collections import LineCollection

        query = self.query[:, channel].astype(np.float64)
        neighbors = [series[:, channel] for series in self.neighbors]
        everything = np.concatenate([query, *neighbors])
        low, high = everything.min(), everything.max()
        lift = 1.3 * (high - low) or abs(low) or 1.0  # one for the row, so heights compare
        ticks, labels = _value_ticks(low, high)
        colours = [_NEIGHBOR_COLOUR] * len(ticks) + [_QUERY_COLOUR] * len(ticks)
        for panel, neighbor, path in zip(panels, neighbors, self.paths, strict=True):
            path = path[channel] if np.ndim(path[:1]) == 3 else path  # channels warped alone
            shown = np.linspace(0, len(path) - 1, min(len(path), _MOST_LINKS)).round().astype(int)
            i, j = path[shown].T
            links = np.column_stack([i, query[i] + lift, j, neighbor[j]]).reshape(-1, 2, 2)
            panel.add_collection(LineCollection(list(links), colors="0.75", linewidths=0.6))
            panel.plot(query + lift, color=_QUERY_COLOUR)
            panel.plot(neighbor, color=_NEIGHBOR_COLOUR)
            panel.set_yticks([*ticks, *(ticks + lift)], 2 * labels, size="small")
            for tick, colour in zip(panel.yaxis.get_major_ticks(), colours, strict=True):
                tick.label1.set_color(colour)

        middle, edge = (low + high) / 2, panels[-1].get_yaxis_transform()
        names = [("query", lift, _QUERY_COLOUR), ("neighbour", 0, _NEIGHBOR_COLOUR)]
        for name, rise, colour in names:
            panels[-1].text(
                1.02, middle + rise, name, color=colour, transform=edge, rotation=270, va="center"
            )


def _value_ticks(low: float, high: float) -> tuple[np.ndarray, list[str]]:
    """A few round values in the range, with enough digits to tell them apart."""
    from matplotlib.ticker import MaxNLocator

    ticks = np.asarray(MaxNLocator(3, steps=[1, 2, 5, 10]).tick_values(low, high))
    ticks = ticks[(low <= ticks) & (ticks <= high)] + 0.0  # adding zero turns -0 into 0
    if low == high or not len(ticks):
        ticks = np.array([low])
    return ticks, [f"{tick:.12g}" for tick in ticks]
