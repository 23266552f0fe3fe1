"""Check the user's matrix once, at the door."""

from typing import Any

import narwhals as nw
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from skdtwnys.preprocessing._columns import read_numbers


def as_matrix(estimator: BaseEstimator, X: Any, *, reset: bool) -> Any:
    """Return a numeric array or CSR matrix, and set or check the estimator's feature names."""
    table = nw.from_native(X, eager_only=True, pass_through=True)
    if isinstance(table, nw.DataFrame):
        for name, dtype in table.schema.items():
            if not (dtype.is_numeric() or dtype == nw.Boolean):
                read_numbers(table, name)  # refuses dates and text, naming the column
    elif np.ma.isMaskedArray(X):
        X = X.astype(float).filled(np.nan)
    return validate_data(
        estimator,
        X,
        reset=reset,
        accept_sparse="csr",
        dtype="numeric",
        ensure_all_finite="allow-nan",
    )
