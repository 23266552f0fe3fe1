"""Recall where an average would hide a failure: in the tails of heavy-tailed collections."""

from common import header, np, parser, row

from skdtwnys import DTWNeighbors
from skdtwnys._search.work import Work
from skdtwnys.datasets import make_cbf
from skdtwnys.metrics import neighbor_recall

K, STEPS = 10, np.arange(64)


def sales(rng, n):
    """Weekly counts, whose levels span five orders of magnitude."""
    season = 1 + 0.5 * np.sin(2 * np.pi * STEPS / 7 + rng.uniform(0, 6.3, (n, 1)))
    return rng.poisson(rng.lognormal(2, 2, (n, 1)) * season).astype(float), None


def prices(rng, n):
    returns = rng.standard_t(3, (n, 64)) * rng.lognormal(-4, 0.7, (n, 1))
    return rng.lognormal(3, 1.5, (n, 1)) * np.exp(returns.clip(-1, 1).cumsum(axis=1)), None


def flights(rng, n):
    return rng.standard_t(1.5, (n, 64)).cumsum(axis=1), None


def ragged(rng, n):
    lengths = (8 + rng.lognormal(3.3, 0.7, n)).clip(max=600).astype(int)
    series = (rng.lognormal(0, 1) * rng.normal(size=length).cumsum() for length in lengths)
    return np.fromiter(series, object), None


def classes(rng, n):
    """Sixty shifted shapes, the rarest with a handful of members."""
    shares = 1 / np.arange(1, 61) ** 1.6
    labels = rng.choice(60, n, p=shares / shares.sum())
    shapes = rng.normal(size=(60, 72)).cumsum(axis=1) * rng.lognormal(0, 0.7, (60, 1))
    shifted = shapes[labels[:, None], STEPS + rng.integers(0, 8, (n, 1))]
    return shifted * rng.lognormal(0, 0.2, (n, 1)) + rng.normal(0, 0.3, (n, 64)), labels


def channels(rng, n):
    return rng.normal(size=(n, 40, 3)).cumsum(axis=1) * rng.lognormal(0, 1, (n, 1, 3)), None


def shapes(rng, n):
    X, _ = make_cbf(n, 64, random_state=int(rng.integers(2**31)))
    return X * (1 + rng.pareto(1.2, (n, 1))), None


def views(rng, n):
    """Counts that leap up on some day, and fade."""
    age = STEPS - rng.integers(0, 48, (n, 1))
    fading = (age >= 0) * (1 + age.clip(0)) ** -rng.uniform(0.4, 1.5, (n, 1))
    rates = rng.lognormal(1, 1, (n, 1)) + 20 * rng.pareto(1.1, (n, 1)) * fading
    return rng.poisson(rates).astype(float), None


def loads(rng, n):
    """A daily peak with multiplicative noise."""
    peak = np.exp(-(((STEPS - rng.normal(36, 6, (n, 1))) / rng.uniform(3, 12, (n, 1))) ** 2))
    return rng.lognormal(0, 1.5, (n, 1)) * (0.2 + peak) * rng.gamma(30, 1 / 30, (n, 64)), None


def tremors(rng, n):
    """Damped oscillations, which last longer the stronger they are."""

    def one(size):
        t = np.arange(int(24 + 16 * np.log(size)))
        wave = np.sin(rng.uniform(0.3, 0.9) * t) * np.exp(-3 * t / len(t))
        return size * wave + rng.normal(0, 0.1, len(t))

    return np.fromiter(map(one, 1 + rng.pareto(1, n)), object), None


KINDS = [sales, prices, flights, ragged, classes, channels, shapes, views, loads, tremors]


def groups_of(series, labels, isolation, rng):
    """The 1% at each end of each scale, and the members of classes that hold under 0.5% each."""
    n = len(series) // 100
    scales = {"size": [np.abs(each).mean() for each in series], "isolation": isolation}
    if series.dtype == object:
        scales["length"] = [len(each) for each in series]
    for name, values in scales.items():
        order = np.lexsort((rng.random(len(values)), values))
        yield f"least {name}", order[:n]
        yield f"most {name}", order[-n:]
    if labels is not None:
        is_rare = np.bincount(labels)[labels] < len(labels) / 200
        yield "rare classes", rng.permutation(np.flatnonzero(is_rare))[:n]


def measure(kind, seed, size, **parameters):
    """Each group's recall, for new and for stored queries, and how many miss themselves."""
    rng = np.random.default_rng(seed)
    series, labels = kind(rng, 2 * size)
    X = series[:size]
    search = DTWNeighbors(K, random_state=seed, **parameters).fit(X)
    exact = DTWNeighbors(K, random_state=seed, **parameters | {"recall": 1.0}).fit(X)
    recalls = {}
    for origin, part in (("stored", slice(size)), ("new", slice(size, None))):
        queries = series[part]
        found = search.kneighbors(queries)[0]
        # A miss overstates isolation, so it is measured exactly for the 4% at each end.
        ends = np.argsort(found[:, -1])[np.r_[: size // 25, -size // 25 : 0]]
        isolation = found[:, -1].copy()
        isolation[ends] = exact.kneighbors(queries[ends])[0][:, -1]
        if origin == "stored":
            lost = np.count_nonzero(found[:, 0])
        own_labels = labels if labels is None else labels[part]
        for name, ids in groups_of(queries, own_labels, isolation, rng):
            truth = exact.kneighbors(queries[ids])[0]
            recalls[f"{origin}, {name}"] = neighbor_recall(truth, found[ids])
    return recalls, lost


def main():
    arguments = parser(__doc__)
    arguments.add_argument("kinds", nargs="*", default=[kind.__name__ for kind in KINDS])
    arguments.add_argument("--seed", type=int, default=100)
    arguments.add_argument("--repeats", type=int, default=3, help="collections of each kind")
    arguments.add_argument("--size", type=int, default=20_000)
    arguments.add_argument("--method", default="mds")
    arguments.add_argument("--windows", nargs="*", type=float, default=[0.1, 1.0])
    arguments.add_argument("--approximate", action="store_true", help="even where exact is faster")
    options = arguments.parse_args()
    if options.approximate:
        Work.favours_walk = lambda *_: True
    header("data", "window", "worst group", "groups under 0.98", "series that miss themselves")
    for kind in (kind for kind in KINDS if kind.__name__ in options.kinds):
        for window in options.windows:
            parameters = {"window": window if window < 1 else None, "method": options.method}
            seeds = range(options.seed, options.seed + options.repeats)
            results = [measure(kind, seed, options.size, **parameters) for seed in seeds]
            groups = [(recall, name) for found, _ in results for name, recall in found.items()]
            row(
                kind.__name__,
                parameters["window"],
                "{:.3f} ({})".format(*min(groups)),
                f"{sum(recall < 0.98 for recall, _ in groups)} of {len(groups)}",
                sum(lost for _, lost in results),
            )


if __name__ == "__main__":
    main()
