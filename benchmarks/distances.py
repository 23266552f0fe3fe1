"""dtw and pairwise_dtw beside the fastest peer; then threads and start-up."""

import os
import subprocess
import sys
import tempfile
from timeit import repeat

from common import Peers, header, hold_out, load, np, parser, row, seconds, walks

from skdtwnys.distances import dtw, pairwise_dtw

START_UP = """
import time, numpy, skdtwnys.distances
X = numpy.random.default_rng(0).normal(size=(3000, 16)).cumsum(axis=1)
start = time.perf_counter()
{}
print(time.perf_counter() - start)
"""


def compare(peers, label, X, Q, window=None):
    name, theirs = peers.fastest("matrix", X, Q, window)
    ratios = []
    for dtype in (np.float64, np.float32):
        x, q = ([s.astype(dtype) for s in S] if S.ndim == 1 else S.astype(dtype) for S in (X, Q))
        pairwise_dtw(q[:2], x[:2])
        ratios.append(f"{theirs / seconds(pairwise_dtw, q, x, window=window):.0f}x")
    row(label, window, name, *ratios)


def main():
    options = parser(__doc__).parse_args()
    peers = Peers(options.peers)

    header("pairwise_dtw", "window", "fastest peer", "float64", "float32")
    for length in (32, 128, 512, 1024):
        n = max(100, 32_000 // length)
        for window in (None, 0.1):
            compare(peers, f"length {length}", walks(n, length), walks(n, length, seed=1), window)
    for name in ("Auslan", "SpokenArabicDigits") if options.data else ():
        for window in (None, 0.1):
            compare(peers, name, *hold_out(load(options.data, name)[0]), window)

    header("dtw, one pair", "fastest peer", "speed-up")
    for length, number in ((50, 5000), (10_000, 1)):
        a, b = walks(2, length)
        name, theirs = peers.fastest("pair", a, b, number)
        ours = min(repeat(lambda a=a, b=b: dtw(a, b), number=number, repeat=3)) / number
        row(f"{length} steps", name, f"{theirs / ours:.1f}x")

    X = walks(1500, 128)
    one, two = (seconds(pairwise_dtw, X, X, n_jobs=n, budget=4) for n in (1, 2))
    print(f"\nTwo threads: {one / two:.2f}x one")

    header("first result after import", "cold cache", "warm cache")
    for call in ("distances.pairwise_dtw(X[:9])", "DTWNeighbors().fit(X).kneighbors(X[:1])"):
        with tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, "-c", START_UP.format(f"skdtwnys.{call}")]
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            times = [float(subprocess.check_output(command, env=environment)) for _ in range(2)]
        row(f"`{call}`", *(f"{time:.2f} s" for time in times))


if __name__ == "__main__":
    main()
