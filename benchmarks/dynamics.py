"""Accuracy and speed of BinaryLinearDynamics. Name the parts to run; the default is all."""

import sys
import tracemalloc
import warnings
from itertools import product
from pathlib import Path

from common import header, parser, row, seconds  # isort: split

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, precision_score, recall_score, roc_auc_score

from skdtwnys import BinaryLinearDynamics
from skdtwnys.datasets import make_binary_dynamics
from skdtwnys.metrics import eigenvalue_error
from skdtwnys.preprocessing import bin_events

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import sensor_logs

REAL = ["KasterenA", "TelecomAlarms", "RetinaWavesMouse", "LosLoop"]


def off_diagonal(A):
    return A[~np.eye(len(A), dtype=bool)]


def accuracy(A, estimate):
    error = np.linalg.norm(estimate - A) / np.linalg.norm(A)
    return error, f1_score(off_diagonal(A) != 0, off_diagonal(estimate) != 0)


def least_squares_var(Q):
    """By the normal equations, which is the fastest way."""
    centred = Q - Q.mean(axis=0)
    return np.linalg.solve(centred[:-1].T @ centred[:-1], centred[:-1].T @ centred[1:]).T


def real_sets(options):
    names = REAL if options.data else []
    return {name: np.load(Path(options.data) / f"{name}.npz") for name in names}


def sparse(options):
    header(
        "sensors", "steps", "shared noise", "seeds", "error of A", "worst", "edge F1", "VAR error"
    )
    cases = [(10, 20_000, 0, 20), (50, 20_000, 0, 30), (50, 50_000, 0.3, 10), (200, 100_000, 0, 5)]
    for n, steps, shared, seeds in cases:
        results = []
        for seed in range(seeds):
            Q, A = make_binary_dynamics(steps, n, shared_noise=shared, random_state=seed)
            ours = accuracy(A, BinaryLinearDynamics().fit(Q).A_)
            results.append([*ours, accuracy(A, least_squares_var(Q))[0]])
        error, f1, var = np.median(results, axis=0)
        worst = np.max(results, axis=0)[0]
        row(n, steps, shared, seeds, f"{error:.3f}", f"{worst:.3f}", f"{f1:.3f}", f"{var:.2f}")


def thousand(options):
    Q, A = make_binary_dynamics(100_000, 1000, random_state=0)
    model = BinaryLinearDynamics()
    tracemalloc.start()
    ours = seconds(model.fit, Q)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    var = seconds(least_squares_var, Q)
    error, f1 = accuracy(A, model.A_)
    header("error of A", "edge F1", "fit", "VAR", "ratio", "peak memory")
    cells = [f"{ours:.0f} s", f"{var:.1f} s", f"{ours / var:.0f}x", f"{peak / 1e9:.1f} GB"]
    row(f"{error:.3f}", f"{f1:.3f}", *cells)


def ranking(truth, A):
    return roc_auc_score(off_diagonal(truth) != 0, np.abs(off_diagonal(A)))


def edge_scores(Q, truth, alpha=1):
    A = BinaryLinearDynamics(alpha).fit(Q).A_
    found = off_diagonal(truth) != 0, off_diagonal(A) != 0
    shares = precision_score(*found, zero_division=0), recall_score(*found)
    return ranking(truth, A), ranking(truth, least_squares_var(Q)), *shares


def cascades(options):
    header("sensors", "mean delay", "drift", "AUC", "VAR's AUC", "precision", "recall")
    for n, delay, drift in [*product([20], [0.2, 1, 5], [0, 1.5]), (100, 1, 1.5)]:
        logs = (sensor_logs.cascades(seed, 50_000, n, delay, drift) for seed in range(100, 107))
        medians = np.median([edge_scores(*log) for log in logs], axis=0)
        row(n, delay, drift, *(f"{value:.2f}" for value in medians))


def null(options):
    rng = np.random.default_rng(0)
    sets = {name: data["Q"] for name, data in real_sets(options).items()}
    sets["generated"] = make_binary_dynamics(20_000, 50, shared_noise=0.3, random_state=0)[0]
    header("shuffled data", "runs with any edge")
    for name, Q in sets.items():
        found = sum(BinaryLinearDynamics().fit(rng.permutation(Q)).A_.any() for _ in range(40))
        row(name, f"{found} of 40")
    header("independent sensors", "false edges", "worst run")
    draws = [sensor_logs.independent_sensors(seed) for seed in range(100, 108)]
    for name in draws[0]:
        shares = [off_diagonal(BinaryLinearDynamics().fit(draw[name]).A_) != 0 for draw in draws]
        row(name, f"{np.mean(shares):.2%}", f"{np.mean(shares, axis=1).max():.2%}")


def logistic_baseline(Q, split):
    """Each sensor from the previous row and an exponential average of past rows."""
    past = np.roll(np.hstack([Q, lfilter([0.1], [1, -0.9], Q, axis=0)]), 1, axis=0)
    fits = [LogisticRegression(max_iter=300).fit(past[:split], q[:split]) for q in Q.T]
    return np.transpose([fit.predict_proba(past)[:, 1] for fit in fits])


def real(options):
    sets = real_sets(options)
    header("data", "sensors", "log-loss", "logistic regression", "constant rate", "edges")
    for name, data in sets.items():
        Q = data["Q"][:120_000]
        split = int(0.8 * len(Q))
        Q = Q[:, Q[:split].std(axis=0) > 0]
        model = BinaryLinearDynamics().fit(Q[:split])
        predictions = [model.one_step_proba(Q), logistic_baseline(Q, split), Q[:split].mean(axis=0)]
        losses = [f"{-np.log(np.where(Q, P, 1 - P))[split:].mean():.5f}" for P in predictions]
        row(name, Q.shape[1], *losses, f"{np.mean(off_diagonal(model.A_) != 0):.0%}")


def graphs(options):
    if not (sets := real_sets(options)):
        return
    alarms, roads, retina = (sets[n] for n in ("TelecomAlarms", "LosLoop", "RetinaWavesMouse"))
    distances = np.linalg.norm(retina["xy_um"][:, None] - retina["xy_um"], axis=2)
    header("data", "true edges", "alpha", "AUC", "VAR's AUC", "precision", "recall")
    for name, kind, Q, truth, alpha in [
        *(
            ("TelecomAlarms", "known causes", alarms["Q"], alarms["dag"].T, a)
            for a in (1, 0.5, 1.5)
        ),
        ("LosLoop", "adjacent on the road", roads["Q"], roads["adjacency"], 1),
        ("RetinaWavesMouse", "within 150 µm", retina["Q"], distances < 150, 1),
    ]:
        varies = Q.std(axis=0) > 0
        scores = edge_scores(Q[:, varies], truth[np.ix_(varies, varies)], alpha)
        row(name, kind, alpha, *(f"{value:.2f}" for value in scores))


def timings(steps, n, kind="network"):
    Q, A = make_binary_dynamics(steps, n, random_state=0)
    if kind == "cascades":
        Q = sensor_logs.cascades(0, steps, n)[0]
    model, smoother = BinaryLinearDynamics(), BinaryLinearDynamics(inference="smooth").fit(Q)
    rows, sensors = np.nonzero(Q)
    log = pd.DataFrame({"timestamp": pd.to_datetime(rows, unit="s"), "sensor": sensors})
    calls = {
        "VAR, for comparison": lambda: least_squares_var(Q),
        "fit": lambda: model.fit(Q),
        "transform": lambda: model.transform(Q),
        "transform, smoothing": lambda: smoother.transform(Q),
        "one_step_proba": lambda: model.one_step_proba(Q),
        "score": lambda: model.score(Q),
        "forecast 10 steps": lambda: model.forecast(Q, 10),
        "sample": lambda: model.sample(steps),
        "bin_events": lambda: bin_events(log, "1s"),
        "make_binary_dynamics": lambda: make_binary_dynamics(steps, n),
        "eigenvalue_error": lambda: eigenvalue_error(A, model.A_),
    }
    return {name: seconds(call, budget=0.3) for name, call in calls.items()}


def speed(options):
    shapes = [(200, 3), (20_000, 10), (20_000, 50), (200_000, 50), (20_000, 200)]
    shapes += [(20_000, 50, "cascades"), (200_000, 50, "cascades")]
    timings(*shapes[0]), timings(3000, 50), timings(*shapes[-2])  # compile
    columns = [timings(*shape) for shape in shapes]
    header("ms", *(" ".join([f"{steps:,} × {n}", *kind]) for steps, n, *kind in shapes))
    for name in columns[0]:
        row(name, *(f"{1000 * column[name]:,.1f}" for column in columns))


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (sparse, thousand, cascades, null, real, graphs, speed)
    }
    arguments = parser(__doc__)
    arguments.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    options = arguments.parse_args()
    warnings.filterwarnings("ignore", "Sensors")
    BinaryLinearDynamics().fit(make_binary_dynamics(5000, 40, random_state=0)[0])  # compile
    for name in options.parts:
        parts[name](options)
