"""Put edges of both kinds in the same units: as a table, and as one transition matrix."""

import numpy as np

from skdtwnys.dynamics._model import History, Model
from skdtwnys.dynamics._responses import LONGEST_RESPONSE, history_responses, input_rise
from skdtwnys.dynamics._states import States, off_diagonal, rates_and_slopes


def edge_table(
    model: Model, sensors: np.ndarray, history_effects: np.ndarray, evidence: np.ndarray
) -> dict[str, np.ndarray]:
    """List the edges, surest first. The matrices have a row for each column, `sensors` or not.

    A history effect of NaN marks an entry of A that is too unsure to list.
    """
    effects = np.array(history_effects)
    delays = _history_delays(model.history, sensors, evidence.shape)
    is_edge, hidden = effects != 0, np.nonzero(off_diagonal(model.states.A))
    pairs = sensors[hidden[0]], sensors[hidden[1]]
    is_edge[pairs] = ~np.isnan(effects[pairs])
    effects[pairs], delays[pairs] = (part[hidden] for part in _hidden_effects(model))
    order = np.lexsort((-np.abs(effects[is_edge]), -evidence[is_edge]))
    target, source = np.argwhere(is_edge)[order].T
    columns = {"effect": effects, "delay": delays, "evidence": evidence}
    ends = {"source": source, "target": target}
    return ends | {name: np.array(matrix[target, source]) for name, matrix in columns.items()}


def _hidden_effects(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """Return the effects and delays of the hidden edges.

    An event shows that its sensor's state is high. The edge passes that on, and it then fades.
    """
    states = model.states
    (rates, slopes), memory = rates_and_slopes(states), np.diag(states.A).clip(0, 0.99)
    rises = np.diag(states.initial_covariance) * slopes / rates
    effects = (model.state_weight * slopes / (1 - memory))[:, None] * off_diagonal(states.A) * rises
    return effects, np.broadcast_to(1 / (1 - memory[:, None] ** 2), effects.shape)


def _history_delays(history: History, sensors: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return each pair's mean lag, weighted by the square of its change in odds at that lag.

    An input lasts, so its delay is the time until a lasting change has half of its effect.
    """
    lags, delays = np.arange(LONGEST_RESPONSE), np.zeros(shape)
    for pair, response in history_responses(history, len(lags), lone=False).items():
        if pair[1] in sensors:
            delays[pair] = np.average(lags, weights=np.expm1(response.clip(max=100)) ** 2)
        else:
            rise = input_rise(response)
            delays[pair] = np.argmax(rise / rise[np.abs(rise).argmax()] >= 0.5)
    return delays


def transition_matrix(states: States, effects: np.ndarray) -> np.ndarray:
    """Add the drifts and the history's edges to A, linearised at the mean rates.

    A state and its drift then count as one, and each edge keeps its whole effect. In a hidden
    network the drifts are left out, since its edges do not pass them on.
    """
    A, slopes = states.without_drift().A, rates_and_slopes(states)[1]
    links = off_diagonal(states.A) != 0
    A = np.where(links.any(axis=0) | links.any(axis=1), states.A, A)
    return A + effects * slopes * ((1 - np.diag(A)) / slopes)[:, None]
