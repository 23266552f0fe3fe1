"""A transition matrix's eigenvalues in the complex plane."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skdtwnys.metrics._eigenvalues import _eigenvalues
from skdtwnys.plotting._canvas import single_axes
from skdtwnys.plotting._inputs import fitted_dynamics
from skdtwnys.plotting._text import BESIDE

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class EigenvalueDisplay:
    """Eigenvalues against the unit circle: estimated ones as triangles, true ones as squares.

    The nearer the circle, the longer a mode lasts. Its angle is how far it turns in a step, so
    one on the positive real axis does not oscillate.

    Parameters
    ----------
    estimated : array-like of shape (n, n) or (n,)
        A transition matrix, or its eigenvalues.
    true : array-like of shape (m, m) or (m,), default=None
        The same for the true system, if it is known.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from skdtwnys.plotting import EigenvalueDisplay
    >>> display = EigenvalueDisplay([0.9j, -0.9j], true=[[0, 1], [-1, 0]]).plot()
    >>> display.ax_.get_xlabel()
    'Real part'
    """

    def __init__(self, estimated: ArrayLike, *, true: ArrayLike | None = None) -> None:
        self.estimated = estimated
        self.true = true

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, true: ArrayLike | None = None, ax: Axes | None = None
    ) -> Self:
        """Draw a fitted model's `eigenvalues_`.

        Parameters
        ----------
        estimator : fitted BinaryLinearDynamics, or a Pipeline that ends in one
            The model.
        true : array-like of shape (m, m) or (m,), default=None
            The true transition matrix, or its eigenvalues.
        ax : matplotlib Axes, default=None
            None makes a new figure.

        Returns
        -------
        display : EigenvalueDisplay
        """
        return cls(fitted_dynamics(estimator).eigenvalues_, true=true).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw the picture.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            None makes a new figure.

        Returns
        -------
        display : EigenvalueDisplay
        """
        estimated = _eigenvalues("estimated", self.estimated)
        true = None if self.true is None else _eigenvalues("true", self.true)
        self.ax_ = single_axes(ax)
        self.figure_ = self.ax_.figure
        circle = np.exp(2j * np.pi * np.linspace(0, 1, 361))
        self.ax_.plot(circle.real, circle.imag, color="0.6", linewidth=1, zorder=0)
        self.ax_.set(aspect="equal", xlabel="Real part", ylabel="Imaginary part")
        self.ax_.locator_params(nbins=5)
        self.ax_.grid(True, alpha=0.3)

        size = np.clip(2000 / len(estimated), 8, 36)
        dots = self.ax_.scatter(
            estimated.real, estimated.imag, size, "C3", marker="^", linewidths=0, zorder=3
        )
        if true is not None:
            squares = self.ax_.scatter(
                true.real, true.imag, 2 * size, "none", marker="s", edgecolors="C0", zorder=2
            )
            self.ax_.legend([squares, dots], ["True", "Estimated"], **BESIDE)
        return self
