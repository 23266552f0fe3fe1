"""DaskDTWNeighbors on one and on two local workers."""

import dask
import dask.array as da
from common import header, np, row, seconds, walks
from distributed import Client, LocalCluster

from skdtwnys.distributed import DaskDTWNeighbors

SHARDS, SHARD_SIZE = 4, 25_000


def shard(seed):
    return np.random.default_rng(seed).normal(size=(SHARD_SIZE, 128)).cumsum(axis=1).astype("f")


def measure(n_workers):
    blocks = [dask.delayed(shard)(seed + 1) for seed in range(SHARDS)]
    X = da.concatenate([da.from_delayed(block, (SHARD_SIZE, 128), "f") for block in blocks])
    Q, search = walks(2000, 128).astype("f"), DaskDTWNeighbors(10, random_state=0)
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=n_workers, **options) as cluster, Client(cluster):
        search.fit(X[:: SHARD_SIZE // 2500]).kneighbors(Q[:9])  # loads the compiled code
        return np.array(
            [seconds(search.fit, X, budget=20), seconds(search.kneighbors, Q, budget=5)]
        )


if __name__ == "__main__":
    header("workers", "fit", "2,000 queries")
    one, two = measure(1), measure(2)
    row(1, *(f"{time:.1f} s" for time in one))
    row(2, *(f"{time:.1f} s, {gain:.2f}x" for time, gain in zip(two, one / two, strict=True)))
