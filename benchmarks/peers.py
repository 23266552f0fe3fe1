"""Times the other libraries for common.Peers: a pickled task in, a line of JSON out.

Each peer is warmed up first. A job that is too slow is timed on its first queries, and scaled.
"""

import json
import math
import pickle
import random
import sys
import warnings
from contextlib import redirect_stdout
from time import perf_counter

import numpy as np
from aeon import distances as aeon_distances
from aeon.classification.distance_based import KNeighborsTimeSeriesClassifier
from aeon.clustering import KASBA
from aeon.clustering.averaging import elastic_barycenter_average
from aeon.distances import dtw_distance, dtw_pairwise_distance
from aeon.transformations.collection import Normalizer
from dtaidistance import dtw, dtw_cc, dtw_ndim
from dtaidistance.clustering.kmeans import KMeans
from dtaidistance.dtw_barycenter import dba_loop
from dtaidistance.subsequence.dtw import subsequence_alignment, subsequence_search
from tslearn import metrics
from tslearn.barycenters import dtw_barycenter_averaging
from tslearn.clustering import TimeSeriesKMeans
from tslearn.preprocessing import TimeSeriesScalerMeanVariance
from wildboar.distance import KNeighborsClassifier, argmin_distance, pairwise_distance


class Job:
    """One collection and window, in each library's own conventions."""

    def __init__(self, X, window):
        self.X, self.window = X, window
        self.share = 1.0 if window is None else window
        longer = np.quantile([len(series) for series in X], 0.7)  # a typical pair's longer series
        self.radius = None if window is None else math.ceil(window * longer)
        self.width = None if window is None else self.radius + 1
        self.is_plain = X.ndim == 2  # wildboar warps channels separately, so it takes only these
        self.for_aeon = channels_first(X)

    def matrices(self):
        """Functions from queries to their distances to the collection."""
        X, library = self.X, dtw if self.X[0].ndim == 1 else dtw_ndim

        def dtaidistance(Q):
            block = (0, len(Q)), (len(Q), len(Q) + len(X))
            series = np.concatenate([Q, X]) if X.ndim > 1 else [*Q, *X]
            return library.distance_matrix_fast(
                series, window=self.width, block=block, compact=True, parallel=False
            )

        def tslearn(Q):
            if X.ndim > 1:
                return metrics.cdist_dtw(Q, X, sakoe_chiba_radius=self.radius)
            return [metrics.dtw(q, x, sakoe_chiba_radius=self.radius) for q in Q for x in X]

        def aeon(Q):
            return dtw_pairwise_distance(channels_first(Q), self.for_aeon, window=self.window)

        def wildboar(Q):
            return pairwise_distance(Q, X, metric="dtw", metric_params={"r": self.share})

        return named(aeon, dtaidistance, tslearn, self.is_plain and wildboar)

    def searches(self, k):
        def dtaidistance_search(Q):
            options = {"use_c": True, "window": self.width}
            return [
                subsequence_search(q, self.X, dists_options=options).kbest_matches(k) for q in Q
            ]

        def wildboar(Q):
            return argmin_distance(Q, self.X, k=k, metric="dtw", metric_params={"r": self.share})

        return self.matrices() | (named(wildboar, dtaidistance_search) if self.is_plain else {})

    def classifiers(self, y):
        def aeon(Q):
            model = KNeighborsTimeSeriesClassifier(distance_params={"window": self.window})
            return model.fit(self.for_aeon, y).predict(channels_first(Q))

        def wildboar(Q):
            model = KNeighborsClassifier(1, metric="dtw", metric_params={"r": self.share})
            return model.fit(self.X, y).predict(Q)

        # The other two have no classifier that is faster than their distance matrix.
        return self.matrices() | named(aeon, self.is_plain and wildboar)


def named(*functions):
    return {function.__name__: function for function in functions if function}


def channels_first(X):
    flipped = [np.ascontiguousarray(series.reshape(len(series), -1).T) for series in X]
    return np.array(flipped) if X.ndim > 1 else flipped


def estimate(function, Q, budget):
    size = 1
    while True:
        start = perf_counter()
        function(Q[:size])
        elapsed = perf_counter() - start
        if size >= len(Q) or elapsed > budget / 2:
            return elapsed * len(Q) / min(size, len(Q))
        size = max(2 * size, int(size * min(10, budget / elapsed)))


def race(make, X, Q, window, budget):
    """Seconds for all of Q by each peer. The fastest gets the longest measurement."""
    few = np.random.default_rng(0).permutation(len(X))[:12]
    for function in make(Job(X[few], window), few).values():
        function(Q[:2])
    functions = make(Job(X, window), slice(None))
    times = {name: estimate(function, Q, budget / 10) for name, function in functions.items()}
    fastest = min(times, key=times.get)
    turns = 5 if times[fastest] < budget / 10 else 1  # as many as we get ourselves
    again = min(estimate(functions[fastest], Q, budget) for _ in range(turns))
    return times | {fastest: min(again, times[fastest]) if again < budget else again}


def matrix(X, Q, window=None, budget=1):
    return race(lambda job, _: job.matrices(), X, Q, window, budget)


def search(X, Q, k, window=None, budget=4):
    return race(lambda job, _: job.searches(min(k, len(job.X))), X, Q, window, budget)


def classify(X, y, Q, window=None, budget=2):
    return race(lambda job, part: job.classifiers(y[part]), X, Q, window, budget)


def elastic_jobs(X, metric, k):
    """Each peer's exact answer with our default parameters: a matrix, or the k nearest."""
    renamed = {
        "adtw": {"p": 1.0},
        "msm": {"c": 1.0},
        "twe": {"stiffness": 0.001, "penalty": 1.0},
        "lcss": {"epsilon": 1.0},
    }
    how = {"metric": metric, "metric_params": renamed.get(metric)}

    def aeon(Q):
        return aeon_distances.pairwise_distance(Q[:, None], X[:, None], method=metric)

    def wildboar(Q):
        return (
            argmin_distance(Q, X, k=min(k, len(X)), **how) if k else pairwise_distance(Q, X, **how)
        )

    def tslearn(Q):
        if metric == "frechet":
            return metrics.cdist_frechet(Q, X)
        return [metrics.lcss(q, x) for q in Q for x in X]

    def dtaidistance(Q):
        block, penalty = ((0, len(Q)), (len(Q), len(Q) + len(X))), float(metric == "adtw")
        return dtw.distance_matrix_fast(
            np.concatenate([Q, X]), penalty=penalty, block=block, compact=True, parallel=False
        )

    if metric == "frechet":
        return named(tslearn)
    return named(
        aeon, wildboar, metric == "lcss" and tslearn, metric in ("dtw", "adtw") and dtaidistance
    )


def elastic(X, Q, metric, k=None, budget=1):
    return race(lambda job, _: elastic_jobs(job.X, metric, k), X, Q, None, budget)


def paths(a, X, radius=None, budget=1):
    width = None if radius is None else radius + 1
    share = None if radius is None else radius / len(a)

    def dtaidistance(X):
        return [dtw.warping_path_fast(a, x, window=width) for x in X]

    def aeon(X):
        return [aeon_distances.dtw_alignment_path(a, x, window=share) for x in X]

    def tslearn(X):
        return [metrics.dtw_path(a, x, sakoe_chiba_radius=radius) for x in X]

    is_small = len(a) <= 2000  # the other two hold the whole matrix
    functions = named(dtaidistance, is_small and aeon, is_small and tslearn)
    times = {}
    for name, function in functions.items():
        function(X[:1])
        times[name] = min(estimate(function, X, budget / 3) for _ in range(3))
    return times


def timed(function, warm_up, *arguments):
    """The seconds, and the result as lists."""
    function(*warm_up)
    start = perf_counter()
    result = function(*arguments)
    return perf_counter() - start, np.squeeze(result).tolist()


def kmeans(X, k, seed, peers):
    """Seconds and centres, with each peer's defaults. KASBA's distance is MSM."""

    def tslearn(X, k):
        return TimeSeriesKMeans(k, metric="dtw", random_state=seed).fit(X).cluster_centers_

    def dtaidistance(X, k):
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        model = KMeans(k, dists_options={"use_c": True}, show_progress=False)
        model.fit(X, use_parallel=False)
        return model.means

    def kasba(X, k):
        return KASBA(k, random_state=seed).fit(X[:, None]).cluster_centers_

    functions = named(tslearn, dtaidistance, kasba)
    few = np.random.default_rng(0).normal(size=(12, 9))
    return {name: timed(functions[name], (few, 2), X, k) for name in peers}


def barycenter(X, iterations=None):
    """Seconds and result from the mean: with each peer's defaults, or for so many iterations."""

    def tslearn(X):
        stopping = {"max_iter": iterations, "tol": 0} if iterations else {}
        return dtw_barycenter_averaging(X, **stopping)

    def dtaidistance(X):
        stopping = {"max_it": iterations, "thr": None} if iterations else {}
        return dba_loop(X, X.mean(axis=0), use_c=True, **stopping)

    def aeon(X):
        stopping = {"max_iters": iterations, "tol": 0} if iterations else {}
        return elastic_barycenter_average(X[:, None], **stopping)

    functions = named(tslearn, dtaidistance, aeon)
    return {name: timed(each, [X[:9, :9].copy()], X) for name, each in functions.items()}


def subsequence(query, recording, most_cells=4e7):
    """Seconds to find the best span. Both peers hold every cell, so they get part of a long one."""

    def dtaidistance(query, recording):
        return subsequence_alignment(query, recording, use_c=True).best_match().segment

    def tslearn(query, recording):
        return metrics.dtw_subsequence_path(query, recording)[1]

    part = recording[: int(most_cells / len(query))]
    return {
        name: timed(each, (query[:9], part[:99]), query, part)[0] * len(recording) / len(part)
        for name, each in named(dtaidistance, tslearn).items()
    }


def euclidean_matches(query, recording, count):
    import stumpy  # only this task needs it

    found = stumpy.match(query, recording, max_distance=np.inf, max_matches=count)
    return found[:, 1].astype(int).tolist()


def pair(a, b, repeats):
    times = {}
    for name, call in ONE_CALL["dtw"].items():
        call(a[:9], b[:9])
        start = perf_counter()
        for _ in range(repeats):
            call(a, b)
        times[name] = (perf_counter() - start) / repeats
    return times


def by_id(table):
    return [rows.to_numpy() for _, rows in table.sort_values("time").groupby("id")["value"]]


ONE_CALL = {
    "dtw": {"aeon": dtw_distance, "dtaidistance": dtw_cc.distance, "tslearn": metrics.dtw},
    "band": {"dtaidistance": lambda a, b, radius: dtw_cc.distance(a, b, window=radius + 1)},
    "msm": {"aeon": aeon_distances.msm_distance},
    "path": {"aeon": aeon_distances.dtw_alignment_path, "dtaidistance": dtw.warping_path_fast},
    "warp": {"dtaidistance": lambda a, b: dtw.warp(a, b, dtw.warping_path_fast(a, b))},
    "kmeans": {"aeon": lambda X, k: KASBA(k, random_state=0).fit(X[:, None])},
    "barycenter": {"dtaidistance": lambda X: dba_loop(X, X.mean(axis=0), use_c=True)},
    "span": {
        "dtaidistance": lambda q, x: subsequence_alignment(q, x, use_c=True).best_match().segment
    },
    "scaler": {
        "aeon": lambda X: Normalizer().fit_transform(X[:, None]),
        "tslearn": lambda X: TimeSeriesScalerMeanVariance().fit_transform(X),
    },
    "groupby": {"pandas": by_id},
}


def once(job, *arguments, budget=1):
    """Seconds for one call by each peer: the best of up to five, after one that may compile."""
    times = {}
    for name, function in ONE_CALL[job].items():
        own = []
        while len(own) < 6 and sum(own[1:]) < budget:
            start = perf_counter()
            function(*arguments)
            own.append(perf_counter() - start)
        times[name] = min(own)
    return times


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    while sys.stdin.buffer.peek(1):
        task, arguments, keywords = pickle.load(sys.stdin.buffer)
        with redirect_stdout(sys.stderr):
            result = globals()[task](*arguments, **keywords)
        print(json.dumps(result), flush=True)
