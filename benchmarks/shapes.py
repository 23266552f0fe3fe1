"""Distances and searches beside the fastest peer, on shapes that nothing was tuned for."""

from common import Peers, header, np, parser, row, seconds, walks

from skdtwnys import DTWNeighbors
from skdtwnys.distances import pairwise_dtw


def uneven(n, seed=0):
    lengths = np.random.default_rng(seed).lognormal(3, 1.2, n).astype(int) + 2
    return np.fromiter((walks(1, length, seed=at)[0] for at, length in enumerate(lengths)), object)


def against_peers(peers):
    DTWNeighbors().fit(walks(2000, 9)).kneighbors(walks(9, 9))  # loads the compiled code
    header("shape", "series", "queries", "k", "pairwise_dtw", "kneighbors", "fit and kneighbors")
    shapes = [
        ("length 8", lambda n, seed: walks(n, 8, seed=seed), (10, 1000, 10_000)),
        ("length 100", lambda n, seed: walks(n, 100, seed=seed), (10, 1000, 10_000)),
        ("length 5,000", lambda n, seed: walks(n, 5000, seed=seed), (2, 20)),
        ("3 channels", lambda n, seed: walks(n, 60, 3, seed), (10, 500, 5000)),
        ("64 channels", lambda n, seed: walks(n, 30, 64, seed), (10, 300, 3000)),
        ("very uneven", uneven, (10, 500, 5000)),
    ]
    for name, make, sizes in shapes:
        for n in sizes:
            X = make(n, 0)
            for n_queries, k in ((1, 1), (min(n, 50), min(n, 500))):
                Q, search = make(n_queries, 1), DTWNeighbors(k, random_state=0)
                matrix = peers.fastest("matrix", X, Q, budget=0.1)[1]
                theirs = peers.fastest("search", X, Q, k, budget=0.1)[1]
                fitting = seconds(search.fit, X, budget=0.1)
                asking = seconds(search.kneighbors, Q, budget=0.1)
                gains = matrix / seconds(pairwise_dtw, Q, X, budget=0.1), theirs / asking
                gains = (*gains, theirs / (fitting + asking))
                row(name, n, n_queries, k, *(f"{gain:.3g}x" for gain in gains))


if __name__ == "__main__":
    against_peers(Peers(parser(__doc__).parse_args().peers))
