"""Read one live row, in far less time than scikit-learn's checks take."""

from collections.abc import Mapping
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_pandas_series
from scipy import sparse


def read_row(row: Any, names: list[str], n_features: int) -> np.ndarray:
    """Return floats of shape (1, n_features). Without `names`, all is read by position."""
    if not isinstance(row, np.ndarray | list):
        row = _in_order(row, names)
    try:
        values = (
            np.ma.filled(row.astype(float), np.nan) if np.ma.isMaskedArray(row) else np.asarray(row)
        )
        if values.dtype.kind not in "biufO":
            raise TypeError(f"it holds {values.dtype}")
        values = values.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"row must hold numbers, with NaN or None for gaps: {error}.") from None
    if values.shape not in ((n_features,), (1, n_features)):
        raise ValueError(f"row must be one row of {n_features} values; got shape {values.shape}.")
    if np.isinf(values).any():
        raise ValueError("row holds infinity.")
    return values.reshape(1, -1)


def _in_order(row: Any, names: list[str]) -> Any:
    if is_pandas_series(row):
        labels, values = (
            row.index.tolist(),
            row.to_numpy(object if row.dtype.kind == "O" else float, na_value=np.nan),
        )
    elif isinstance(row, Mapping):
        if not names:
            raise ValueError("The model was fitted without column names, so row cannot be a dict.")
        labels, values = list(row), np.array(list(row.values()))
    elif isinstance(table := nw.from_native(row, eager_only=True, pass_through=True), nw.DataFrame):
        labels, values = table.columns, table.select(nw.all().cast(nw.Float64)).to_numpy()
    else:
        return row.toarray() if sparse.issparse(row) else row
    if not names or labels == names:
        return values
    places = {label: place for place, label in enumerate(labels)}
    lacking, unknown = [name for name in names if name not in places], places.keys() - set(names)
    if lacking or len(labels) > len(names):
        raise ValueError(
            "row needs one value for each of the model's columns."
            + f" It lacks {lacking[:5]}." * bool(lacking)
            + f" It has the unknown {sorted(unknown, key=str)[:5]}." * bool(unknown)
        )
    return values[..., [places[name] for name in names]]
