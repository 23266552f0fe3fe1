"""Labels go with series by position, so refuse those whose own ids say otherwise."""

from typing import Any

import numpy as np
import pandas as pd

from skdtwnys._tables.named import Origin
from skdtwnys._tables.spelling import loosely
from skdtwnys._validation.frames import are_row_numbers


def check_pairing(X: Any, origin: Origin | None, y: Any, name: str = "y") -> None:
    """Reordering y would not do: a scorer, or a Pipeline's next step, gets the original."""
    if not isinstance(y, pd.Series | pd.DataFrame):
        return
    if (
        origin is None
        and isinstance(X, pd.Series | pd.DataFrame)
        and _are_reordered(X.index, y.index)
    ):
        origin = Origin(X.index.to_numpy(), None)
    if origin is None or len(y) != len(origin.ids):
        return
    ids, labels = origin.ids.tolist(), y.index.tolist()
    wrong = (at for at, (a, b) in enumerate(zip(ids, labels, strict=True)) if _differ(a, b))
    at = next(wrong, None)
    if at is not None and _speaks_of_ids(y.index, origin):
        raise ValueError(
            f"{name} is indexed by id, but not in the order of the series: series {at} has the id "
            f"{ids[at]!r}, and row {at} of {name} has {labels[at]!r}. Pass {name}.loc[ids], with "
            f"the ids in the series' order. If the index holds no ids, pass {name}.to_numpy()."
        )


def _are_reordered(first: pd.Index, second: pd.Index) -> bool:
    """Whether both hold the same numbers, and neither merely counts its rows."""
    counts = any(index.equals(pd.RangeIndex(len(index))) for index in (first, second))
    return not counts and first.nlevels == second.nlevels == 1 and set(first) == set(second)


def _differ(first: Any, second: Any) -> bool:
    return first != second and loosely(first) != loosely(second)


def _speaks_of_ids(index: pd.Index, origin: Origin) -> bool:
    shared = pd.Index(map(loosely, index)).isin(set(map(loosely, origin.ids.tolist()))).mean()
    if not are_row_numbers(index):
        return origin.positions is not None or shared > 0
    # Unnamed integers may be ids, or the row numbers that a split of y has kept.
    numberings = (origin.positions, np.arange(len(index)))
    if origin.positions is None or any(np.array_equal(index, each) for each in numberings):
        return shared == 1
    in_step = np.array_equal(np.argsort(index), np.argsort(origin.positions))
    return shared > (0.5 if in_step else 0)
