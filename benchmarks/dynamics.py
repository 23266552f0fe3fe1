"""Accuracy and speed of BinaryLinearDynamics. Name the parts to run; the default is all."""

import pickle
import subprocess
import sys
import tracemalloc
import warnings
from pathlib import Path

from common import header, parser, row, seconds  # isort: split

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, f1_score

from skdtwnys import BinaryLinearDynamics
from skdtwnys.datasets import make_binary_dynamics
from skdtwnys.preprocessing import bin_events

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import sensor_logs
from sensor_logs import edge_mask

SIMULATED = [*(f"Cascades{k}" for k in range(1, 5)), "SpikesCommonInput", "SpikesSigned", "NetSim"]
REAL = ["TelecomAlarms", "MicrowaveAlarms", "RetinaWavesMouse", "RetinaKirkby"]
PREDICTED = ["KasterenA", "TelecomAlarms", "RetinaWavesMouse", "LosLoop", "KasterenC"]


def fit(Q, runs=None):
    return BinaryLinearDynamics().fit(Q, sequence_ids=runs)


def pairs(matrix):
    return matrix[~np.eye(len(matrix), dtype=bool)]


def least_squares_var(Q):
    """By the normal equations, which is the fastest way."""
    centred = Q - Q.mean(axis=0)
    return np.linalg.solve(centred[:-1].T @ centred[:-1], centred[:-1].T @ centred[1:]).T


def hawkes(Q, python):
    command = [python, Path(__file__).with_name("hawkes_peer.py")]
    done = subprocess.run(command, input=pickle.dumps(Q.tolist()), capture_output=True, check=True)
    return np.array(pickle.loads(done.stdout))


def load(options, name):
    """Return a set's table, its runs, and its true edges if it has any."""
    if options.data is None:
        sys.exit("This part needs --data.")
    data = dict(np.load(options.data / f"{name}.npz"))
    if "Q" not in data:
        firsts = (data["times"] / data["bin_seconds"] + 1e-6).astype(int)
        lasts = (data["ends"] / data["bin_seconds"]).astype(int) if "Kast" in name else firsts
        data["Q"] = np.zeros((lasts.max() + 1, len(data["names"])), np.uint8)
        for first, last, sensor in zip(firsts, lasts, data["sensors"], strict=True):
            data["Q"][first : last + 1, sensor] = 1
    truth = data["dag"].T if "dag" in data else data.get("truth")
    if (places := data.get("xy_um", data.get("positions"))) is not None:
        truth = np.linalg.norm(places[:, None] - places, axis=2) <= 150
    runs = np.arange(len(data["Q"])) // 200 if name == "NetSim" else None
    return data["Q"], runs, truth


def ranking(truth, matrix):
    return average_precision_score(pairs(truth) != 0, np.abs(pairs(matrix)))


def precision_and_f1(truth, model):
    truth, found = pairs(truth) != 0, pairs(edge_mask(model)[: len(truth), : len(truth)])
    return (truth & found).sum() / max(found.sum(), 1), f1_score(truth, found)


def edge_scores(options, Q, runs, truth):
    model = fit(Q, runs)
    rivals = least_squares_var(Q), hawkes(Q, options.peers)
    rankings = [ranking(truth, matrix) for matrix in (model.evidence_, *rivals)]
    return [*rankings, *precision_and_f1(truth, model)]


def decimals(values, places=2):
    return [f"{value:.{places}f}" for value in values]


def graphs(options):
    for names in (SIMULATED, REAL):
        header("log", "AP", "VAR's AP", "tick's AP", "precision", "F1")
        results = [edge_scores(options, *load(options, name)) for name in names]
        for name, result in zip(names, results, strict=True):
            row(name, *decimals(result))
        row("mean", *decimals(np.mean(results, axis=0), 3))


def generated(options):
    kinds = {
        "cascades, delay 0.2": lambda seed: sensor_logs.cascades(seed, delay=0.2),
        "cascades, delay 1": sensor_logs.cascades,
        "cascades, delay 5": lambda seed: sensor_logs.cascades(seed, delay=5),
        "spiking cells": sensor_logs.spiking,
    }
    header("log", "AP", "VAR's AP", "tick's AP", "precision", "F1", "worst precision")
    for name, make in kinds.items():
        logs = map(make, range(100, 105))
        results = np.array([edge_scores(options, Q, None, truth) for Q, truth in logs])
        row(name, *decimals([*results.mean(axis=0), results[:, 3].min()]))


def false_edges(draws):
    return {kind: np.mean([pairs(edge_mask(fit(d[kind]))) for d in draws]) for kind in draws[0]}


def null(options):
    shapes = [(5000, 8, 20), (60_000, 8, 5), (5000, 100, 2), (60_000, 100, 1)]
    columns = [
        false_edges([sensor_logs.shared_causes(100 + seed, steps, n) for seed in range(seeds)])
        for steps, n, seeds in shapes
    ]
    header("shared cause", *(f"{steps:,} × {n}" for steps, n, _ in shapes))
    for kind in columns[0]:
        row(kind, *(f"{column[kind]:.2%}" for column in columns))
    header("independent sensors", "false edges")
    for kind, share in false_edges(
        [sensor_logs.independent_sensors(s) for s in (100, 101)]
    ).items():
        row(kind, f"{share:.2%}")
    rng = np.random.default_rng(0)
    header("shuffled data", "runs with any edge")
    for name in PREDICTED:
        Q = load(options, name)[0][:50_000]
        row(name, f"{sum(edge_mask(fit(rng.permutation(Q))).any() for _ in range(20))} of 20")


def faults(options):
    costs = []
    for seed in range(100, 104):
        Q, A = make_binary_dynamics(20_000, 20, random_state=seed)
        sound, logs = precision_and_f1(A, fit(Q))[1], sensor_logs.with_faults(Q)
        costs.append({kind: sound - precision_and_f1(A, fit(X))[1] for kind, X in logs.items()})
    header("fault", "mean fall in F1", "largest fall")
    for kind, losses in pd.DataFrame(costs).items():
        row(kind, *decimals([losses.mean(), losses.max()]))
    header("delay", "edges (source, target, effect, delay)")
    for delay in range(1, 11):
        edges = pd.DataFrame(fit(sensor_logs.delayed_pair(100 + delay, delay, 50_000)).edges())
        row(delay, edges.iloc[:, :4].round(2).to_numpy().tolist())


def stability(options):
    logs = {name: [load(options, name)[0]] for name in ("KasterenA", "KasterenC", "Cascades4")}
    for n in (12, 20):
        draws = [make_binary_dynamics(20_000, n, random_state=seed) for seed in range(100, 104)]
        logs[f"hidden networks of {n}"] = [Q for Q, _ in draws]
    header("log", "1% of rows dropped: mean", "worst", "a random sensor added: mean", "worst")
    for name, tables in logs.items():
        rng, kept = np.random.default_rng(0), []
        for Q in tables:
            found, (steps, n) = edge_mask(fit(Q)), Q.shape
            for _ in range(4 // len(tables)):
                changed = Q[rng.random(steps) > 0.01], np.c_[Q, rng.random(steps) < 0.02]
                kept.append([edge_mask(fit(X))[:n, :n][found].mean() for X in changed])
        row(name, *(f"{f(shares):.0%}" for shares in np.transpose(kept) for f in (np.mean, min)))


def relative_error(A, estimate):
    return np.linalg.norm(estimate - A) / np.linalg.norm(A)


def networks(options):
    header(
        "sensors", "steps", "shared noise", "seeds", "error of A", "worst error", "precision", "F1"
    )
    cases = [(10, 20_000, 0, 20), (50, 20_000, 0, 30), (50, 50_000, 0.3, 30), (200, 100_000, 0, 2)]
    for n, steps, shared, seeds in cases:
        results = []
        for seed in range(seeds):
            Q, A = make_binary_dynamics(steps, n, shared_noise=shared, random_state=seed)
            model = fit(Q)
            results.append([relative_error(A, model.A_), *precision_and_f1(A, model)])
        error, precision, f1 = np.median(results, axis=0)
        row(n, steps, shared, seeds, *decimals([error, np.max(results, 0)[0], precision, f1], 3))


def slow(options):
    counts = "edges listed", "false edges", "most false edges"
    header("slowest mode", "sensors", "seeds", *counts, "precision")
    cases = [(0.99, 10, 16), (0.99, 20, 12), (0.99, 50, 4), (0.99, 120, 4), (0.997, 20, 8)]
    for radius, n, seeds in cases:
        logs = (sensor_logs.slow_network(600 + seed, 20_000, n, radius) for seed in range(seeds))
        are_false = [A[edge_mask(fit(Q))] == 0 for Q, A in logs]
        listed, false = (np.array(list(map(count, are_false))) for count in (len, sum))
        means = decimals([listed.mean(), false.mean()], 1)
        row(radius, n, seeds, *means, false.max(), f"{1 - false.sum() / listed.sum():.2f}")


def markov_chain(Q, split):
    """Each sensor from its own previous value, with half an event added either way."""
    before, after = Q[: split - 1], Q[1:split]
    off, on = (((after * (before == v)).sum(0) + 0.5) / ((before == v).sum(0) + 1) for v in (0, 1))
    return np.where(np.roll(Q, 1, axis=0), on, off)


def log_losses(Q, split):
    model = fit(Q[:split])
    predictions = model.one_step_proba(Q), markov_chain(Q, split)
    return model, [-np.log(np.where(Q, P, 1 - P))[split:].mean() for P in predictions]


def predictions(options):
    header(
        "log",
        "our log-loss",
        "Markov chain's log-loss",
        "firing, simulated / real",
        "switching, simulated / real",
    )
    for name in PREDICTED:
        Q = load(options, name)[0][:120_000]
        split = int(0.8 * len(Q))
        Q = Q[:, Q[:split].std(axis=0) > 0]
        model, losses = log_losses(Q, split)
        samples = np.array([model.sample(split, seed) for seed in range(5)])
        rates = samples.mean(axis=(0, 1)) / Q[:split].mean(axis=0)
        switching = (np.diff(samples, axis=1) != 0).mean(axis=(0, 1))
        switching /= (np.diff(Q[:split], axis=0) != 0).mean(axis=0)
        row(name, *decimals(losses, 5), *decimals([np.median(rates), np.median(switching)]))
    home = load(options, "KasterenC")[0]
    header("days of KasterenC fitted", "log-loss on the rest", "Markov chain")
    for days in range(1, 18):
        row(days, *decimals(log_losses(home, 1440 * days)[1], 4))


def thousand(options):
    header("log", "F1", "time of `fit`", "time of VAR", "`fit` / VAR", "peak memory")
    for name, (Q, truth) in {
        "hidden network": make_binary_dynamics(100_000, 1000, random_state=0),
        "cascades": sensor_logs.cascades(0, 100_000, 1000),
    }.items():
        model = BinaryLinearDynamics()
        tracemalloc.start()
        ours, peak = seconds(model.fit, Q), tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        var = seconds(least_squares_var, Q)
        cells = [f"{ours:.0f} s", f"{var:.1f} s", f"{ours / var:.0f}x", f"{peak / 1e9:.1f} GB"]
        row(name, f"{precision_and_f1(truth, model)[1]:.3f}", *cells)


def timings(steps, n, kind="network"):
    Q = make_binary_dynamics(steps, n, random_state=1)[0]
    if kind == "cascades":
        Q = sensor_logs.cascades(0, steps, n)[0]
    model = BinaryLinearDynamics()
    rows, sensors = np.nonzero(Q)
    log = pd.DataFrame({"timestamp": pd.to_datetime(rows, unit="s"), "sensor": sensors})
    gappy = np.where(np.random.default_rng(0).random(Q.shape) < 0.1, np.nan, Q)
    calls = {
        "VAR, for comparison": lambda: least_squares_var(Q),
        "fit": lambda: model.fit(Q),
        "edges": model.edges,
        "transform": lambda: model.transform(Q),
        "transform, smoothing": lambda: model.set_params(inference="smooth").transform(Q),
        "score": lambda: model.score(Q),
        "surprise": lambda: model.surprise(Q, 60),
        "causes": lambda: model.causes(Q),
        "impute, 10% missing": lambda: model.impute(gappy),
        "forecast 10 steps": lambda: model.forecast(Q, 10),
        "sample": lambda: model.sample(steps),
        "bin_events": lambda: bin_events(log, "1s"),
    }
    return {name: seconds(call, budget=0.3) for name, call in calls.items()}


def speed(options):
    shapes = [(200, 3), (20_000, 10), (20_000, 50), (20_000, 200)]
    shapes += [(20_000, 50, "cascades"), (200_000, 50, "cascades")]
    timings(*shapes[0]), timings(10_000, 20), timings(*shapes[-2])  # compile
    columns = [timings(*shape) for shape in shapes]
    header("ms", *(" ".join([f"{steps:,} × {n}", *kind]) for steps, n, *kind in shapes))
    for name in columns[0]:
        row(name, *(f"{1000 * column[name]:,.1f}" for column in columns))
    header("sensors", "seconds to fit 20,000 steps", "F1")
    for n in (12, 13, 16, 17, 32, 33):
        logs = [make_binary_dynamics(20_000, n, random_state=seed) for seed in range(100, 103)]
        model = BinaryLinearDynamics()
        results = [(seconds(model.fit, Q), precision_and_f1(A, model)[1]) for Q, A in logs]
        row(n, *decimals(np.median(results, axis=0)))


if __name__ == "__main__":
    parts = (graphs, generated, null, faults, stability, networks, slow, predictions)
    parts += (thousand, speed)
    by_name = {part.__name__: part for part in parts}
    arguments = parser(__doc__)
    arguments.add_argument("parts", nargs="*", default=list(by_name), help=", ".join(by_name))
    options = arguments.parse_args()
    warnings.filterwarnings("ignore", "Sensors")
    fit(make_binary_dynamics(10_000, 20, random_state=0)[0])  # compile
    for name in options.parts:
        by_name[name](options)
