"""Data, timing and peers for the search benchmarks. Import it first: it sets one thread."""

import argparse
import json
import os
import pickle
import subprocess
import sys
from pathlib import Path
from time import perf_counter

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[variable] = "1"

import numpy as np  # noqa: E402


def parser(description):
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--data", type=Path, help="folder of the .npz data sets")
    options.add_argument("--peers", default=sys.executable, help="a Python that has the peers")
    return options


def load(folder, name):
    """A data set's series in float64, one array if equally long, and the rest of its file."""
    if folder is None:
        sys.exit("This benchmark needs --data.")
    data = np.load(folder / f"{name}.npz")
    values, lengths = data["values"].astype(np.float64), data["lengths"]
    if np.ptp(lengths):
        return np.fromiter(np.split(values, lengths.cumsum()[:-1]), object), data
    series = values.reshape(len(lengths), lengths[0], -1)
    return (series[:, :, 0] if series.shape[2] == 1 else series), data


def hold_out(series, n_queries=100, seed=0):
    order = np.random.default_rng(seed).permutation(len(series))
    return series[np.sort(order[n_queries:])], series[order[:n_queries]]


def walks(n, length, channels=None, seed=0):
    shape = (n, length) if channels is None else (n, length, channels)
    return np.random.default_rng(seed).normal(size=shape).cumsum(axis=1)


def seconds(function, *arguments, budget=1.0, **keywords):
    """The best of up to five runs, or of as many as fit in the budget."""
    times = []
    while len(times) < 5 and sum(times) < budget:
        start = perf_counter()
        function(*arguments, **keywords)
        times.append(perf_counter() - start)
    return min(times)


class Peers:
    """aeon, wildboar, dtaidistance and tslearn, in a process of their own: see peers.py."""

    def __init__(self, python):
        command = [python, Path(__file__).with_name("peers.py")]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def times(self, task, *arguments, **keywords):
        pickle.dump((task, arguments, keywords), self._process.stdin)
        self._process.stdin.flush()
        return json.loads(self._process.stdout.readline())

    def fastest(self, task, *arguments, **keywords):
        return min(self.times(task, *arguments, **keywords).items(), key=lambda entry: entry[1])


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def geometric_mean(values):
    return np.exp(np.mean(np.log(values)))
