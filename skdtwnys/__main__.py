"""``python -m skdtwnys``: search generated series, and print recall and speed."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np

from skdtwnys import DTWNeighbors
from skdtwnys.datasets import make_cbf
from skdtwnys.distances import pairwise_dtw
from skdtwnys.metrics import neighbor_recall


def _timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = perf_counter()
    return function(*arguments), perf_counter() - start


def main() -> None:
    X, _ = make_cbf(20_000, length=64, random_state=0)
    queries, _ = make_cbf(100, length=64, random_state=1)
    print("Compiling, which takes some seconds the first time only...")
    search = DTWNeighbors(n_neighbors=10, random_state=0)
    search.fit(X).kneighbors(queries)
    pairwise_dtw(queries[:9], X[:99])

    _, fitting = _timed(search.fit, X)
    (distances, _), searching = _timed(search.kneighbors, queries)
    everything, scanning = _timed(pairwise_dtw, queries, X)
    recall = neighbor_recall(np.sort(everything, axis=1)[:, :10], distances)
    print(f"{len(X):,} series of {X.shape[1]} steps, indexed in {fitting:.1f} s on one thread")
    print(f"Recall of the 10 nearest: {recall:.3f}")
    print(f"Search:    {len(queries) / searching:7,.0f} queries a second")
    print(f"Full scan: {len(queries) / scanning:7,.0f} queries a second")


if __name__ == "__main__":
    main()
