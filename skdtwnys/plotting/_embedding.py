"""Series as points in two axes of their embedding."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skdtwnys._parameters import is_integer
from skdtwnys._validation import check_pairing, read_collection
from skdtwnys._validation.numbers import to_floats
from skdtwnys.plotting._canvas import pyplot, single_axes
from skdtwnys.plotting._text import BESIDE, add_legend, read_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_N_COLORS = 10  # in matplotlib's default cycle
_MARKERS = "o^sDv"
_LEGEND_ROWS = 25


class EmbeddingDisplay:
    """Two axes of an embedding, with a point for each series, coloured by label.

    Up to 50 labels get a colour and marker each, and a legend. Beyond that, the rarest share one
    grey entry. Numbers with fractions, or more than 50 different numbers, get a colour bar.

    Parameters
    ----------
    coordinates : array-like of shape (n_series, n_components)
        The embedded series.
    labels : array-like of shape (n_series,), default=None
        Classes, clusters or a numeric target.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from skdtwnys import NystromDTWEmbedding
    >>> from skdtwnys.datasets import make_cbf
    >>> from skdtwnys.plotting import EmbeddingDisplay
    >>> X, y = make_cbf(100, random_state=0)
    >>> embedding = NystromDTWEmbedding(2, random_state=0).fit(X)
    >>> EmbeddingDisplay.from_estimator(embedding, X, y).coordinates.shape
    (100, 2)
    """

    def __init__(self, coordinates: ArrayLike, *, labels: Any = None) -> None:
        self.coordinates = coordinates
        self.labels = labels

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any = None,
        *,
        components: tuple[int, int] = (0, 1),
        ax: Axes | None = None,
    ) -> Self:
        """Embed series, and draw them.

        Parameters
        ----------
        estimator : fitted NystromDTWEmbedding, or any transformer or Pipeline that gives vectors
            Its `transform` gives the coordinates.
        X : array-like of shape (n_series, length[, channels]), or a sequence of series
            The series to draw.
        y : array-like of shape (n_series,), default=None
            Their labels.
        components, ax
            As in :meth:`plot`.

        Returns
        -------
        display : EmbeddingDisplay
        """
        pyplot()  # if it is missing, say so before the long part
        if hasattr(y, "loc"):
            check_pairing(X, read_collection(X).origin, y)
        return cls(estimator.transform(X), labels=y).plot(ax, components=components)

    def plot(self, ax: Axes | None = None, *, components: tuple[int, int] = (0, 1)) -> Self:
        """Draw the picture.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            None makes a new figure.
        components : pair of int, default=(0, 1)
            The columns of the embedding to put across and up.

        Returns
        -------
        display : EmbeddingDisplay
        """
        points = self._points(components)
        texts = None
        if self.labels is not None:
            if np.ndim(self.labels) != 1:
                raise ValueError(f"Give one label for each series; got {np.shape(self.labels)}.")
            texts = np.array(read_names(self.labels, len(points), "labels", "series"))
        self.ax_ = single_axes(ax)
        self.figure_ = self.ax_.figure
        self.ax_.set(xlabel=f"Component {components[0]}", ylabel=f"Component {components[1]}")

        style: dict[str, Any] = {"s": np.clip(8000 / len(points), 2, 24), "linewidths": 0}
        if texts is None:
            self.ax_.scatter(*points.T, **style)
        elif _is_continuous(labels := np.asarray(self.labels)):
            dots = self.ax_.scatter(points[:, 0], points[:, 1], c=labels, **style)
            self.figure_.colorbar(dots, ax=self.ax_)
        else:
            self._scatter_classes(points, texts, labels if labels.dtype != object else texts, style)
        return self

    def _points(self, components: tuple[int, int]) -> np.ndarray:
        coordinates = to_floats(self.coordinates, "coordinates")
        if coordinates.ndim != 2 or not len(coordinates) or coordinates.shape[1] < 2:
            raise ValueError(
                "The embedding must have shape (n_series, n_components), with at least one series "
                f"and two components; got {coordinates.shape}."
            )
        width = coordinates.shape[1]
        if np.shape(components) != (2,) or not all(
            is_integer(column) and 0 <= column < width for column in components
        ):
            raise ValueError(
                f"components must be two ints from 0 to {width - 1}; got {components!r}."
            )
        return coordinates[:, list(components)]

    def _scatter_classes(
        self, points: np.ndarray, texts: np.ndarray, keys: np.ndarray, style: dict[str, Any]
    ) -> None:
        _, examples, codes, sizes = np.unique(
            keys, return_index=True, return_inverse=True, return_counts=True
        )
        room = _N_COLORS * len(_MARKERS)
        commonest = np.argsort(-sizes, kind="stable")[: room if len(sizes) <= room else room - 1]
        handles, names = [], []
        for place, code in enumerate(np.sort(commonest)):
            marker, color = _MARKERS[place // _N_COLORS], f"C{place % _N_COLORS}"
            members = points[codes == code]
            handles.append(self.ax_.scatter(*members.T, color=color, marker=marker, **style))
            names.append(texts[examples[code]])
        if len(commonest) < len(sizes):
            others = points[~np.isin(codes, commonest)]
            handles.append(self.ax_.scatter(*others.T, color="0.8", zorder=0, **style))
            names.append(f"{len(sizes) - len(commonest)} others")
        add_legend(
            self.ax_,
            handles,
            names,
            ncols=-(-len(names) // _LEGEND_ROWS),
            fontsize="medium" if len(names) <= _N_COLORS else "x-small",
            markerscale=(30 / style["s"]) ** 0.5,
            **BESIDE,
        )


def _is_continuous(labels: np.ndarray) -> bool:
    if labels.dtype.kind not in "fiu":
        return False
    values = np.unique(labels[np.isfinite(labels)])
    return len(values) > _N_COLORS * len(_MARKERS) or bool((values % 1).any())
