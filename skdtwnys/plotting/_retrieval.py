"""How well an embedding ranks the true neighbours."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.neighbors import NearestNeighbors

from skdtwnys._parameters import check_choice, check_count
from skdtwnys.embedding import NystromDTWEmbedding
from skdtwnys.metrics import retrieval_curve
from skdtwnys.neighbors import DTWNeighbors
from skdtwnys.plotting._canvas import pyplot, single_axes
from skdtwnys.plotting._inputs import as_final_step_sees, final_step
from skdtwnys.plotting._text import add_legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHARED = ("metric", "metric_params", "window", "n_jobs", "device")
_KINDS = ("precision", "shortlist")


class RetrievalCurveDisplay:
    """Recall of a ranking, against its precision or against the length of the shortlist.

    Create one with :meth:`from_estimator` or :meth:`from_rankings`. Curves drawn on the same axes
    share a legend.

    Parameters
    ----------
    recall, precision : ndarray of shape (n_ranked,)
        As from :func:`~skdtwnys.metrics.retrieval_curve`.
    name : str, default=None
        The curve's entry in the legend.

    Attributes
    ----------
    line_ : matplotlib Line2D
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from skdtwnys.plotting import RetrievalCurveDisplay
    >>> RetrievalCurveDisplay.from_rankings([[4, 2]], [[4, 0, 1, 2]]).recall.tolist()
    [0.5, 0.5, 0.5, 1.0]
    """

    def __init__(
        self, recall: np.ndarray, precision: np.ndarray, *, name: str | None = None
    ) -> None:
        self.recall = recall
        self.precision = precision
        self.name = name

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        queries: Any,
        *,
        n_neighbors: int = 10,
        name: str | None = None,
        kind: str = "precision",
        ax: Axes | None = None,
        **line_style: Any,
    ) -> Self:
        """Rank a collection by distance in an embedding, and judge that against exact DTW.

        It holds the distance from every query to every series, so use a sample of queries.

        Parameters
        ----------
        estimator : fitted NystromDTWEmbedding, or a Pipeline that ends in one
            Its metric and window define the true neighbours.
        X : array-like of shape (n_series, length[, channels]), or a sequence of series
            The collection.
        queries : same forms as X
            Series that are not in the collection.
        n_neighbors : int, default=10
            True neighbours of each query.
        name : str, default=None
            The curve's entry in the legend.
        kind, ax, **line_style
            As in :meth:`plot`.

        Returns
        -------
        display : RetrievalCurveDisplay
        """
        pyplot()  # if it is missing, say so before the long part
        check_choice("kind", kind, _KINDS)
        check_count("n_neighbors", n_neighbors)
        embedding = final_step(estimator, NystromDTWEmbedding, "a NystromDTWEmbedding")
        X, queries = (as_final_step_sees(estimator, series) for series in (X, queries))
        shared = {key: getattr(embedding, key) for key in _SHARED}
        exact = DTWNeighbors(recall=1.0, **shared).fit(X)
        n_series = exact.n_samples_fit_
        ascending, ids = exact.kneighbors(queries, max(n_series, n_neighbors))
        distances = np.empty_like(ascending)
        np.put_along_axis(distances, ids, ascending, axis=1)

        ranker = NearestNeighbors(n_neighbors=n_series).fit(embedding.transform(X))
        ranking = ranker.kneighbors(np.asarray(embedding.transform(queries)), return_distance=False)
        # Judged by distance and not by index, so that a tie with a true neighbour counts as one.
        ranked = np.take_along_axis(distances, ranking, axis=1)
        true = ascending[:, :n_neighbors]
        return cls.from_rankings(true, ranked, name=name, kind=kind, ax=ax, **line_style)

    @classmethod
    def from_rankings(
        cls,
        true: ArrayLike,
        ranked: ArrayLike,
        *,
        name: str | None = None,
        kind: str = "precision",
        ax: Axes | None = None,
        **line_style: Any,
    ) -> Self:
        """Draw the curve of any ranking.

        Parameters
        ----------
        true : array-like of shape (n_queries, n_true)
            The exact neighbours' indices or distances.
        ranked : array-like of shape (n_queries, n_ranked)
            Candidates, most promising first: their indices, or their true distances.
        name : str, default=None
            The curve's entry in the legend.
        kind, ax, **line_style
            As in :meth:`plot`.

        Returns
        -------
        display : RetrievalCurveDisplay
        """
        return cls(*retrieval_curve(true, ranked), name=name).plot(ax, kind=kind, **line_style)

    def plot(self, ax: Axes | None = None, *, kind: str = "precision", **line_style: Any) -> Self:
        """Draw the picture.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            None makes a new figure.
        kind : {"precision", "shortlist"}, default="precision"
            Precision against recall, or recall against the number of candidates.
        **line_style
            Passed to matplotlib's `plot`, such as ``color`` and ``linestyle``.

        Returns
        -------
        display : RetrievalCurveDisplay
        """
        check_choice("kind", kind, _KINDS)
        self.ax_ = single_axes(ax)
        self.figure_ = self.ax_.figure
        if kind == "precision":
            (self.line_,) = self.ax_.plot(self.recall, self.precision, **line_style)
            self.ax_.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.02))
        else:
            lengths = np.arange(1, len(self.recall) + 1)
            (self.line_,) = self.ax_.plot(lengths, self.recall, **line_style)
            self.ax_.set(xlabel="Shortlist length", xscale="log", ylabel="Recall", ylim=(0, 1.02))
        self.ax_.grid(True, alpha=0.3)
        if self.name is not None:
            self._join_legend("upper right" if kind == "precision" else "lower right")
        return self

    def _join_legend(self, corner: str) -> None:
        self.line_.set_label(str(self.name))
        legend = self.ax_.get_legend()
        # Only the present legend tells a name with a leading underscore from an unnamed line.
        listed = {str(self.name), *(text.get_text() for text in (legend.texts if legend else ()))}
        labels = {line: str(line.get_label()) for line in self.ax_.lines}
        named = {line: text for line, text in labels.items() if text in listed or text[:1] != "_"}
        add_legend(self.ax_, list(named), list(named.values()), loc=corner)
