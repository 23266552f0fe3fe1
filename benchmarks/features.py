"""The embedding as features for an SVC, against 1-NN DTW, on each set's own train/test split."""

from time import perf_counter

from common import header, load, np, parser, row
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from skdtwnys import DTWNeighborsClassifier, NystromDTWEmbedding

# Every labelled set that has a split, by the number of training series.
SETS = ["CBF", "BasicMotions", "GunPoint", "ItalyPowerDemand", "ECG200", "Trace", "JapaneseVowels"]
SETS += ["SyntheticControl", "ECG5000", "PLAID", "TwoPatterns", "Appliances720"]
SETS += ["SpokenArabicDigits", "ElectricDevices", "Crop"]


def features(seed):
    return make_pipeline(NystromDTWEmbedding(random_state=seed), SVC())


def nearest(seed):
    return DTWNeighborsClassifier(1, random_state=seed)


def accuracy_and_seconds(model, series, labels, test):
    start = perf_counter()
    accuracy = model.fit(series[~test], labels[~test]).score(series[test], labels[test])
    return accuracy, perf_counter() - start


def compare(name, series, data, n_seeds):
    labels, test = data["labels"], data["is_test"]
    baseline, baseline_time = accuracy_and_seconds(nearest(0), series, labels, test)
    if baseline_time < 10:  # loading or compiling kernels may have been much of that
        baseline, baseline_time = accuracy_and_seconds(nearest(0), series, labels, test)
    runs = [accuracy_and_seconds(features(seed), series, labels, test) for seed in range(n_seeds)]
    accuracies, times = np.transpose(runs)
    scores = (f"{each:.3f}" for each in (baseline, np.median(accuracies), accuracies.min()))
    row(name, f"{(~test).sum():,}", *scores, f"{baseline_time:.2f} s", f"{np.median(times):.2f} s")


def main():
    arguments = parser(__doc__)
    arguments.add_argument("names", nargs="*", default=SETS)
    arguments.add_argument("--seeds", type=int, default=3)
    options = arguments.parse_args()
    header("data", "training series", "1-NN", "SVC, median", "SVC, worst", "1-NN time", "SVC time")
    for name in options.names:
        compare(name, *load(options.data, name), options.seeds)


if __name__ == "__main__":
    main()
