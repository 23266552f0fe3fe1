"""Data frames in which a row is not simply a series: panels, and cells that hold series."""

from typing import Any

import numpy as np
import pandas as pd

from skdtwnys._tables.columns import Table, is_unnamed
from skdtwnys._tables.named import Origin, named, named_pieces
from skdtwnys._tables.panel import read_panel
from skdtwnys._tables.times import is_surely_a_time, is_time_axis, read_times
from skdtwnys._validation.numbers import column_names, in_time_order, to_floats

SUSPICIOUSLY_MANY_CHANNELS = 16

_LONG_TABLES = "skdtwnys.preprocessing.series_from_frame"


def series_in(frame: Any, name: str) -> list[Any] | None:
    """The series of a panel or a nested frame; None if each row is a series of numbers."""
    table = Table(frame)
    if not (len(frame) and table.names):
        return None
    if any(_holds_a_series(table, place) for place in {0, len(table.names) - 1}):
        return _from_cells(table, frame, name)
    if len(table.levels) > 1 and _is_panel(frame, name):
        return _from_panel(table, frame)
    if table.has("id") and table.has("time"):
        raise ValueError(
            f"{name} has the columns 'id' and 'time', so its rows are steps, not series. Split it "
            f"with {_LONG_TABLES}."
        )
    first, others = table.names[0], table.names[1:]
    labels = [name for name in table.names if str(name).lower() == "id"]
    if is_unnamed(first) and not any(map(is_unnamed, others)):
        labels.append(first)
    if labels and others:
        raise ValueError(
            f"Column {labels[0]!r} of {name} looks like labels for the rows, not a step of each "
            "series. Drop it, or make it the index."
        )
    return None


def refuse_times_as_a_channel(names: list[str], label: str) -> None:
    for name in names if len(names) > 1 else ():
        if is_surely_a_time(name) or is_unnamed(name):
            raise ValueError(
                f"Column {name!r} of {label} looks like times or row numbers, not a channel. "
                "Drop it, or make it the index. If it is a channel, rename it."
            )


def origin_of_rows(X: Any) -> Origin | None:
    """A pandas index gives ids, unless it is only row numbers."""
    if isinstance(X, pd.DataFrame | pd.Series) and not are_row_numbers(X.index):
        return Origin(X.index.to_numpy(), None)
    return None


def are_row_numbers(index: pd.Index) -> bool:
    return index.dtype.kind in "iu" and index.name is None


def _holds_a_series(table: Table, place: int) -> bool:
    return np.ndim(table.first_cell(place)) > 0


def _from_cells(table: Table, frame: Any, name: str) -> list[Any]:
    channels, first_lengths = [], None
    for column in map(table.column, range(len(table.names))):
        label = f"Column {column.name!r} of {name}"
        cells = [to_floats(in_time_order(cell, label), label) for cell in column]
        lengths = np.array([len(cell) if cell.ndim else 0 for cell in cells])
        if not lengths.all():
            raise ValueError(
                f"{label} holds no series in row {lengths.argmin()}. Keep only the columns whose "
                "cells are series; ids belong in the index."
            )
        first_lengths = lengths if first_lengths is None else first_lengths
        for row in np.flatnonzero(lengths != first_lengths)[:1]:
            raise ValueError(
                f"{label} has {lengths[row]} steps in row {row}, but column {table.names[0]!r} has "
                f"{first_lengths[row]}. The channels of a series must be equally long."
            )
        channels.append(np.concatenate(cells))
    steps = np.column_stack(channels)
    names = column_names(frame) if steps.shape[1] == len(channels) else None
    return named_pieces(steps, np.r_[0, np.cumsum(lengths)], names, origin_of_rows(frame))


def _is_panel(frame: pd.DataFrame, name: str) -> bool:
    """Whether time runs down the index's last level, rather than along the columns."""
    level, columns = frame.index.levels[-1], frame.columns
    if is_time_axis(columns):
        return False
    are_numbered = columns.dtype.kind in "iuf"
    are_many = len(columns) >= SUSPICIOUSLY_MANY_CHANNELS
    if is_time_axis(level) or _spells_dates(level):
        if not (are_numbered and are_many):
            return True
    elif any(map(is_time_axis, frame.index.levels)):  # as in (date, ticker)
        if are_numbered and are_many:
            return False
    elif level.name is None and level.dtype.kind in "iuf":
        return not (are_numbered and are_many)
    elif are_numbered or level.dtype.kind not in "iuf":
        return False
    raise ValueError(
        f"{name} has a MultiIndex, {list(frame.index.names)}, of which a level may or may not be "
        f"the time within a series. If one is, use {_LONG_TABLES}. If each row is a whole "
        f"series, pass {name}.to_numpy()."
    )


def _spells_dates(level: pd.Index) -> bool:
    try:
        return level.dtype.kind == "O" and read_times(pd.Series(level)).kind != "numbers"
    except ValueError:
        return False


def _from_panel(table: Table, frame: pd.DataFrame) -> list[Any]:
    width = len(table.names)
    columns = list(map(table.column, range(width + len(table.levels))))
    panel = read_panel(columns[width:-1], columns[-1], columns[:width])
    panel.refuse(np.isnan(panel.steps), f"To fill gaps, use {_LONG_TABLES} with fill=.")
    steps = panel.steps.astype(np.float32) if (frame.dtypes == np.float32).all() else panel.steps
    series = named_pieces(steps, panel.bounds, column_names(frame), panel.origin)
    # Series that stand one after another keep that order, as the rows of any frame do.
    blocks = panel.row_owners[np.diff(panel.row_owners, prepend=-1) != 0]
    if len(blocks) > len(series) or (blocks[1:] > blocks[:-1]).all():
        return series
    return [
        named(series[at], series[at].channel_names, series[at].id, place)
        for place, at in enumerate(blocks)
    ]
