"""find_matches beside the scalar cascade and the peers, its growth, and what it finds in an ECG."""

import tempfile
import tracemalloc
from functools import partial
from itertools import product
from pathlib import Path
from time import perf_counter

from common import Peers, geometric_mean, header, np, parser, row, seconds, walks

# isort: split
from cascade import best_match

from skdtwnys.subsequence import find_matches

RECORDINGS = ("Heartbeats208", "ECG300", "SleepEEG")
LENGTHS, WINDOWS = (128, 256, 512, 1024), (0.05, 0.1, 0.3)


def first_channel(options, name):
    if name == "random walk":
        return walks(1, 1_000_000, seed=options.seed)[0]
    return np.load(options.data / f"{name}.npz")["values"][:, 0].astype(np.float64)


def cases(options):
    """Queries come from the last tenth of each recording, and the rest is searched."""
    rng = np.random.default_rng(options.seed)
    for name in (*RECORDINGS, "random walk"):
        values = first_channel(options, name)
        recording, rest = np.split(values, [len(values) * 9 // 10])
        for length in LENGTHS:
            starts = rng.integers(len(rest) - length, size=options.queries)
            yield name, recording, [rest[start : start + length] for start in starts]


def fixed(peers, options):
    best_match(np.arange(9.0), walks(1, 99)[0], 1)
    header("recording", "query", *(f"window={window}" for window in WINDOWS))
    ratios, tens = [], []
    for name, recording, queries in cases(options):
        for window, query in product(WINDOWS, queries):
            radius = int(np.ceil(window * len(query)))
            scan = partial(best_match, query, recording, radius)
            start, distance = perf_counter(), scan()[1]
            theirs = perf_counter() - start
            theirs = min(theirs, seconds(scan)) if theirs < 1 else theirs
            ours = find_matches(query, recording, window=radius)
            np.testing.assert_allclose(ours.distances[0], distance, rtol=1e-5)
            one, ten = (
                seconds(find_matches, query, recording, n_matches=n, window=radius) for n in (1, 10)
            )
            ratios.append(theirs / one)
            tens.append(ten / one)
        own = (np.reshape(each[-3 * len(queries) :], (3, -1)) for each in (ratios, tens))
        cells = (
            f"{geometric_mean(a):.0f}x ({geometric_mean(b):.1f})" for a, b in zip(*own, strict=True)
        )
        row(name, len(queries[0]), *cells)
    print(f"\nOne match: {geometric_mean(ratios):.0f}x, and {min(ratios):.0f}x at worst.")
    print(f"Ten matches: {geometric_mean(tens):.2f} times one, and {max(tens):.1f} at worst.")


def free(peers, options):
    header("recording", "query", "fastest peer", "normalize=False", "normalize=True")
    table = []
    for name, recording, (query, *_) in cases(options):
        peer, theirs = peers.fastest("subsequence", query, recording)
        find_matches(query, recording[:9999], length="free", normalize=False)
        table.append(
            [
                theirs / seconds(find_matches, query, recording, length="free", normalize=normalize)
                for normalize in (False, True)
            ]
        )
        row(name, len(query), peer, *(f"{ratio:.0f}x" for ratio in table[-1]))
    row("geometric mean", "", "", *(f"{geometric_mean(each):.0f}x" for each in np.transpose(table)))


def growth(peers, options):
    query = walks(1, 256, seed=options.seed + 1)[0]
    header("steps", "seconds", "ns a step", "peak memory, MB", "two threads")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "walk.npy"
        np.save(path, walks(1, 10**8, seed=options.seed)[0])
        recording = np.load(path, mmap_mode="r")
        for steps in (10**6, 10**7, 10**8):
            one, two = (
                seconds(find_matches, query, recording[:steps], n_jobs=n, budget=3) for n in (1, 2)
            )
            tracemalloc.start()
            find_matches(query, recording[:steps])
            peak = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            row(
                f"{steps:,}",
                f"{one:.3f}",
                f"{1e9 * one / steps:.1f}",
                f"{peak:.0f}",
                f"{one / two:.2f}x",
            )
    gains = [
        np.divide(*(seconds(find_matches, query, recording, n_jobs=n) for n in (1, 2)))
        for _, recording, (query, *_) in cases(options)
    ]
    print(f"\nTwo threads on the four recordings: {geometric_mean(gains):.2f}x")


def heartbeats(peers, options):
    """Each search returns as many matches as there are ventricular beats."""
    data, recording = (
        np.load(options.data / "Heartbeats208.npz"),
        first_channel(options, RECORDINGS[0]),
    )
    beats, before, after = data["beats"][data["beat_labels"] == "V"], 72, 144  # 0.2 s and 0.4 s

    def found(starts, stops):
        peaks = starts + (stops - starts) * before // (before + after)
        return (np.abs(beats[:, None] - peaks).min(axis=1) <= 54).sum()  # within 0.15 s

    counts = {}
    for beat in np.random.default_rng(options.seed).choice(beats[1:-1], 20, replace=False):
        query = recording[beat - before : beat + after]
        for length in ("fixed", "free"):
            ours = find_matches(query, recording, n_matches=len(beats), length=length)
            counts.setdefault(f'length="{length}"', []).append(found(ours.starts, ours.stops))
        starts = np.array(peers.times("euclidean_matches", query, recording, len(beats)))
        counts.setdefault("stumpy.match", []).append(found(starts, starts + len(query)))
    header(f"of {len(beats)} beats", "median", "worst example", "best example")
    for name, each in counts.items():
        row(name, f"{np.median(each):.0f}", min(each), max(each))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (fixed, free, growth, heartbeats)}
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", default=parts, choices=parts)
    arguments.add_argument("--queries", type=int, default=1, help="for each recording and length")
    arguments.add_argument("--seed", type=int, default=0)
    options = arguments.parse_args()
    peers = Peers(options.peers)
    for part in options.parts:
        parts[part](peers, options)
