"""The model that every method uses. Sensor i fires at step t with the log-odds

    offset[i] + state_weight[i] * z_t[i] + history + activity + rhythms,

where z_t is the log-odds that the hidden states give, after the rows before t, unless the sensor is
stuck. Each part depends only on those rows and on the inputs, so the same steps score a recording
and draw a new one.
"""

from typing import NamedTuple

import numpy as np

from skdtwnys.dynamics._states import States

ALL_SENSORS = -1  # the source whose value is the number of sensors that fire


class Shape(NamedTuple):
    """How past values q of a source become one number.

    The count is c_t = fading c_{t-1} + q_{t-delay}, and the number is log(1 + c_t) if it
    `saturates`, or else c_t.
    """

    delay: int
    fading: float
    saturates: bool


class History(NamedTuple):
    """Effects of past events and of inputs, with one entry in each array for each term."""

    target: np.ndarray
    source: np.ndarray  # a sensor, an input (numbered after the sensors), or ALL_SENSORS
    delay: np.ndarray
    fading: np.ndarray
    saturates: np.ndarray
    weight: np.ndarray


class Activity(NamedTuple):
    """The effect of log(recent / usual), two fading averages of how many sensors switch."""

    weight: np.ndarray  # (sensors,)
    recent_fading: float
    usual_fading: float
    floor: float  # added to both averages


class Rhythms(NamedTuple):
    """Waves Re(weight * exp(i (2πt / period + φ))), whose phases φ are inferred in each run.

    A row q adds Re(exp(i (2πt / period + φ)) * Σ phase_weight * (q - rate)) to the log-likelihood
    of φ, and older evidence fades.
    """

    period: np.ndarray  # (rhythms,)
    weight: np.ndarray  # (sensors, rhythms), complex
    phase_weight: np.ndarray  # (sensors, rhythms), complex
    amplitude: np.ndarray  # (sensors, rhythms), complex: the waves in the sensors' mean rates
    rate: np.ndarray  # (sensors,)
    fading: float

    def of_sensors(self, sensors: np.ndarray) -> Rhythms:
        weight, phase_weight, amplitude, rate = (part[sensors] for part in self[1:5])
        return Rhythms(self.period.copy(), weight, phase_weight, amplitude, rate, self.fading)


class Sticking(NamedTuple):
    """The chances, at each step, that a sensor starts and stops repeating its last value."""

    onset: float
    release: float


class Model(NamedTuple):
    states: States
    offset: np.ndarray  # (sensors,)
    state_weight: np.ndarray  # (sensors,)
    history: History
    activity: Activity
    rhythms: Rhythms
    sticking: Sticking

    @property
    def follows_states(self) -> bool:
        """If not, z stays as at the start of a run, and a silence can be crossed in one jump."""
        return bool(self.state_weight.any())

    @property
    def is_states_alone(self) -> bool:
        weights = (self.offset, self.history.weight, self.activity.weight, self.rhythms.weight)
        return not any(map(np.any, (self.state_weight - 1, *weights)))

    def renumbered(self, order: np.ndarray, columns: np.ndarray) -> Model:
        """Put the sensors in `order`. In the history, column j becomes columns[j]."""
        history, activity, columns = self.history, self.activity, np.r_[columns, ALL_SENSORS]
        return Model(
            self.states.restricted_to(order),
            self.offset[order],
            self.state_weight[order],
            History(columns[history.target], columns[history.source], *map(np.array, history[2:])),
            activity._replace(weight=activity.weight[order]),
            self.rhythms.of_sensors(order),
            self.sticking,
        )


def make_history(terms: list[tuple[int, int, int, float, bool, float]]) -> History:
    dtypes = (np.intp, np.intp, np.intp, float, bool, float)
    return History(*(np.array([term[k] for term in terms], dtypes[k]) for k in range(6)))
