"""Events, the states inferred from them, and the steps that the model did not expect."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from narwhals.stable.v2.dependencies import is_pandas_dataframe
from numpy.typing import ArrayLike
from scipy.special import logit

from skdtwnys._parameters import check_count, is_integer
from skdtwnys._validation.numbers import to_floats
from skdtwnys.dynamics._data.input import pandas_index
from skdtwnys.dynamics._data.recording import Recording
from skdtwnys.dynamics._fit.logistic import log_likelihoods
from skdtwnys.plotting._canvas import axes_grid, pyplot
from skdtwnys.plotting._inputs import as_final_step_sees, choose, fitted_dynamics, sensor_names_of
from skdtwnys.plotting._text import VERBATIM, label_ticks, read_names
from skdtwnys.preprocessing import Runs

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.image import AxesImage

_MOST_COLUMNS, _MOST_CRISP_ROWS = 600, 250  # about the pixels of a panel
_MOST_NAMES = 24
_LINE_LENGTH = 100  # characters that fit across a panel
_RAREST = 1e-15  # a probability that rounds to 0 or 1 would make the surprise infinite
_MARK: dict[str, Any] = {"marker": "o", "linestyle": "", "color": "C3", "fillstyle": "none"}
_CALLOUT: dict[str, Any] = {
    "xytext": (0, 9),
    "textcoords": "offset points",
    "ha": "center",
    "size": "x-small",
    "bbox": {"color": "white", "pad": 1},
    **VERBATIM,
}


class EventsDisplay:
    """Three panels over time: the surprise of each step, the events, and the hidden states.

    A step's surprise is minus the log-likelihood of its row, given the rows before it. The most
    surprising steps are ringed, and among the events, so is the sensor that added most to each.
    Unobserved entries are yellow. Beyond 600 steps, a column shows the mean of several.
    Green lines part the runs. The states' colour scale is that of the median sensor, and larger
    states are shrunk to fit it.

    Parameters
    ----------
    events : array-like of shape (n_steps, n_sensors)
        Values in [0, 1], with NaN where a sensor was not observed.
    states : array-like of shape (n_steps, n_sensors)
        The hidden states.
    surprise : array-like of shape (n_steps, n_sensors)
        Each entry's share of its step's surprise, in nats.
    sensor_names : list of str, default=None
        None numbers the sensors.
    times : array-like of shape (n_steps,), default=None
        A label for each step. None numbers the steps.
    runs : array-like of shape (n_steps,), default=None
        The label of each step's run.

    Attributes
    ----------
    marked_steps_ : ndarray of shape (n_marked,)
        Positions of the ringed steps, the most surprising first.
    marked_sensors_ : ndarray of shape (n_marked,)
        Position of the sensor that added most to each.
    ax_ : ndarray of matplotlib Axes, of shape (3,)
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from skdtwnys import BinaryLinearDynamics
    >>> from skdtwnys.datasets import make_binary_dynamics
    >>> from skdtwnys.plotting import EventsDisplay
    >>> Q, A = make_binary_dynamics(2000, 6, random_state=0)
    >>> model = BinaryLinearDynamics().fit(Q[:1800])
    >>> Q[1900] = 1
    >>> EventsDisplay.from_estimator(model, Q, steps=slice(1800, None), n_marked=1).marked_steps_
    array([1900])
    """

    def __init__(
        self,
        events: ArrayLike,
        states: ArrayLike,
        surprise: ArrayLike,
        *,
        sensor_names: Sequence[str] | None = None,
        times: Any = None,
        runs: Any = None,
    ) -> None:
        self.events = events
        self.states = states
        self.surprise = surprise
        self.sensor_names = sensor_names
        self.times = times
        self.runs = runs

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        sequence_ids: ArrayLike | None = None,
        sensor_names: Sequence[str] | None = None,
        times: Any = None,
        sensors: Sequence[int | str] | None = None,
        steps: slice = slice(None),
        n_marked: int = 5,
        ax: Any = None,
    ) -> Self:
        """Run a fitted model over a recording, and draw the result.

        Parameters
        ----------
        estimator : fitted BinaryLinearDynamics, or a Pipeline that ends in one
            The model.
        X : array-like, DataFrame or sparse matrix of shape (n_steps, n_sensors)
            The recording, in any form that `fit` takes. All of it informs the states,
            whichever `steps` are drawn.
        sequence_ids : array-like of shape (n_steps,), default=None
            Rows with the same label form one run.
        sensor_names : list of str, default=None
            None takes the column names that the model was fitted on, if there were any.
        times : array-like of shape (n_steps,), default=None
            A label for each step. None takes the times that X has.
        sensors, steps, n_marked, ax
            As in :meth:`plot`.

        Returns
        -------
        display : EventsDisplay
        """
        pyplot()  # if it is missing, say so before the long part
        model = fitted_dynamics(estimator)
        given, X = X, as_final_step_sees(estimator, X)
        recording = model._every_step(X, sequence_ids, 64)
        events = np.empty((recording.n_steps, recording.n_sensors), np.float32)
        recording.write(events, slice(0, len(events)), recording.read())
        own_times, runs = _times_and_runs(given, recording)
        chances = np.asarray(model.one_step_proba(X, sequence_ids)).clip(_RAREST, 1 - _RAREST)
        display = cls(
            events,
            np.asarray(model.transform(X, sequence_ids)),
            np.nan_to_num(-log_likelihoods(events, logit(chances))),
            sensor_names=sensor_names_of(model, sensor_names),
            times=own_times if times is None else times,
            runs=runs if sequence_ids is None else sequence_ids,
        )
        return display.plot(ax, sensors=sensors, steps=steps, n_marked=n_marked)

    def plot(
        self,
        ax: Any = None,
        *,
        sensors: Sequence[int | str] | None = None,
        steps: slice = slice(None),
        n_marked: int = 5,
    ) -> Self:
        """Draw the picture.

        Parameters
        ----------
        ax : array-like of three matplotlib Axes, default=None
            None makes a new figure.
        sensors : list of int or str, default=None
            The sensors to draw, by position or name. Only they count towards the surprise.
            None draws all.
        steps : slice, default=slice(None)
            The stretch to draw, by position, such as ``slice(-500, None)``.
        n_marked : int, default=5
            How many of that stretch's most surprising steps to ring.

        Returns
        -------
        display : EventsDisplay
        """
        check_count("n_marked", n_marked, minimum=0)
        tables = self._tables()
        n_steps, n_sensors = tables[0].shape
        names = read_names(self.sensor_names, n_sensors, "sensor_names", "sensors")
        chosen = choose(range(n_sensors) if sensors is None else sensors, names, "sensors")
        for name, labels in {"times": self.times, "runs": self.runs}.items():
            if labels is not None and (size := len(labels)) != n_steps:
                raise ValueError(f"{name} has {size} entries, but there are {n_steps} steps.")
        stretch = _read_stretch(steps, n_steps)
        events, states, surprise = (table[steps, chosen] for table in tables)

        height = np.clip(0.3 * len(chosen), 1.2, 3.2)
        layout = {"figsize": (10, 2.2 + 2 * height), "height_ratios": [1.4, height, height]}
        self.ax_ = axes_grid(ax, (3, 1), sharex=True, **layout).ravel()
        self.figure_ = self.ax_[0].figure
        self._draw_events(events, stretch)
        self._draw_states(states, stretch)

        totals = surprise.sum(axis=1)
        worst = np.argsort(-totals, kind="stable")[:n_marked]
        rows = surprise[worst].argmax(axis=1)
        self.marked_steps_, self.marked_sensors_ = stretch.start + worst, np.array(chosen)[rows]
        self.ax_[0].plot(np.array(stretch), totals, color="0.3", linewidth=0.6)
        self.ax_[0].plot(self.marked_steps_, totals[worst], **_MARK)
        self.ax_[1].plot(self.marked_steps_, rows, markersize=10, markeredgewidth=1.5, **_MARK)
        self.ax_[0].margins(y=0.1)
        if len(chosen) > _MOST_NAMES:  # the ticks then skip sensors
            for step, row in zip(self.marked_steps_, rows, strict=True):
                self.ax_[1].annotate(names[chosen[row]], (step, row), **_CALLOUT)
        self._label_axes([names[sensor] for sensor in chosen], stretch)
        return self

    def _tables(self) -> list[np.ndarray]:
        tables = [to_floats(getattr(self, name), name) for name in ("events", "states", "surprise")]
        shapes = [table.shape for table in tables]
        if len(set(shapes)) > 1 or tables[0].ndim != 2:
            raise ValueError(
                f"events, states and surprise need one shape, (n_steps, n_sensors); got {shapes}."
            )
        return tables

    def _draw_events(self, events: np.ndarray, stretch: range) -> None:
        from matplotlib.colors import PowerNorm

        rates = _pooled(events)
        norm = PowerNorm(0.5, 0, 1)  # so that one event among many pooled steps still shows
        _draw_table(self.ax_[1], rates, stretch, cmap="binary", norm=norm)

    def _draw_states(self, states: np.ndarray, stretch: range) -> None:
        means = _pooled(states)
        # A rare or sticky sensor's state can be hundreds of times as large as the others'.
        reaches = np.quantile(np.abs(means), 0.995, axis=0)
        limit = (
            float(np.quantile(reaches[reaches > 0], 0.5, method="lower")) if reaches.any() else 1
        )
        image = _draw_table(
            self.ax_[2],
            means / np.maximum(reaches / limit, 1),
            stretch,
            cmap="bwr",
            vmin=-limit,
            vmax=limit,
        )
        # An inset takes no width from its panel, so the three stay lined up on any axes.
        self.figure_.colorbar(image, cax=self.ax_[2].inset_axes((1.01, 0, 0.015, 1)))

    def _label_axes(self, names: list[str], stretch: range) -> None:
        runs = np.zeros(1) if self.runs is None else np.asarray(self.runs)
        run_starts = np.flatnonzero(np.r_[True, runs[1:] != runs[:-1]])
        self._mark_runs(runs, run_starts, stretch)
        for panel, title in zip(self.ax_, ("Surprise (nats)", "Events", "States"), strict=True):
            panel.set(ylabel=title, xlim=(stretch.start - 0.5, stretch.stop - 0.5))
            panel.locator_params(axis="x", integer=True, nbins=7)
        if self.times is not None:
            self._label_times(run_starts)
        for panel in self.ax_[1:]:
            label_ticks(panel.yaxis, names, _MOST_NAMES)
        self.ax_[2].set_xlabel("Step" if self.times is None else "Time")

    def _mark_runs(self, runs: np.ndarray, starts: np.ndarray, stretch: range) -> None:
        if len(starts) == 1:
            return
        bounds = np.unique(np.r_[starts, len(runs)].clip(stretch.start, stretch.stop))
        style = {"color": "C2", "linewidth": 1.2 if len(bounds) < 50 else 0.2}
        if len(bounds) < _MOST_COLUMNS:  # more would be solid colour
            for panel in self.ax_:
                panel.vlines(
                    bounds[1:-1] - 0.5, 0, 1, transform=panel.get_xaxis_transform(), **style
                )
        place = {"ha": "center", "va": "bottom", "transform": self.ax_[0].get_xaxis_transform()}
        for first, stop in pairwise(bounds):
            name = str(runs[first])
            if (stop - first) / len(stretch) > (len(name) + 1) / _LINE_LENGTH:
                self.ax_[0].text(
                    (first + stop - 1) / 2, 1.02, name, color="C2", **place, **VERBATIM
                )

    def _label_times(self, run_starts: np.ndarray) -> None:
        from skdtwnys.plotting._time_axis import label_with_dates

        first = getattr(self.times, "iloc", self.times)[0]
        for panel in self.ax_:
            if isinstance(first, date | np.datetime64):
                label_with_dates(
                    panel.xaxis, self.times, getattr(first, "tzinfo", None), run_starts
                )
            else:
                panel.xaxis.set_major_formatter(self._time_at)

    def _time_at(self, step: float, _: int | None) -> str:
        if not 0 <= round(step) < len(self.times):
            return ""
        time = getattr(self.times, "iloc", self.times)[round(step)]
        return str(time).replace(" ", "\n", 1).replace("$", r"\$")


def _times_and_runs(X: Any, recording: Recording) -> tuple[Any, Any]:
    """Return a label of each kind for each row, as far as X has them."""
    if is_pandas_dataframe(X) or (isinstance(X, Runs) and X._library.is_pandas()):
        index = pandas_index(X)
        return index.get_level_values(-1), index.droplevel(-1) if index.nlevels > 1 else None
    if isinstance(X, Runs):
        return X.locate(np.arange(recording.n_steps))[::-1]
    return None, np.cumsum(recording.starts()) - 1


def _read_stretch(steps: Any, n_steps: int) -> range:
    bounds = (steps.start, steps.stop) if isinstance(steps, slice) else ()
    if bounds and all(bound is None or is_integer(bound) for bound in bounds):
        stretch = range(n_steps)[steps]
        if stretch and stretch.step == 1:
            return stretch
    raise ValueError(
        f"steps must be a slice of consecutive positions among the {n_steps} steps, such as "
        f"slice(0, 100); got {steps!r}."
    )


def _pooled(table: np.ndarray) -> np.ndarray:
    """Means of the observed values in even groups of steps, few enough for each to get a pixel."""
    n_groups = min(len(table), _MOST_COLUMNS)
    starts = np.arange(n_groups) * len(table) // n_groups
    observed = ~np.isnan(table)
    with np.errstate(invalid="ignore"):
        sums = np.add.reduceat(np.where(observed, table, 0), starts)
        return sums / np.add.reduceat(observed, starts, dtype=np.intp)


def _draw_table(ax: Axes, table: np.ndarray, stretch: range, **colors: Any) -> AxesImage:
    n_sensors = table.shape[1]
    ax.set_facecolor("khaki")  # shows through NaN
    return ax.imshow(
        table.T,
        aspect="auto",
        extent=(stretch.start - 0.5, stretch.stop - 0.5, n_sensors - 0.5, -0.5),
        interpolation="nearest" if n_sensors <= _MOST_CRISP_ROWS else "hanning",
        **colors,
    )
