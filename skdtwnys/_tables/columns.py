"""Find the columns of a pandas or polars table, and hand each over as a pandas Series.

A column's index holds its row numbers, for messages.
"""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from skdtwnys._tables.spelling import places_of


class Table:
    """A table's columns and, after them, the levels of its pandas index."""

    def __init__(self, frame: Any) -> None:
        self._frame, self.levels = frame, []
        if isinstance(frame, pd.DataFrame):
            self.library, self.levels = nw.Implementation.PANDAS, list(frame.index.names)
        else:
            self._frame = nw.from_native(frame, eager_only=True, pass_through=True)
            if not isinstance(self._frame, nw.DataFrame):
                raise TypeError(
                    f"Expected a pandas or polars DataFrame; got {type(frame).__name__}."
                )
            self.library = self._frame.implementation
        self.names = list(self._frame.columns)

    def has(self, name: Any) -> bool:
        return bool(self._places(name))

    def find(self, name: Any, parameter: str) -> int:
        """The place of the one column that fits the name."""
        places = self._places(name)
        if len(places) > 1:
            found = [[*self.names, *self.levels][place] for place in places]
            raise ValueError(
                f"The columns {found} all fit {parameter}={name!r}. Rename all but one."
            )
        if not places:
            raise ValueError(
                f"The table has no column {name!r}; its columns are {self.names[:20]}. "
                f"{self._remedy(parameter)}"
            )
        return places[0]

    def column(self, place: int) -> pd.Series:
        if place >= len(self.names):
            level = self._frame.index.get_level_values(place - len(self.names))
            return pd.Series(level, name="index" if level.name is None else level.name)
        if isinstance(self._frame, pd.DataFrame):
            return self._frame.iloc[:, place].reset_index(drop=True)
        return _in_pandas(self._frame.get_column(self.names[place]))

    def first_cell(self, place: int) -> Any:
        if isinstance(self._frame, pd.DataFrame):
            return self._frame.iat[0, place]
        return self._frame.item(0, place)

    def without_blank_rows(self, places: Sequence[int], labels: Sequence[int]) -> list[pd.Series]:
        """These columns, less the rows in which all are empty. Those in `labels` hold names."""
        columns = [self._labels(at) if at in labels else self.column(at) for at in places]
        blank = np.arange(len(self._frame))
        for column in columns:
            some = column if len(blank) == len(column) else column.iloc[blank]
            blank = blank[some.isna().to_numpy()] if len(blank) else blank
        return [column.drop(blank) for column in columns] if len(blank) else columns

    def _labels(self, place: int) -> pd.Series:
        """Text as categories, so that it is gone through only once."""
        name = self.names[place] if place < len(self.names) else None
        if not self.levels and self._frame.schema[name] == nw.String:
            text = self._frame.get_column(name)
            distinct = text.unique().drop_nulls().to_list()
            codes = text.replace_strict(distinct, list(range(len(distinct))), return_dtype=nw.Int64)
            codes = codes.cast(nw.Int64).fill_null(-1).to_numpy()  # it stays text if all are null
        else:
            column = self.column(place)
            if column.dtype != object and getattr(column.dtype, "storage", None) != "python":
                return column
            name, (codes, distinct) = column.name, pd.factorize(np.asarray(column))
        return pd.Series(pd.Categorical.from_codes(codes, pd.Index(distinct, object)), name=name)

    def _places(self, name: Any) -> list[int]:
        levels = places_of(name, [level or "" for level in self.levels])
        return places_of(name, self.names) or [len(self.names) + level for level in levels]

    def _remedy(self, parameter: str) -> str:
        if len(self.names) == 1 and set(str(self.names[0])) & set(",;\t| "):
            return "If it was read from a file, check the separator given to read_csv."
        if 2 * sum(map(is_unnamed, self.names)) >= len(self.names):
            return "If it was read from a file, check the header row given to read_csv."
        return f"Give the right name as {parameter}=."


def is_unnamed(name: Any) -> bool:
    """Whether pandas or polars made this name up for an empty header."""
    return not str(name).strip() or str(name).startswith(("Unnamed: ", "_duplicated_"))


def as_list(items: Any) -> list[Any]:
    """Read None as no items, and a lone name or number as one."""
    if items is None:
        return []
    return list(items) if np.iterable(items) and not isinstance(items, str) else [items]


def refuse_missing(column: pd.Series, missing: np.ndarray) -> None:
    if missing.any():
        raise ValueError(
            f"Column {column.name!r} is empty in {missing.sum()} of {len(missing)} rows, first in "
            f"row {column.index[missing.argmax()]}. Fill in or drop those rows."
        )


def _in_pandas(column: nw.Series[Any]) -> pd.Series:
    """polars' own conversion needs pyarrow."""
    dtype = column.dtype
    if isinstance(dtype, nw.Datetime) and dtype.time_zone is not None:
        in_utc = _in_pandas(column.dt.convert_time_zone("UTC").dt.replace_time_zone(None))
        return in_utc.dt.tz_localize("UTC").dt.tz_convert(dtype.time_zone)
    if isinstance(dtype, nw.Int128 | nw.UInt128):  # long ids, for which NumPy has no type
        return pd.Series(column.to_list(), dtype=object, name=column.name)
    if dtype.is_integer() and column.null_count():  # as floats, large ones would lose digits
        whole = pd.arrays.IntegerArray(column.fill_null(0).to_numpy(), column.is_null().to_numpy())
        return pd.Series(whole, name=column.name)
    values = column.to_native().to_numpy() if dtype == nw.String else column.to_numpy()
    if values.ndim > 1:
        values = np.fromiter(values, object, len(values))
    return pd.Series(
        values, dtype=object if values.dtype == object else None, name=column.name, copy=False
    )
