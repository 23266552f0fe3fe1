"""Which sensor drives which."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skdtwnys._validation.numbers import to_floats
from skdtwnys.plotting._canvas import single_axes
from skdtwnys.plotting._inputs import choose, fitted_dynamics, sensor_names_of
from skdtwnys.plotting._text import label_ticks, read_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_VALUES, _MOST_NAMES = 12, 50  # sensors for which these still fit


class TransitionMatrixDisplay:
    """A transition matrix as a heat map: the effect of each column's sensor on each row's.

    Red raises the next state, blue lowers it, and white is no effect. Up to 12 sensors, the
    non-zero values are written in. Beyond 50, only evenly spaced sensors are named.

    Parameters
    ----------
    matrix : array-like of shape (n_sensors, n_sensors)
        Such as a fitted model's `A_`.
    sensor_names : list of str, default=None
        None numbers the sensors.

    Attributes
    ----------
    im_ : matplotlib AxesImage
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from skdtwnys.plotting import TransitionMatrixDisplay
    >>> display = TransitionMatrixDisplay([[0.9, 0], [0.4, 0.5]], sensor_names=["door", "hall"])
    >>> display.plot(diagonal=False).im_.get_clim()
    (-0.4, 0.4)
    """

    def __init__(self, matrix: ArrayLike, *, sensor_names: Sequence[str] | None = None) -> None:
        self.matrix = matrix
        self.sensor_names = sensor_names

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        sensor_names: Sequence[str] | None = None,
        sensors: Sequence[int | str] | None = None,
        diagonal: bool = True,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted model's `A_`.

        Parameters
        ----------
        estimator : fitted BinaryLinearDynamics, or a Pipeline that ends in one
            The model.
        sensor_names : list of str, default=None
            None takes the column names that it was fitted on, if there were any.
        sensors, diagonal, ax
            As in :meth:`plot`.

        Returns
        -------
        display : TransitionMatrixDisplay
        """
        model = fitted_dynamics(estimator)
        display = cls(model.A_, sensor_names=sensor_names_of(model, sensor_names))
        return display.plot(ax, sensors=sensors, diagonal=diagonal)

    def plot(
        self,
        ax: Axes | None = None,
        *,
        sensors: Sequence[int | str] | None = None,
        diagonal: bool = True,
    ) -> Self:
        """Draw the picture.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            None makes a new figure.
        sensors : list of int or str, default=None
            The sensors to draw, in this order, by position or name. None draws all.
        diagonal : bool, default=True
            False greys out each sensor's effect on itself, which often outshines the rest.

        Returns
        -------
        display : TransitionMatrixDisplay
        """
        matrix = to_floats(self.matrix, "matrix")
        if matrix.ndim != 2 or not 0 < len(matrix) == matrix.shape[1]:
            raise ValueError(f"matrix must have shape (n_sensors, n_sensors); got {matrix.shape}.")
        names = read_names(self.sensor_names, len(matrix), "sensor_names", "sensors")
        chosen = choose(range(len(names)) if sensors is None else sensors, names, "sensors")
        names, shown = [names[sensor] for sensor in chosen], matrix[np.ix_(chosen, chosen)]
        if not diagonal:
            np.fill_diagonal(shown, np.nan)
        limit = float(np.nanmax(np.abs(shown), initial=0)) or 1.0

        side = np.clip(3.5 + 0.25 * len(names), 4.8, 8)
        self.ax_ = single_axes(ax, figsize=(side + 1, side))
        self.figure_ = self.ax_.figure
        self.ax_.set(facecolor="0.8", xlabel="From sensor", ylabel="To sensor")
        self.im_ = self.ax_.imshow(shown, cmap="bwr", vmin=-limit, vmax=limit)
        self.figure_.colorbar(self.im_, ax=self.ax_, shrink=0.8, label="Effect on the next state")
        upright = max(map(len, names)) <= 2
        label_ticks(self.ax_.xaxis, names, _MOST_NAMES, rotation=0 if upright else 90)
        label_ticks(self.ax_.yaxis, names, _MOST_NAMES)
        if len(names) <= _MOST_VALUES:
            for row, column in np.argwhere(np.abs(shown) > 0):
                value = shown[row, column]
                color = "white" if abs(value) > 0.6 * limit else "black"
                self.ax_.text(
                    column, row, f"{value:.2f}", color=color, ha="center", va="center", size="small"
                )
        return self
