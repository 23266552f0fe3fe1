"""Check the CUDA back end on a GPU, then time it.

    python benchmarks/cuda.py [check] [sanitize] [kernel] [pairwise] [search]

With no arguments, every stage runs. The first to fail stops the rest.
"""

import argparse
import shutil
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
# On the path, this file would hide NVIDIA's package `cuda`.
sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != HERE]

import numpy as np  # noqa: E402
from numba import config, cuda  # noqa: E402

from skdtwnys import DTWNeighbors  # noqa: E402
from skdtwnys._engine.cuda.backend import Cuda, gpu_obstacle  # noqa: E402
from skdtwnys._engine.cuda.pieces import Piece  # noqa: E402
from skdtwnys._engine.measures import against_all  # noqa: E402
from skdtwnys._engine.metrics import DTW  # noqa: E402
from skdtwnys._kernels.band import band  # noqa: E402
from skdtwnys._validation import check_window, read_collection  # noqa: E402
from skdtwnys.distances import pairwise_dtw  # noqa: E402

CONFORMANCE = [sys.executable, "-m", "pytest", "-q", "tests/cuda/test_conformance.py"]
KERNEL_CASES = [  # precision, length, channels, window
    *((np.float32, length, 1, None) for length in (32, 128, 256, 512, 1024)),
    (np.float32, 512, 1, 0.1),
    (np.float32, 256, 3, None),
    (np.float64, 256, 1, None),
]


def walks(n, length, channels=1, dtype=np.float32, seed=0):
    steps = np.random.default_rng(seed).standard_normal((n, length, channels), dtype)
    return steps.cumsum(axis=1)


def timed(work, repeats=3):
    """The median time in seconds, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        cuda.synchronize()
        times.append(time.perf_counter() - start)
    return np.median(times), result


def assert_matches_cpu(distances, X, Y, window=None):
    rows, columns = (np.linspace(0, len(side) - 1, 24, dtype=int) for side in (X, Y))
    expected = pairwise_dtw(X[rows], Y[columns], window=window)
    np.testing.assert_allclose(distances[np.ix_(rows, columns)], expected, rtol=1e-5)


def check(scale):
    subprocess.run(CONFORMANCE, cwd=HERE.parent, check=True)


def sanitize(scale):
    sanitizer = shutil.which("compute-sanitizer")
    if sanitizer is None:
        print("NOT RUN: compute-sanitizer is not on the PATH.")
        return
    for tool in ("memcheck", "initcheck", "synccheck"):
        command = [sanitizer, "--tool", tool, "--error-exitcode", "1", *CONFORMANCE]
        subprocess.run([*command, "-k", "not cpu"], cwd=HERE.parent, check=True)


def kernel(scale):
    """One block of the engine's size, already on the card. Only cells in the band count."""
    from skdtwnys._engine.cuda.card import CARD

    print("precision  length  channels  window  billion cells/s")
    for dtype, length, channels, window in KERNEL_CASES:
        n = max(2, int(scale * (Cuda.block_cells / channels) ** 0.5 / length))
        X, limits = walks(n, length, channels, dtype), check_window(window)
        series, ids = read_collection(X).series, np.arange(n)
        piece = Piece(series, series, against_all(ids, ids), np.empty((n, n), dtype))
        launch, costs = CARD.prepare(piece, DTW(), limits)
        launch()  # compiles
        seconds, _ = timed(launch, repeats=7)
        assert_matches_cpu(np.sqrt(costs.copy_to_host()), X, X, window)
        outside = max(0, length - 1 - band(length, length, limits)[1])
        rate = n * n * (length**2 - outside * (outside + 1)) / seconds / 1e9
        print(f"{dtype.__name__:9}  {length:6}  {channels:8}  {window!s:6}  {rate:15.1f}")


def pairwise(scale):
    n = int(10_000 * scale)
    X, Y = walks(n, 256), walks(n, 256, seed=1)
    pairwise_dtw(X[:2], device="cuda")  # compiles
    seconds, distances = timed(lambda: pairwise_dtw(X, Y, device="cuda"))
    assert_matches_cpu(distances, X, Y)
    print(f"{n:,} by {n:,}, length 256, float32, transfers included: {seconds:.2f} s")


def search(scale):
    n = int(50_000 * scale)
    X, queries = walks(n, 128), walks(64, 128, seed=1)
    model = DTWNeighbors(10, recall=1.0, device="cuda", random_state=0).fit(X)
    print(f"Exact 10 nearest of {n:,}, length 128, float32, in ms a query:")
    found = []
    for device in ("cuda", "cpu"):
        model.set_params(device=device).kneighbors(queries)  # compiles
        together, (distances, _) = timed(lambda: model.kneighbors(queries))
        alone, _ = timed(lambda: model.kneighbors(queries[:1]))
        print(f"{device:5} {1e3 * together / len(queries):.3f} in a batch, {1e3 * alone:.3f} alone")
        found.append(distances)
    np.testing.assert_allclose(*found, rtol=1e-5)


def main():
    stages = {stage.__name__: stage for stage in (check, sanitize, kernel, pairwise, search)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("stages", nargs="*", metavar="stage", help=", ".join(stages))
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the series counts")
    options = parser.parse_args()
    if unknown := set(options.stages) - set(stages):
        parser.error(f"unknown stages {sorted(unknown)}; choose from {list(stages)}")
    if obstacle := gpu_obstacle():
        sys.exit(f"This benchmark needs a GPU: {obstacle}")
    if config.ENABLE_CUDASIM:
        sys.exit("This benchmark needs a GPU: unset NUMBA_ENABLE_CUDASIM.")
    cuda.detect()
    for name in options.stages or stages:
        print(f"\n== {name}", flush=True)
        stages[name](options.scale)


if __name__ == "__main__":
    main()
