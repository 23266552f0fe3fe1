"""One edge over time: the model beside the data."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skdtwnys._parameters import check_count
from skdtwnys.dynamics._uses.triggered import triggered_rates
from skdtwnys.plotting._canvas import pyplot, single_axes
from skdtwnys.plotting._inputs import as_final_step_sees, choose, column_names_of, fitted_dynamics
from skdtwnys.plotting._text import VERBATIM, add_legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LONGEST_LAG = 10_000


class ResponseDisplay:
    """How often a target fires at each lag after its source turns on, or an input rises.

    The points are the data, with 95% intervals. The solid line is the mean of the model's one-step
    predictions at the same steps, and should pass through them. The dashed line is the same model
    without this edge, so the space between the lines is what the edge adds.

    Parameters
    ----------
    observed, predicted, without_edge : array-like of shape (n_lags,)
        The three rates, from lag 0 on.
    counts : array-like of shape (n_lags,)
        How many of the source's onsets each rate averages.
    source, target : str
        Their names.
    bin_seconds : float, default=None
        If it is given, lags are shown in seconds.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> import numpy as np
    >>> from skdtwnys import BinaryLinearDynamics
    >>> from skdtwnys.plotting import ResponseDisplay
    >>> door = np.random.default_rng(0).random(5000) < 0.02
    >>> Q = np.c_[door, np.roll(door, 3)]
    >>> display = ResponseDisplay.from_estimator(BinaryLinearDynamics().fit(Q), Q, 0, 1)
    >>> int(display.observed.argmax()), int(display.predicted.argmax())
    (3, 3)
    """

    def __init__(
        self,
        observed: ArrayLike,
        predicted: ArrayLike,
        without_edge: ArrayLike,
        counts: ArrayLike,
        *,
        source: str,
        target: str,
        bin_seconds: float | None = None,
    ) -> None:
        self.observed = observed
        self.predicted = predicted
        self.without_edge = without_edge
        self.counts = counts
        self.source = source
        self.target = target
        self.bin_seconds = bin_seconds

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        source: int | str,
        target: int | str,
        *,
        max_lag: int = 40,
        sequence_ids: ArrayLike | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Run a fitted model over a recording, and draw one pair.

        Parameters
        ----------
        estimator : fitted BinaryLinearDynamics, or a Pipeline that ends in one
            The model.
        X : array-like, DataFrame or sparse matrix
            The recording, in any form that `fit` takes.
        source, target : int or str
            Columns of X, by position or name. They need not have an edge.
        max_lag : int, default=40
            The last lag to draw, in steps; at most 10,000.
        sequence_ids : array-like of shape (n_steps,), default=None
            Rows with the same label form one run.
        ax : matplotlib Axes, default=None
            None makes a new figure.

        Returns
        -------
        display : ResponseDisplay
        """
        pyplot()  # if it is missing, say so before the long part
        check_count("max_lag", max_lag)
        if max_lag > _LONGEST_LAG:
            raise ValueError(f"max_lag must be at most {_LONGEST_LAG:,}; got {max_lag}.")
        model = fitted_dynamics(estimator)
        names = column_names_of(model)
        (j,), (i,) = choose([source], names, "source"), choose([target], names, "target")
        if i == j or i in model._inputs:
            raise ValueError(f"target must be a sensor other than the source; got {target!r}.")
        recording = model._recording(as_final_step_sees(estimator, X), sequence_ids)
        (observed, predicted, without), counts = triggered_rates(model, recording, j, i, max_lag)
        if not counts.any():
            raise ValueError(f"In X, {source!r} never turns on or rises while {target!r} is seen.")
        labels: dict[str, Any] = {
            "source": names[j],
            "target": names[i],
            "bin_seconds": model.bin_seconds_,
        }
        return cls(observed, predicted, without, counts, **labels).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw the picture on `ax`, or on a new figure, and return the display."""
        observed, counts = np.asarray(self.observed, float), np.asarray(self.counts, float)
        lags = np.arange(len(observed)) * (self.bin_seconds or 1)
        # Wilson's interval, which stays open where nothing fired.
        centres = (observed * counts + 2) / (counts + 4)
        halves = 2 * np.sqrt(observed * (1 - observed) * counts + 1) / (counts + 4)
        self.ax_ = ax = single_axes(ax, figsize=(7, 4))
        self.figure_ = ax.figure
        ax.vlines(lags, centres - halves, centres + halves, color="0.8", linewidth=1)
        lines = ax.plot(lags, observed, "o", color="0.25", markersize=3)
        lines += ax.plot(lags, self.predicted, color="C3")
        lines += ax.plot(lags, self.without_edge, "--", color="C0")
        ax.set_ylim(bottom=0)
        ax.set_xlabel(
            f"{'Seconds' if self.bin_seconds else 'Steps'} after {self.source} sets in", **VERBATIM
        )
        ax.set_ylabel(f"Chance that {self.target} fires", **VERBATIM)
        add_legend(ax, lines, ["data", "model", "model without this edge"], frameon=False)
        return self
