"""Which columns are inputs, and their values on the model's scale."""

from typing import Any

import numpy as np
from narwhals.dependencies import is_into_dataframe
from scipy import sparse
from sklearn.utils.validation import check_array

from skdtwnys._parameters import is_integer
from skdtwnys._tables.columns import Table, as_list
from skdtwnys._tables.numbers import read_numbers
from skdtwnys._tables.spelling import places_of

_FURTHEST = 8  # scales from the mean; a rare pulse of hundreds would escape the weights' prior


def input_positions(inputs: Any, names: np.ndarray | None, n_columns: int) -> np.ndarray:
    """Look up the `inputs` parameter, in its own order."""
    known = [] if names is None else names.tolist()
    positions = []
    for item in as_list(inputs):
        if is_integer(item) and -n_columns <= item < n_columns:
            positions.append(item % n_columns)
        elif isinstance(item, str) and len(places := places_of(item, known)) == 1:
            positions += places
        else:
            by_name = f", or names such as {known[0]!r}" if known else ", as X has no column names"
            raise ValueError(
                f"inputs takes positions from 0 to {n_columns - 1}{by_name}; got {item!r}."
            )
    if len(set(positions)) < len(positions):
        raise ValueError(f"inputs names a column twice: {inputs!r}.")
    if len(positions) == n_columns:
        raise ValueError("inputs names every column of X, which leaves no sensor.")
    return np.array(positions, np.intp)


def read_inputs(matrix: Any, positions: np.ndarray) -> np.ndarray:
    values = matrix[:, positions]
    return np.array(values.toarray() if sparse.issparse(values) else values, float, order="C")


def means_and_scales(
    inputs: np.ndarray, repeats: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """An input that never changes keeps a scale of 1."""
    known = np.ma.masked_invalid(inputs)
    means = np.ma.filled(np.ma.average(known, axis=0, weights=repeats), 0)
    deviations = np.sqrt(np.ma.filled(np.ma.average((known - means) ** 2, 0, repeats), 0))
    deviations = np.maximum(deviations, np.ma.filled(abs(known - means).max(axis=0), 0) / _FURTHEST)
    return means, np.where(deviations > 1e-12 * np.abs(means), deviations, 1)


def future_inputs(given: Any, names: np.ndarray, n_steps: int) -> np.ndarray:
    """Check the inputs that `forecast` or `sample` was given, and return (steps, inputs)."""
    if not len(names):
        if given is not None:
            raise ValueError("This model was fitted without inputs, so leave out inputs.")
        return np.empty((n_steps, 0))
    wanted = f"a row for each of the {n_steps} steps, and the columns {names.tolist()}"
    if given is None:
        raise ValueError(f"This model has inputs, so pass inputs with {wanted}.")
    if is_into_dataframe(given) and names.dtype == object:
        table = Table(given)
        if not all(map(table.has, names)):
            raise ValueError(f"inputs needs {wanted}; got the columns {table.names}.")
        given = np.column_stack(
            [read_numbers(table.column(table.find(n, "inputs"))) for n in names]
        )
    values = check_array(
        given, dtype=float, ensure_2d=False, ensure_all_finite="allow-nan", input_name="inputs"
    )
    if values.reshape(len(values), -1).shape != (n_steps, len(names)):
        raise ValueError(f"inputs needs {wanted}; got shape {values.shape}.")
    return np.ascontiguousarray(values.reshape(n_steps, -1))
