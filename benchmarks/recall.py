"""Does the promise hold? The least recall over k = 1, 10 and 100, for queries of several kinds."""

from common import header, load, np, parser, row
from search import MULTIVARIATE, UNIVARIATE

from skdtwnys import DTWNeighbors
from skdtwnys.metrics import neighbor_recall

TARGETS = (0.9, 0.99)  # 0.999 is searched exactly


def scenario(series, data, size, rng):
    """A collection, and groups of queries that it does not contain."""
    labels = data["labels"]
    classes, sizes = np.unique(labels, return_counts=True)
    minor = classes[sizes < len(labels) / 3]
    apart = {"unseen class": np.isin(labels, minor[1::20])}
    if "signer" in data:
        apart["unseen signer"] = data["signer"] == data["signer"][-1]
    if (~data["is_test"]).sum() > 4000 and data["is_test"].any():
        apart["test split"] = data["is_test"] & ~apart["unseen class"]
    rest = rng.permutation(np.flatnonzero(~np.any(list(apart.values()), axis=0)))
    groups = {"held out": series[rest[:size]]}
    groups |= {kind: rng.permutation(series[mask])[:size] for kind, mask in apart.items()}
    deviation = np.concatenate(series[rest]).std(axis=0)
    for level in (0.1, 0.5):
        noisy = [q + level * deviation * rng.normal(size=q.shape) for q in groups["held out"]]
        groups[f"noise {level}"] = noisy
    return series[rest[size:]], groups


def main():
    arguments = parser(__doc__)
    arguments.add_argument("names", nargs="*", default=UNIVARIATE + MULTIVARIATE)  # others: exact
    arguments.add_argument("--queries", type=int, default=200)
    arguments.add_argument("--seed", type=int, default=0)
    options = arguments.parse_args()
    header("data", "method", *(f"recall={target}" for target in TARGETS))
    for name in options.names:
        rng = np.random.default_rng(options.seed)
        X, groups = scenario(*load(options.data, name), options.queries, rng)
        exact = DTWNeighbors(100, recall=1.0).fit(X)
        truths = {kind: exact.kneighbors(Q)[0] for kind, Q in groups.items()}
        for method in ("mds", "le"):
            search = DTWNeighbors(10, method=method, recall=0.9, random_state=options.seed).fit(X)
            cells = []
            for target in TARGETS:
                search.set_params(recall=target)
                recall, kind, k = min(
                    (neighbor_recall(truths[kind][:, :k], search.kneighbors(Q, k)[0]), kind, k)
                    for kind, Q in groups.items()
                    for k in (1, 10, 100)
                )
                cells.append(f"{recall:.3f}" + (f" ({kind}, k={k})" if recall < 1 else ""))
            row(name, method, *cells)


if __name__ == "__main__":
    main()
