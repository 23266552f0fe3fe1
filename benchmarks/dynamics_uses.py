"""The dynamics at work, each use beside a plain baseline. Name the parts; the default is all."""

import multiprocessing
import resource
import warnings
from time import perf_counter

from common import header, parser, row, seconds  # isort: split

import numpy as np
import pandas as pd
from dynamics import decimals, load, ranking, sensor_logs
from sklearn.metrics import log_loss, roc_auc_score

from skdtwnys import BinaryLinearDynamics
from skdtwnys.datasets import make_binary_dynamics
from skdtwnys.preprocessing import bin_events, suggest_bin_width

DAY, HOUR = 1440, 60


def read_log(options, name):
    """Return a set's events as a DataFrame, and the rest of its file."""
    data = dict(np.load(options.data / f"{name}.npz"))
    if "times" not in data:
        return pd.read_csv(options.data / f"{name}_events.csv.gz"), data
    columns = {"timestamp": "times", "sensor": "sensors", "device": "groups", "end": "ends"}
    return pd.DataFrame({ours: data[key] for ours, key in columns.items() if key in data}), data


def log_to_edges(options, name, width):
    log, data = read_log(options, name)
    truth, start = data["dag"].T if "dag" in data else data["truth"], perf_counter()
    runs = bin_events(log, width, by="device")
    model = BinaryLinearDynamics().fit(runs)
    edges, elapsed = model.edges(), perf_counter() - start
    is_true = truth[edges["target"].astype(int), edges["source"].astype(int)] != 0
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    sizes = [name, width, len(runs), f"{runs.lengths.sum():,}"]
    scores = decimals([ranking(truth, model.evidence_), is_true.mean()])
    row(*sizes, f"{elapsed:.0f} s", f"{peak / 1e9:.1f} GB", *scores)


def devices(options):
    header("log", "bin width, s", "devices", "steps", "time", "peak memory", "AP", "precision")
    cases = [("TelecomAlarms", 1), ("MicrowaveAlarms", 10), ("Cascades1", 10)]
    for case in cases:  # each in a process of its own, whose peak is then its own
        process = multiprocessing.get_context("spawn").Process(
            target=log_to_edges, args=(options, *case)
        )
        process.start()
        process.join()


def live(options):
    header(
        "log",
        "`update`",
        "`update` and `causes`",
        "`one_step_proba`, per row",
        "`one_step_proba` on 100 rows",
    )
    for n in (10, 200):
        logs = {
            "cascades": sensor_logs.cascades(0, 10_000, n),
            "network": make_binary_dynamics(10_000, n, random_state=0),
        }
        for name, (Q, _) in logs.items():
            row(f"{name}, {n} sensors", *(f"{1e6 * each:,.0f}" for each in live_times(Q)))


def live_times(Q):
    model = BinaryLinearDynamics().fit(Q)
    monitor, rows = model.monitor(Q), Q[:2000]
    return [
        seconds(lambda: [monitor.update(each) for each in rows]) / len(rows),
        seconds(lambda: [monitor.update(each).causes for each in rows], budget=9) / len(rows),
        seconds(model.one_step_proba, Q) / len(Q),
        seconds(model.one_step_proba, Q[:100]),
    ]


def causes(options):
    header("delay, in steps", "`causes`: mean", "worst seed", "baseline: mean", "best seed")
    for first, last in ((1, 1), (2, 5), (1, 15)):
        scores = []
        for seed in range(100, 105):
            log = sensor_logs.family_tree(seed, 60_000, range(first, last + 1), n_roots=1500)[0]
            Q = sensor_logs.as_table(log, 60_000)
            scores.append(
                sensor_logs.parents_named(log, Q, BinaryLinearDynamics().fit(Q).causes(Q))
            )
        ours, latest = np.transpose(scores)
        cells = (ours.mean(), ours.min(), latest.mean(), latest.max())
        row(f"{first} to {last}", *(f"{cell:.1%}" for cell in cells))


def homes(options):
    """Yield whole days of each home, how many steps to fit, and the model of those."""
    for name in ("KasterenC", "KasterenA"):
        log = read_log(options, name)[0]
        for end, label in ((None, "onsets"), ("end", "states")):
            Q = bin_events(log, 60 if name == "KasterenC" else "1min", end=end)
            minutes = Q.index // 60 if name == "KasterenC" else Q.index.hour * 60 + Q.index.minute
            Q = Q.to_numpy(float)[np.argmax(minutes % DAY == 0) :]
            Q, split = Q[: len(Q) // DAY * DAY], len(Q) // DAY * 2 // 3 * DAY
            yield f"{name} {label}", Q, split, BinaryLinearDynamics(periods=[DAY]).fit(Q[:split])


def hourly_rates(Q, split, day=DAY):
    hours = Q[:split].reshape(-1, 24, day // 24, Q.shape[1]).sum(axis=(0, 2))
    return ((hours + 0.5) / (split / 24 + 1))[np.arange(len(Q)) % day // (day // 24)]


def injected(kind, Q, split, rng):
    """Spoil eight held-out hours. Return the table, and which hours those are."""
    hours, n = Q.reshape(-1, HOUR, Q.shape[1]).copy(), Q.shape[1]
    pool, counts = np.arange(split // HOUR, len(hours)), hours.sum(axis=(1, 2))
    switches = np.abs(np.diff(hours[: pool[0]], axis=1)).sum(axis=(1, 2))
    busiest = np.argsort(-switches * (np.arange(pool[0]) % 24 > 7))[: pool[0] // 6]
    pool = pool[np.isin(pool % 24, range(1, 5))] if kind == "night activity" else pool
    pool = pool[counts[pool] >= max(np.median(counts[pool]), 5)] if kind == "silence" else pool
    chosen = rng.choice(pool, 8, replace=False)
    for hour in (hours[each] for each in chosen):
        if kind == "night activity":
            np.maximum(hour, hours[rng.choice(busiest)], out=hour)
        elif kind == "chatter":
            hour[:, rng.integers(n)] = rng.random(HOUR) < 0.5
        elif kind == "stuck":
            hour[:, rng.choice(np.flatnonzero(hour.mean(axis=0) < 0.5))] = 1
        else:
            hour[:] = 0 if kind == "silence" else hour != (rng.random(hour.shape) < 0.02)
    return hours.reshape(Q.shape), np.isin(np.arange(len(hours)), chosen)


def anomalies(options):
    kinds = ("night activity", "chatter", "stuck", "random flips", "silence")
    header("log", *kinds, "false alarms")
    for name, Q, split, model in homes(options):
        rates, cells = hourly_rates(Q, split).reshape(-1, HOUR, Q.shape[1]), []
        for kind in kinds:
            areas = []
            for seed in range(100, 110):
                X, is_spoilt = injected(kind, Q, split, np.random.default_rng(seed))
                plain = (X.reshape(rates.shape) - rates).sum(axis=1) / np.sqrt(
                    (rates * (1 - rates)).sum(axis=1)
                )
                both = model.surprise(X, HOUR)[HOUR - 1 :: HOUR], plain
                later = slice(split // HOUR, None)
                areas.append(
                    [roc_auc_score(is_spoilt[later], np.abs(z[later]).max(axis=1)) for z in both]
                )
            cells.append(" / ".join(decimals(np.mean(areas, axis=0), 3)))
        row(name, *cells, f"{np.mean(np.abs(model.surprise(Q, HOUR)[split:]) > 3):.1%}")


def gaps(options):
    masks = {
        "single steps": (1, False),
        "20 steps": (20, False),
        "300 steps": (300, False),
        "60 steps, all sensors": (60, True),
    }
    header("log", *masks)
    cases = [(*home, DAY) for home in homes(options)]
    others = {"LosLoop": load(options, "LosLoop")[0], "Cascades1": load(options, "Cascades1")[0]}
    others["hidden network"] = make_binary_dynamics(20_000, 20, random_state=100)[0]
    for name, Q in others.items():
        day = 288 if name == "LosLoop" else None
        split = len(Q) * 2 // 3 // 288 * 288
        cases.append((name, Q, split, BinaryLinearDynamics(periods=day).fit(Q[:split]), day))
    for name, Q, split, model, day in cases:
        rates, cells = hourly_rates(Q, split, day) if day else Q[:split].mean(axis=0) + 0 * Q, []
        for length, together in masks.values():
            ours, plain, truth = [], [], []
            for seed in range(100, 105):
                draws = np.random.default_rng(seed).random(
                    (len(Q) // length + 1, 1 if together else Q.shape[1])
                )
                hidden = (draws < 0.15).repeat(length, axis=0)[: len(Q)] & (
                    np.arange(len(Q)) >= split
                )[:, None]
                hidden = np.broadcast_to(hidden, Q.shape)
                ours += [model.impute(np.where(hidden, np.nan, Q))[hidden]]
                plain, truth = [*plain, rates[hidden]], [*truth, Q[hidden]]
            ours, plain, truth = map(np.concatenate, (ours, plain, truth))
            ratio = log_loss(truth, ours) / log_loss(truth, plain)
            cells.append(f"{ratio:.2f} ({ours.mean() / truth.mean():.2f})")
        row(name, *cells)


def odour(options):
    log, data = read_log(options, "CockroachOdour")
    Q = np.c_[np.zeros((len(data["inputs"]), 4)), data["inputs"]]
    Q[(log["timestamp"] / 0.01 + 1e-6).astype(int), log["sensor"]] = 1
    model = BinaryLinearDynamics(inputs=[4], bin_seconds=0.01)
    print(pd.DataFrame(model.fit(Q, sequence_ids=np.arange(len(Q)) // 1300).edges()))


def widths(options):
    header("log", "suggested, s", "used here, s")
    for name in [*(f"Cascades{k}" for k in range(1, 5)), "SpikesCommonInput", "SpikesSigned"]:
        log, data = read_log(options, name)
        row(name, suggest_bin_width(log), f"{data['bin_seconds']:g}")


if __name__ == "__main__":
    by_name = {
        part.__name__: part for part in (devices, live, causes, anomalies, gaps, odour, widths)
    }
    arguments = parser(__doc__)
    arguments.add_argument("parts", nargs="*", default=list(by_name), help=", ".join(by_name))
    options = arguments.parse_args()
    if options.data is None and set(options.parts) - {"live", "causes"}:
        arguments.error("these parts need --data")
    warnings.filterwarnings("ignore", "Sensors")
    log = sensor_logs.family_tree(0, 10**7, [2], 3, 300)[0]
    BinaryLinearDynamics().fit(bin_events(log, 1, by=[]))  # compile
    for name in options.parts:
        by_name[name](options)
