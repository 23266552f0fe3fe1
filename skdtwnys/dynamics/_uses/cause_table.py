"""The causes of a recording's events, as a table in the user's names and rows."""

from typing import Any

import numpy as np

from skdtwnys._memory import check_memory
from skdtwnys.dynamics._constants import CAUSE_LAGS
from skdtwnys.dynamics._data.recording import Recording
from skdtwnys.dynamics._fitted import FittedDynamics
from skdtwnys.dynamics._uses.causes import NOBODY, attribute, make_links

_BYTES_PER_LINE = 160  # at the peak
_KINDS = np.array(["event", "input", "background"], object)


def cause_table(model: FittedDynamics, recording: Recording) -> Any:
    recording, predictor = model._fewest_steps(recording), model._predictor()
    n_events = np.concatenate([(recording.read(s) > 0.5).sum(axis=1) for s in recording.blocks()])
    _check_room(n_events @ recording.weights)
    recording = recording.expanded(np.where(n_events, np.inf, 1))
    links, parts = make_links(model._predictor()), []
    for steps, _, prediction in model._read(predictor, recording, with_terms=True):
        steps = slice(max(steps.start - CAUSE_LAGS, 0), steps.stop)
        times = recording.times[steps]
        lines = attribute(links, recording.read(steps), times, recording.starts(steps), prediction)
        parts.append(in_rows(lines, recording.user_rows(times)))
        _check_room(sum(len(part[0]) for part in parts))
    return named(model, *map(np.concatenate, zip(*parts, strict=True)))


def in_rows(lines: tuple[np.ndarray, ...], rows: np.ndarray) -> tuple[np.ndarray, ...]:
    steps, sensors, sources, earlier, shares = lines
    return rows[steps], sensors, sources, np.where(earlier == NOBODY, -1, rows[earlier]), shares


def named(model: FittedDynamics, *lines: np.ndarray) -> Any:
    rows, sensors, sources, source_rows, shares = _along_edges(model, lines)
    columns, names = model._columns, model._names
    table = {
        "row": rows,
        "sensor": names[columns[sensors]],
        "kind": _KINDS[(source_rows < 0).astype(int) + (sources == NOBODY)],
        "source": np.array([*names[columns].tolist(), None], object)[sources],
        "source_row": source_rows,
        "share": shares,
    }
    order = np.lexsort((-shares, columns[sensors], rows))
    return model._as_table({name: column[order] for name, column in table.items()})


def _along_edges(model: FittedDynamics, lines: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
    """Give the shares of links that `edges` withholds to the background, each event's last line."""
    rows, sensors, sources, source_rows, shares = lines
    columns, is_background = model._columns, sources == NOBODY
    is_unsure = np.isnan(model._history_effects[columns[sensors], columns[sources]])
    is_unsure &= ~is_background
    if not is_unsure.any():
        return lines
    events = np.cumsum(is_background) - is_background
    shares = shares + is_background * np.bincount(events, shares * is_unsure)[events]
    return tuple(part[~is_unsure] for part in (rows, sensors, sources, source_rows, shares))


def _check_room(n_lines: int) -> None:
    what = f"A table of {n_lines:,} causes or more"
    check_memory(_BYTES_PER_LINE * int(n_lines), what, "Ask for fewer rows at a time.")
