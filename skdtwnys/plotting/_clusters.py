"""Each cluster's centre over its members."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from skdtwnys._clustering.members import grouped
from skdtwnys._engine.packed import unpack
from skdtwnys._parameters import check_count
from skdtwnys.cluster import DTWKMeans
from skdtwnys.plotting._canvas import axes_grid
from skdtwnys.plotting._inputs import as_final_step_sees, choose, final_step
from skdtwnys.plotting._text import VERBATIM, read_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_COLUMNS, _MOST_PANELS = 4, 120


class ClusterDisplay:
    """Each cluster's centre, drawn over some of its members.

    There is a panel for each cluster and channel. Its title counts the cluster's series, and says
    so if only some are drawn. Create one with :meth:`from_estimator`.

    Parameters
    ----------
    centers : list of ndarray of shape (length, channels)
        Each cluster's centre.
    members : list of lists of ndarray of shape (length, channels)
        The series to draw under each centre.
    sizes : list of int, default=None
        The series in each cluster, if `members` holds only some.
    names : list of str, default=None
        A title for each cluster.
    channel_names : list of str, default=None
        A name for each channel.

    Attributes
    ----------
    ax_ : ndarray of matplotlib Axes, of shape (n_channels_drawn, n_clusters_drawn)
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from skdtwnys import DTWKMeans
    >>> from skdtwnys.datasets import make_cbf
    >>> from skdtwnys.plotting import ClusterDisplay
    >>> X, y = make_cbf(100, random_state=0)
    >>> model = DTWKMeans(3, random_state=0).fit(X)
    >>> ClusterDisplay.from_estimator(model, X).ax_.shape
    (1, 3)
    """

    def __init__(
        self,
        centers: Sequence[np.ndarray],
        members: Sequence[Sequence[np.ndarray]],
        *,
        sizes: Sequence[int] | None = None,
        names: Sequence[str] | None = None,
        channel_names: Sequence[str] | None = None,
    ) -> None:
        self.centers = centers
        self.members = members
        self.sizes = sizes
        self.names = names
        self.channel_names = channel_names

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        max_members: int = 50,
        names: Sequence[str] | None = None,
        channel_names: Sequence[str] | None = None,
        clusters: Sequence[int | str] | None = None,
        channels: Sequence[int | str] | None = None,
        ax: Any = None,
    ) -> Self:
        """Label some series, and draw them with their centres.

        Parameters
        ----------
        estimator : fitted DTWKMeans, or a Pipeline that ends in one
            With a Pipeline, the series are drawn as its last step sees them.
        X : array-like of shape (n_series, length[, channels]), or a sequence of series
            The training series, or others.
        max_members : int, default=50
            The most to draw in a cluster. They run evenly from its nearest to its furthest.
        names : list of str, default=None
            A title for each cluster. None gives their numbers.
        channel_names : list of str, default=None
            None takes the column names of the training series, if they had any.
        clusters, channels, ax
            As in :meth:`plot`.

        Returns
        -------
        display : ClusterDisplay
        """
        model = final_step(estimator, DTWKMeans, "a DTWKMeans")
        check_count("max_members", max_members)
        series = model._read(as_final_step_sees(estimator, X)).series
        labels, distances = model._nearest(model._space(series))
        groups, members = grouped(labels, len(model.cluster_centers_)), []
        for ids in groups:
            ranks = np.linspace(0, len(ids) - 1, min(len(ids), max_members)).round().astype(int)
            members.append(unpack(series, ids[distances[ids].argsort(kind="stable")[ranks]]))
        display = cls(
            list(model.cluster_centers_),
            members,
            sizes=list(map(len, groups)),
            names=names,
            channel_names=model._channel_names if channel_names is None else channel_names,
        )
        return display.plot(ax, clusters=clusters, channels=channels)

    def plot(
        self,
        ax: Any = None,
        *,
        clusters: Sequence[int | str] | None = None,
        channels: Sequence[int | str] | None = None,
    ) -> Self:
        """Draw the picture.

        Parameters
        ----------
        ax : array-like of matplotlib Axes, default=None
            One for each channel and cluster drawn. None makes a new figure.
        clusters, channels : list of int or str, default=None
            Those to draw, by position or name. None draws all. There can be 120 panels at most.

        Returns
        -------
        display : ClusterDisplay
        """
        n_clusters, n_channels = len(self.centers), self.centers[0].shape[1]
        usual = [f"Cluster {cluster}" for cluster in range(n_clusters)]
        names = read_names(
            usual if self.names is None else self.names, n_clusters, "names", "clusters"
        )
        channel_names = read_names(self.channel_names, n_channels, "channel_names", "channels")
        columns = choose(range(n_clusters) if clusters is None else clusters, names, "clusters")
        rows = choose(
            range(n_channels) if channels is None else channels, channel_names, "channels"
        )
        if len(rows) * len(columns) > _MOST_PANELS:
            raise ValueError(
                f"{len(columns)} clusters of {len(rows)} channel(s) are more than {_MOST_PANELS} "
                "panels. Choose some with clusters= or channels=."
            )
        shape = len(rows), len(columns)
        self.ax_ = _wrapped_axes(*shape) if ax is None else axes_grid(ax, shape)
        self.figure_ = self.ax_[0, 0].figure

        for panels, cluster in zip(self.ax_.T, columns, strict=True):
            for panel, channel in zip(panels, rows, strict=True):
                self._draw(panel, cluster, channel)
                if self.channel_names is not None:
                    panel.set_ylabel(channel_names[channel], **VERBATIM)
                else:
                    panel.set_ylabel(f"channel {channel}" if n_channels > 1 else "Value")
            drawn = len(self.members[cluster])
            size = drawn if self.sizes is None else self.sizes[cluster]
            counts = f"{size:,} series" + f", {drawn} drawn" * (drawn < size)
            panels[0].set_title(f"{names[cluster]}\n{counts}", size="medium", **VERBATIM)
            panels[-1].set_xlabel("Step")
        return self

    def _draw(self, panel: Axes, cluster: int, channel: int) -> None:
        from matplotlib.collections import LineCollection

        members = self.members[cluster]
        lines = [np.column_stack([np.arange(len(each)), each[:, channel]]) for each in members]
        panel.add_collection(LineCollection(lines, colors="0.4", linewidths=0.6, alpha=0.3))
        panel.plot(self.centers[cluster][:, channel], color=f"C{cluster}", linewidth=2)


def _wrapped_axes(n_channels: int, n_clusters: int) -> np.ndarray:
    """Many clusters take several rows of the figure. Each channel has one scale throughout."""
    bands = math.ceil(n_clusters / _MOST_COLUMNS)
    width = math.ceil(n_clusters / bands)
    size = 0.5 + 2.8 * width, bands * (0.9 + 1.5 * n_channels)
    grid = axes_grid(None, (bands * n_channels, width), figsize=size)
    panels = np.hstack(np.split(grid, bands))
    for spare in panels[:, n_clusters:].flat:
        spare.remove()
    for row in panels[:, :n_clusters]:
        for panel in row[1:]:
            panel.sharey(row[0])
            panel.sharex(row[0])
    return panels[:, :n_clusters]
