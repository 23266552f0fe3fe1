"""Does a wider embedding do harm? Accuracy with 10 components, and what 30 and 100 lose."""

import warnings

from common import header, load, np, parser, row
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skdtwnys import NystromDTWEmbedding

SMALL = ["ItalyPowerDemand", "ECG200", "GunPoint", "SyntheticControl", "CBF", "Trace"]
SMALL += ["BasicMotions", "JapaneseVowels", "PLAID", "ECG5000"]
LARGE = ["Crop", "ElectricDevices", "TwoPatterns", "SpokenArabicDigits", "Auslan"]
WIDTHS = (10, 30, 100)
CLASSIFIERS = {
    "SVC": SVC(),
    "scaled logistic": make_pipeline(StandardScaler(), LogisticRegression()),
}


def official_splits(folder, rng):
    for name in SMALL:
        X, data = load(folder, name)
        test = rng.permutation(np.flatnonzero(data["is_test"]))[:1000]
        yield name, X, data["labels"], np.flatnonzero(~data["is_test"]), test


def small_samples(folder, rng):
    """Up to six classes of each large set."""
    for name in LARGE:
        X, data = load(folder, name)
        labels = data["labels"]
        ids = np.flatnonzero(np.isin(labels, rng.permutation(np.unique(labels))[:6]))
        for size in (24, 60, 150):
            train, test = np.split(rng.permutation(ids)[: size + 500], [size])
            yield f"{name}, {size}", X, labels, train, test


def measure(X, y, train, test, **parameters):
    """Accuracies by width and classifier, and the most that an axis stretches new series."""
    accuracies, stretch = [], 0
    for width in WIDTHS:
        embedding = NystromDTWEmbedding(width, **parameters)
        old, new = embedding.fit_transform(X[train]), embedding.transform(X[test])
        used = old.any(axis=0)
        stretch = max(stretch, (new.std(axis=0)[used] / old.std(axis=0)[used]).max())
        accuracies.append([c.fit(old, y[train]).score(new, y[test]) for c in CLASSIFIERS.values()])
    return accuracies, stretch


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--seeds", type=int, default=3)
    arguments.add_argument("--window", type=float)
    options = arguments.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    header("data", "method", "classifier", "accuracy", "mean loss", "worst loss", "worst spread")
    for problems in (official_splits, small_samples):
        for method in ("mds", "le"):
            names, results = [], []
            for seed in range(options.seeds):
                parameters = {"method": method, "window": options.window, "random_state": seed}
                for name, *problem in problems(options.data, np.random.default_rng(seed)):
                    names.append(name)
                    results.append(measure(*problem, **parameters))
            accuracies, stretches = map(np.array, zip(*results, strict=True))
            for at, classifier in enumerate(CLASSIFIERS):
                losses = accuracies[:, :1, at] - accuracies[:, 1:, at]
                row(
                    problems.__name__.replace("_", " "),
                    method,
                    classifier,
                    f"{accuracies[:, 0, at].mean():.3f}",
                    f"{losses.mean(axis=0).max():.3f}",
                    f"{losses.max():.2f} ({names[losses.max(axis=1).argmax()]})",
                    f"{stretches.max():.1f}",
                )


if __name__ == "__main__":
    main()
