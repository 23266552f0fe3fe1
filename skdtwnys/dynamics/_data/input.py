"""Check the user's data once, at the door."""

from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import pandas as pd
from narwhals.dependencies import is_pandas_dataframe
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from skdtwnys._tables.numbers import read_matrix
from skdtwnys.dynamics._data.clock import in_seconds, read_clock
from skdtwnys.preprocessing._runs import Runs


class Table(NamedTuple):
    matrix: Any  # a numeric array or CSR matrix
    sequence_ids: Any  # for each of its rows, or None
    repeats: np.ndarray | None  # how many steps each of its rows lasts; None for one
    bin_seconds: float | None = None
    dates: np.ndarray | None = None  # in seconds, for each of its rows that begins a run


def read_table(estimator: BaseEstimator, X: Any, sequence_ids: Any, *, reset: bool) -> Table:
    """Also set or check the estimator's feature names."""
    if sequence_ids is not None and (isinstance(X, Runs) or is_list_of_runs(X)):
        raise ValueError("X already holds separate runs, so leave out sequence_ids.")
    if isinstance(X, Runs):
        if not len(X):
            raise ValueError("X holds no runs.")
        header = nw.from_dict(dict.fromkeys(X.columns, np.zeros(1)), backend=X._library)
        validate_data(estimator, header.to_native(), reset=reset, skip_check_array=True)
        runs = np.repeat(np.arange(len(X)), X._n_stretches)
        seconds, starts = X._bins.seconds, X._bins.starts(X._first_bins)
        dates = in_seconds(starts)[runs] if seconds else None
        return Table(X._rows, runs, X._repeats, seconds, dates)
    if is_list_of_runs(X):
        return _joined([read_table(estimator, x, None, reset=reset and x is X[0]) for x in X])
    matrix = _as_matrix(estimator, X, reset)
    if sparse.issparse(matrix):
        if sequence_ids is None and matrix.nnz < matrix.shape[0]:
            return _without_empty_rows(matrix.tocoo())
        matrix = matrix.tocsr()
    if not is_pandas_dataframe(X):
        return Table(matrix, sequence_ids, None)
    if sequence_ids is None and X.index.nlevels > 1:
        sequence_ids = X.index.droplevel(-1).factorize(use_na_sentinel=False)[0]
    return Table(matrix, sequence_ids, None, *read_clock(X.index.get_level_values(-1)))


def holds_runs(X: Any) -> bool:
    is_stacked = is_pandas_dataframe(X) and X.index.nlevels > 1
    return is_stacked or isinstance(X, Runs) or is_list_of_runs(X)


def is_list_of_runs(X: Any) -> bool:
    return isinstance(X, list | tuple) and len(X) > 0 and np.ndim(X[0]) == 2


def pandas_index(X: Any) -> Any:
    """Label the rows of a result as those of X, where they have labels."""
    if isinstance(X, Runs):
        return X._pandas_index()
    if is_list_of_runs(X):
        labels = (x.index if is_pandas_dataframe(x) else range(np.shape(x)[0]) for x in X)
        rows = (pd.Series(0, index) for index in labels)
        return pd.concat(dict(enumerate(rows)), names=["run"]).index
    return X.index if is_pandas_dataframe(X) else None


def _as_matrix(estimator: BaseEstimator, X: Any, reset: bool) -> Any:
    table = nw.from_native(X, eager_only=True, pass_through=True)
    if isinstance(table, nw.DataFrame):
        kinds = table.schema.items()
        if not all(
            k.is_numeric() or (k == nw.Boolean and not table[n].null_count()) for n, k in kinds
        ):
            # Column by column, so that dates and text are refused by name.
            matrix = read_matrix(X)
            validate_data(estimator, X, reset=reset, skip_check_array=True)
            return check_array(matrix, input_name="X", ensure_all_finite="allow-nan")
    elif np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(float), np.nan)
    elif isinstance(X, list | tuple) and (array := np.asarray(X)).dtype == object:
        X = array.astype(float)  # None becomes NaN
    return validate_data(
        estimator,
        X,
        reset=reset,
        accept_sparse=["csr", "csc", "coo"],
        dtype="numeric",
        ensure_all_finite="allow-nan",
    )


def _without_empty_rows(matrix: Any) -> Table:
    """Keep one row of each silence. Even CSR would need a number for each step."""
    steps = matrix.row.astype(np.int64)
    changes = np.unique(np.r_[0, steps, steps + 1, matrix.shape[0]])
    entries, shape = (changes.searchsorted(steps), matrix.col), (len(changes) - 1, matrix.shape[1])
    return Table(sparse.csr_array((matrix.data, entries), shape), None, np.diff(changes))


def _joined(tables: list[Table]) -> Table:
    matrices, ids, repeats, n_runs = [table.matrix for table in tables], [], [], 0
    for table in tables:
        ones = np.ones(table.matrix.shape[0], np.int64)
        ids.append(n_runs + (0 * ones if table.sequence_ids is None else table.sequence_ids))
        repeats.append(ones if table.repeats is None else table.repeats)
        n_runs = ids[-1].max() + 1
    widths = {table.bin_seconds for table in tables if table.bin_seconds}
    if len(widths) > 1:
        raise ValueError(f"The runs have bins of different widths: {sorted(widths)} seconds.")
    if any(map(sparse.issparse, matrices)):
        matrix = sparse.vstack(list(map(sparse.csr_array, matrices)), format="csr")
    else:
        matrix = np.vstack(matrices)
    is_short = any(table.repeats is not None for table in tables)
    lasting = np.concatenate(repeats) if is_short else None
    dates = [table.dates for table in tables if table.dates is not None]
    clock = next(iter(widths), None), np.concatenate(dates) if len(dates) == len(tables) else None
    return Table(matrix, np.concatenate(ids), lasting, *clock)
