"""100,000 and 1,000,000 series of 128 float32 steps: speed, recall, memory and loading."""

import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter

import joblib
from common import header, np, parser, row, seconds, walks
from search import one_at_a_time

from skdtwnys import DTWNeighbors
from skdtwnys.datasets import make_cbf
from skdtwnys.distances import pairwise_dtw
from skdtwnys.metrics import neighbor_recall

KINDS = {
    "CBF": lambda n, seed: make_cbf(n, 128, random_state=seed)[0],
    "walks": lambda n, seed: walks(n, 128, seed=seed),
}


def generate(kind, n):
    X = np.empty((n, 128), np.float32)
    for start in range(0, n, 10_000):
        X[start : start + 10_000] = KINDS[kind](10_000, start + 1)
    return X


def peak_bytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def measure(kind, n, threads):
    Q = KINDS[kind](100, 0).astype(np.float32)
    DTWNeighbors().fit(generate(kind, 10_000)[:2000]).kneighbors(Q)
    idle, X = peak_bytes(), generate(kind, n)
    search = DTWNeighbors(10, n_jobs=threads, random_state=0)
    fitting = seconds(search.fit, X)
    batch = seconds(search.set_params(n_jobs=1).kneighbors, Q, budget=2) / len(Q)
    alone = seconds(one_at_a_time, search, Q, budget=2) / len(Q)
    search.set_params(n_jobs=2).kneighbors(Q)
    memory = (peak_bytes() - idle) / X.nbytes
    search.set_params(n_jobs=1)
    scan = seconds(pairwise_dtw, Q[:8], X) / 8
    found = search.kneighbors(Q)[0]
    with tempfile.TemporaryDirectory() as folder:
        joblib.dump(search, path := Path(folder) / "search.joblib")
        start = perf_counter()
        joblib.load(path, mmap_mode="r").kneighbors(Q[:1])
        opening = perf_counter() - start
    recall = neighbor_recall(search.set_params(recall=1.0, n_jobs=2).kneighbors(Q)[0], found)
    speeds = (f"{time * 1e3:.1f} ms, {scan / time:.0f}x" for time in (batch, alone))
    rest = f"{fitting:.0f} s", f"{memory:.1f}x", f"{opening:.2f} s"
    row(kind, f"{n:,}", f"{recall:.3f}", *speeds, *rest)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("kinds", nargs="*", default=list(KINDS))
    arguments.add_argument("--threads", type=int, default=2, help="for fit")
    options = arguments.parse_args()
    speeds = "per query in a batch", "one query alone"
    header("data", "series", "recall", *speeds, "fit", "peak memory ÷ data", "open and query")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for kind in options.kinds:
            for n in (100_000, 1_000_000):
                pool.submit(measure, kind, n, options.threads).result()


if __name__ == "__main__":
    main()
