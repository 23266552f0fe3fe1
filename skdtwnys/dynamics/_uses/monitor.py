"""Follow a run live, one row at a time."""

from collections import deque
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from skdtwnys._parameters import check_count
from skdtwnys._saving.names import public
from skdtwnys.dynamics._constants import CAUSE_LAGS
from skdtwnys.dynamics._data.recording import Recording, as_on_off
from skdtwnys.dynamics._data.row import read_row
from skdtwnys.dynamics._fitted import FittedDynamics
from skdtwnys.dynamics._stepping import Prediction, going_on
from skdtwnys.dynamics._uses.cause_table import in_rows, named
from skdtwnys.dynamics._uses.causes import Links, attribute, make_links
from skdtwnys.dynamics._uses.surprise import Surprise, z_scores

_FORMAT = 4  # of a saved monitor; raise it when the arrays that it holds change

_ONE_STEP = going_on(1)


@public("skdtwnys.dynamics")
class Monitor:
    """A fitted model's place in one run. :meth:`skdtwnys.BinaryLinearDynamics.monitor` makes it.

    A row costs the same however many came before. A monitor can be pickled, and goes on where it
    stood. Fitting the model again does not change it.

    Attributes
    ----------
    n_steps : int
        How many rows it has taken, with those that it began with.

    Examples
    --------
    >>> from skdtwnys import BinaryLinearDynamics
    >>> from skdtwnys.datasets import make_binary_dynamics
    >>> Q, A = make_binary_dynamics(2000, 6, random_state=0)
    >>> monitor = BinaryLinearDynamics().fit(Q[:1900]).monitor(Q[:1900], window=30)
    >>> for row in Q[1900:]:
    ...     step = monitor.update(row)
    >>> step.row, step.proba.shape, monitor.forecast(3).shape
    (1999, (6,), (3, 6))
    """

    def __init__(self, model: FittedDynamics, window: int, so_far: Recording | None = None) -> None:
        self._model, self._window, self._predictor = model, window, model._predictor()
        self._surprise, self._links = (
            Surprise(self._predictor.model, window),
            make_links(model._predictor()),
        )
        self._columns, self._back = model._sensors[model._order], np.argsort(model._order)
        self._names: list[Any] = getattr(model, "feature_names_in_", np.empty(0)).tolist()
        self._latest: deque[np.ndarray] = deque(maxlen=CAUSE_LAGS + 1)
        self.n_steps = 0
        if so_far is not None:
            self._catch_up(model._fewest_steps(so_far))

    def update(self, row: Any) -> Step:
        """Take the next row.

        Parameters
        ----------
        row : array-like of shape (n_features,), dict, Series or one-row DataFrame
            A value for each sensor and input. Names are matched, in any order. NaN or None means
            that a sensor was not observed.

        Returns
        -------
        Step
        """
        model = self._model
        given = read_row(row, self._names, model.n_features_in_)
        values, inputs = as_on_off(given[:, self._columns], model._threshold), given[:, :0]
        if len(model._inputs):
            inputs = np.ascontiguousarray(model._scaled(given[:, model._inputs]))
        prediction = self._predictor.run(values, inputs, _ONE_STEP, with_terms=True)
        chances = self._surprise.log_chances(values, _ONE_STEP.starts, prediction)[0, self._back]
        self._latest.append(values[0])
        self.n_steps += 1
        proba, explain = expit(prediction.odds[0, self._back]), (model, self._links, prediction)
        return Step(self.n_steps - 1, proba, z_scores(chances), *explain, tuple(self._latest))

    def forecast(self, n_steps: int, inputs: ArrayLike | None = None) -> Any:
        """Predict the next steps, as :meth:`skdtwnys.BinaryLinearDynamics.forecast` does."""
        check_count("n_steps", n_steps)
        return self._model._forecast(self._predictor, n_steps, inputs)

    def _catch_up(self, recording: Recording) -> None:
        """Surprise and causes need each of the latest steps, and no earlier one."""
        self.n_steps, listed = recording.duration, recording.times[:-1]
        latest = np.arange(max(self.n_steps - max(self._window + 1, CAUSE_LAGS), 0), self.n_steps)
        times = np.r_[listed[listed < latest[0]], latest]
        steps = np.asarray(listed.searchsorted(times, side="right")) - 1
        recording = recording.relisted(steps, times - listed[steps])
        for block, values, prediction in self._model._read(self._predictor, recording):
            if block.stop > len(times) - len(latest):
                self._surprise.log_chances(values, recording.starts(block), prediction)
        first = max(np.flatnonzero(recording.starts())[-1], len(times) - CAUSE_LAGS)
        self._latest.extend(recording.read(slice(first, None)))

    def _arrays(self) -> list[np.ndarray]:
        return [*self._predictor.past, *self._surprise.memory]

    def __getstate__(self) -> dict[str, Any]:
        return {
            "format": _FORMAT,
            "model": self._model,
            "window": self._window,
            "n_steps": self.n_steps,
            "latest": np.array(self._latest),
            "arrays": self._arrays(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] != _FORMAT:
            raise ValueError(
                f"This monitor was saved in format {state['format']}, and skdtwnys now uses "
                f"{_FORMAT}. Make a new one with model.monitor(latest_rows)."
            )
        Monitor.__init__(self, state["model"], state["window"])
        self.n_steps = state["n_steps"]
        self._latest.extend(np.array(state["latest"]))
        for array, saved in zip(self._arrays(), state["arrays"], strict=True):
            array[...] = saved


@public("skdtwnys.dynamics")
class Step:
    """What a monitor makes of one row. Sensors are in the order of `get_feature_names_out`.

    Attributes
    ----------
    row : int
        The row's number among those that the monitor has taken, from 0.
    proba : ndarray of shape (n_sensors,)
        The probability of firing, as it was before the row was seen.
    surprise : ndarray of shape (n_sensors,)
        The z-scores of the monitor's window, which ends with this row.
    """

    def __init__(
        self,
        row: int,
        proba: np.ndarray,
        surprise: np.ndarray,
        model: FittedDynamics,
        links: Links,
        prediction: Prediction,
        latest: tuple[np.ndarray, ...],
    ) -> None:
        self.row, self.proba, self.surprise = row, proba, surprise
        self._model, self._links, self._prediction, self._latest = model, links, prediction, latest

    @cached_property
    def causes(self) -> Any:
        """The row's lines of :meth:`skdtwnys.BinaryLinearDynamics.causes`."""
        rows, starts = (
            np.arange(self.row + 1 - len(self._latest), self.row + 1),
            np.zeros(len(self._latest), bool),
        )
        lines = attribute(self._links, np.array(self._latest), rows, starts, self._prediction)
        return named(self._model, *in_rows(lines, rows))

    def __repr__(self) -> str:
        return f"Step(row={self.row}, proba={self.proba!r}, surprise={self.surprise!r})"
