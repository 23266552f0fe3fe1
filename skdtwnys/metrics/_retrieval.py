"""How many of the true neighbours a search finds."""

import numpy as np
from numpy.typing import ArrayLike


def _as_rows(true: ArrayLike, found: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    true, found = np.asarray(true), np.asarray(found)
    if true.ndim != 2 or found.ndim != 2 or len(true) != len(found) or not true.size:
        raise ValueError(
            "Both arguments need shape (n_queries, n_neighbors), with the same queries; "
            f"got {true.shape} and {found.shape}."
        )
    kinds = {"f" if array.dtype.kind == "f" else array.dtype.kind for array in (true, found)}
    if not (kinds <= {"i", "u"} or kinds == {"f"}):
        raise ValueError(
            "Pass indices (integers) for both arguments, or distances (floats) for both; "
            f"got {true.dtype} and {found.dtype}."
        )
    return true, found


def _hits_so_far(true: ArrayLike, found: ArrayLike) -> tuple[np.ndarray, int]:
    """Mean number of true neighbours among the first 1, 2, ... found, and how many there are."""
    true, found = _as_rows(true, found)
    if true.dtype.kind == "f":
        rounding = 32 * max(np.finfo(array.dtype).eps for array in (true, found))
        hits = found <= true.max(axis=1, keepdims=True) * (1 + rounding)
    else:
        # Sorted stably, a hit directly follows its true entry; a repeat follows the hit.
        both = np.hstack([true, found], dtype=np.int64, casting="unsafe")
        order = both.argsort(axis=1, kind="stable")
        is_repeat = np.diff(np.take_along_axis(both, order, axis=1)) == 0
        marks = np.zeros(both.shape, bool)
        np.put_along_axis(marks, order[:, 1:], is_repeat & (order[:, :-1] < true.shape[1]), axis=1)
        hits = marks[:, true.shape[1] :]
    return np.minimum(hits.cumsum(axis=1), true.shape[1]).mean(axis=0), true.shape[1]


def neighbor_recall(true: ArrayLike, found: ArrayLike) -> float:
    """Share of the true neighbours that were found, averaged over queries.

    Give indices or distances. With distances, a series as near as the furthest true neighbour
    counts as one, which is the fair measure where there are ties or duplicates.

    Parameters
    ----------
    true : array-like of shape (n_queries, n_true)
        The exact neighbours' indices (integers) or distances (floats).
    found : array-like of shape (n_queries, n_found)
        The same for the search under test.

    Returns
    -------
    recall : float

    Examples
    --------
    >>> from skdtwnys.metrics import neighbor_recall
    >>> neighbor_recall([[0, 1], [2, 3]], [[1, 0], [2, 7]])
    0.75
    """
    hits, n_true = _hits_so_far(true, found)
    return float(hits.max(initial=0) / n_true)


def retrieval_curve(true: ArrayLike, ranked: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Recall and precision of a ranking, for shortlists of every length.

    Parameters
    ----------
    true : array-like of shape (n_queries, n_true)
        The exact neighbours' indices or distances, as in :func:`neighbor_recall`.
    ranked : array-like of shape (n_queries, n_ranked)
        Candidates, most promising first: their indices, or their true distances.

    Returns
    -------
    recall, precision : ndarray of shape (n_ranked,)
        Entry i is the mean over queries for the first i + 1 candidates.

    Examples
    --------
    >>> from skdtwnys.metrics import retrieval_curve
    >>> retrieval_curve([[4, 2]], [[4, 0, 1, 2]])[0].tolist()
    [0.5, 0.5, 0.5, 1.0]
    """
    hits, n_true = _hits_so_far(true, ranked)
    return hits / n_true, hits / np.arange(1, len(hits) + 1)
