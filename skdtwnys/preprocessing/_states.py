"""A log of changes of state, as the spans between them."""

import numpy as np
import pandas as pd

from skdtwnys._tables.numbers import MISSING_WORDS
from skdtwnys._tables.panel import order_within
from skdtwnys._tables.spelling import loosely
from skdtwnys.preprocessing._bins import Bins
from skdtwnys.preprocessing._spans import Spans, joined

_ON, _OFF, _UNKNOWN = 1, -1, 0
_STATES = (
    dict.fromkeys(("1", "on", "true", "yes", "open", "opened"), _ON)
    | dict.fromkeys(("0", "off", "false", "no", "closed", "close"), _OFF)
    | dict.fromkeys(("unavailable", "unknown", *MISSING_WORDS), _UNKNOWN)
)


def read_states(column: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(column)
    states = [_STATES.get(loosely(value)) for value in distinct]
    if None in states:
        stray = states.index(None)
        raise ValueError(
            f"Column {column.name!r} holds {distinct.tolist()[stray]!r} in row "
            f"{column.index[np.argmax(codes == stray)]}, which is not on/off, open/closed, yes/no, "
            "true/false, 1/0, unavailable or unknown. Convert the column to those, or use "
            "sensors= to leave out the sensors that are not on/off."
        )
    return np.array([*states, _UNKNOWN], np.int64)[codes]


def state_spans(
    runs: np.ndarray,
    columns: np.ndarray,
    times: np.ndarray,
    states: np.ndarray,
    bins: Bins,
    limits: tuple[np.ndarray | None, np.ndarray | None],
) -> tuple[Spans, Spans]:
    """Return where each sensor is on at some moment within the limits, and where it is unknown."""
    owners = runs * (columns.max(initial=0) + 1) + columns
    order = order_within(pd.factorize(owners)[0], times)
    owners, times, states = owners[order], times[order], states[order]

    # Records at one time have no order, and may be repeated. If they differ, the state stays as it
    # was, unless both their majority and the next record, which is a change, say otherwise.
    ties = np.flatnonzero(_changes(owners) | _changes(times))
    was_on, was_off = (np.logical_or.reduceat(states == each, ties) for each in (_ON, _OFF))
    states = np.sign(np.add.reduceat(states, ties))
    owners, times, rows = owners[ties], times[ties], order[ties]
    is_first = _changes(owners)
    is_confirmed = (states * np.roll(states, -1) < 0) & ~np.roll(is_first, -1)
    is_draw = was_on & was_off & ~is_confirmed
    states = np.where(is_draw, _OFF, states)
    states = states[np.maximum.accumulate(np.arange(len(ties)) * (is_first | ~is_draw))]

    numbers, next_edges = bins.numbers(times), bins.numbers_from(times)
    never = np.inf if numbers.dtype.kind == "f" else np.iinfo(np.int64).max
    is_last = np.roll(is_first, -1)
    runs, columns = runs[rows], columns[rows]

    lasts = (states == _ON) & ~is_last
    stops = np.maximum(np.where(lasts, np.roll(next_edges, -1), numbers), numbers + 1)
    stops[(states == _ON) & is_last] = never
    is_on, (start, stop) = was_on | (states == _ON), limits
    if start is not None:
        is_on &= (times >= start) | (stops == never) | (lasts & (np.roll(times, -1) > start))
    if stop is not None:
        is_on &= times < stop
    on = Spans(runs, columns, numbers, stops).take(is_on)

    # A first record of "on" ends a time of being off. Any other says nothing of the time before.
    before = Spans(runs, columns, np.full_like(numbers, -never), numbers).take(is_first & ~was_on)
    kept = is_first | _changes(states) | was_on
    starts = np.where(is_first & ~was_on, -never, next_edges)[kept]
    stops = np.where(np.roll(is_first[kept], -1), never, np.roll(numbers[kept], -1))
    unknown = Spans(runs[kept], columns[kept], starts, stops).take(states[kept] == _UNKNOWN)
    return on, joined([before, unknown])


def _changes(values: np.ndarray) -> np.ndarray:
    changes = np.ones(len(values), bool)
    changes[1:] = values[1:] != values[:-1]
    return changes
