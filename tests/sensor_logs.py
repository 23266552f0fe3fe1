"""On/off data that the model's own generator cannot make. The benchmarks use it too."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.signal import lfilter
from scipy.special import expit

from skdtwnys.datasets import make_binary_dynamics


def autoregressions(rng, steps, memories):
    """One column of unit variance for each memory."""
    noise = rng.normal(size=(len(memories), steps))
    noise[:, 1:] *= np.sqrt(1 - np.square(memories))[:, None]
    return np.transpose([lfilter([1], [1, -a], e) for a, e in zip(memories, noise, strict=True)])


def cascades(seed, steps=50_000, n=20, delay=1.0, drift=1.0, rates=(0.001, 0.02)):
    """Bin a Hawkes process whose base rates drift. Returns the events and the true edges.

    Each event sets off each of about two other sensors with a chance of 3% to 40%, after an
    exponential delay with the given mean, in steps.
    """
    rng = np.random.default_rng(seed)
    edges = (rng.random((n, n)) < 2 / (n - 1)) & ~np.eye(n, dtype=bool)
    chances = edges * np.exp(rng.uniform(*np.log([0.03, 0.4]), (n, n)))
    slow = drift * autoregressions(rng, steps, 1 - 10 ** rng.uniform(-3.3, -1.7, n))
    counts = rng.poisson(np.exp(rng.uniform(*np.log(rates), n) + slow - drift**2 / 2))
    times, sensors = (np.repeat(index, counts[counts > 0]) for index in np.nonzero(counts))
    times, Q = times + rng.random(len(times)), np.zeros((steps, n), np.uint8)
    while len(times):
        Q[times.astype(int), sensors] = 1
        causes, sensors = np.nonzero(rng.random((len(times), n)) < chances.T[sensors])
        times = times[causes] + rng.exponential(delay, len(causes))
        times, sensors = times[times < steps], sensors[times < steps]
    return Q, edges


def independent_sensors(seed, steps=20_000, n=30):
    """Sensors with many kinds of memory, and no ties between them."""
    rng = np.random.default_rng(seed)

    def fire(odds):
        return rng.random((steps, n)) < expit(odds)

    def hidden(low, high):
        return autoregressions(rng, steps, rng.uniform(low, high, n))

    def switches(low, high):
        return (rng.random((steps, n)) < np.geomspace(low, high, n)).cumsum(axis=0) % 2

    def after(waits):
        return np.transpose([np.isin(np.arange(steps), w.cumsum().astype(int)) for w in waits.T])

    poles = rng.uniform(0.85, 0.98, n) * np.exp(1j * rng.uniform(0.1, 1.5, n))
    waves = np.transpose([lfilter([1], [1, -z], rng.normal(size=steps)).real for z in poles])
    phases = 2 * np.pi * (np.arange(steps)[:, None] / rng.uniform(8, 200, n) + rng.random(n))
    return {
        "one hidden time scale": fire(2 * hidden(0.5, 0.98) - 3),
        "two hidden time scales": fire(3 * hidden(0.5, 0.9) + 2 * hidden(0.995, 0.9995) - 1),
        "switches that stick": switches(0.002, 0.3),
        "switches on two time scales": switches(0.001, 0.01) * switches(0.05, 0.3),
        "bursts": after(1 + 3 * rng.pareto(rng.uniform(0.8, 1.3, n), (steps, n))),
        "regular waits": after(rng.gamma(rng.uniform(2, 20, n), rng.uniform(1, 4, n), (steps, n))),
        "noisy rhythms": fire(2 * waves / waves.std(axis=0) - 1),
        "exact rhythms": fire(2 * np.sin(phases) - 2),
    }


def family_tree(seed, steps, lags, n=10, n_roots=3000):
    """Cascades whose parents are known. Returns a log, with -1 for no parent, and the chances.

    An event sets off each of about 1.5 later sensors with a chance of 20% to 70%, after any of
    the `lags`.
    """
    rng = np.random.default_rng(seed)
    chances = np.tril(rng.random((n, n)) < 3 / (n - 1), -1) * rng.uniform(0.2, 0.7, (n, n))
    shares = rng.lognormal(0, 0.7, n)
    times, sensors = (
        rng.integers(steps, size=n_roots),
        rng.choice(n, n_roots, p=shares / shares.sum()),
    )
    events = [np.c_[times, sensors, np.full((n_roots, 2), -1)]]
    while len(times):
        parents, children = np.nonzero(rng.random((len(times), n)) < chances.T[sensors])
        later = times[parents] + rng.choice(lags, len(parents))
        events.append(np.c_[later, children, times[parents], sensors[parents]][later < steps])
        times, sensors = events[-1][:, :2].T
    names = ["timestamp", "sensor", "parent_time", "parent"]
    return pd.DataFrame(np.vstack(events), columns=names), chances


def as_table(log, steps, n=10):
    Q = np.zeros((steps, n), np.uint8)
    Q[log["timestamp"], log["sensor"]] = 1
    return Q


def parents_named(log, Q, causes):
    """How often the largest cause is the true parent, and how often the latest alarm is."""
    children = log[log["parent"] >= 0]
    top = pd.DataFrame(causes).drop_duplicates(["row", "sensor"])
    named = children.merge(top, left_on=["timestamp", "sensor"], right_on=["row", "sensor"])
    ours = (named["source"] == named["parent"]) & (named["source_row"] == named["parent_time"])
    busy = np.flatnonzero(Q.any(axis=1))
    latest = busy[busy.searchsorted(children["timestamp"]) - 1]
    return ours.mean(), np.mean((latest == children["parent_time"]) / Q[latest].sum(axis=1))


def spiking(seed, steps=100_000, n=20):
    """Leaky integrate-and-fire cells under noise, with delayed synapses of both signs."""
    rng = np.random.default_rng(seed)
    edges = (rng.random((n, n)) < 2 / (n - 1)) & ~np.eye(n, dtype=bool)
    synapses = edges * rng.uniform(0.15, 0.5, (n, n)) * np.where(rng.random(n) < 0.25, -2, 1)
    delays = rng.integers(1, 6, n)
    drive = rng.uniform(0.02, 0.06, n) + 0.15 * rng.normal(size=(steps, n))
    Q, voltage = np.zeros((steps, n), np.uint8), np.zeros(n)
    for t in range(steps):
        voltage = 0.9 * voltage + drive[t] + synapses @ Q[t - delays, np.arange(n)]
        Q[t] = voltage > 1
        voltage[voltage > 1] = 0
    return Q, edges


def delayed_pair(seed, delay, steps=20_000):
    """Sensor 1 repeats 80% of sensor 0's events after `delay` steps, and has a few of its own."""
    cause, passed_on, own = np.random.default_rng(seed).random((3, steps)) < [
        [0.02],
        [0.8],
        [0.005],
    ]
    own[delay:] |= (cause & passed_on)[:-delay]
    return np.c_[cause, own].astype(np.uint8)


def as_sparse(times, steps):
    """A table with a column for each array of event times."""
    rows = [np.unique(each[each < steps]) for each in times]
    entries = np.concatenate(rows), np.repeat(np.arange(len(rows)), list(map(len, rows)))
    return sparse.coo_array((np.ones(len(entries[0])), entries), (steps, len(rows)))


def rare_chain(seed, gap, lags, chance=0.8, n_own=0, n_roots=300):
    """Sensor 0 fires once in `gap` steps. Each of three more follows the one before it."""
    rng, steps = np.random.default_rng(seed), gap * n_roots
    times = [rng.integers(steps, size=n_roots)]
    for _ in range(3):
        causes = times[-1][rng.random(len(times[-1])) < chance]
        times.append(np.r_[causes + rng.choice(lags, len(causes)), rng.integers(steps, size=n_own)])
    return as_sparse(times, steps)


def drifting_network(seed, steps, n, deviation=1.0, memory=0.999, shared=False):
    """A hidden network whose sensors' log-odds also drift. Returns the events and A."""
    _, A, states = make_binary_dynamics(steps, n, return_states=True, random_state=seed)
    rng = np.random.default_rng(seed + 1000)
    drifts = deviation * autoregressions(rng, steps, np.full(1 if shared else n, memory))
    chances = expit(states + drifts + rng.uniform(-4.5, -2.5, n))
    return (rng.random((steps, n)) < chances).astype(np.uint8), A


def slow_network(seed, steps, n, radius=0.99):
    """A hidden network in which one mode lasts so long that it moves all states together."""
    rng, A = np.random.default_rng(seed), make_binary_dynamics(1, n, random_state=seed)[1]
    A *= radius / np.abs(np.linalg.eigvals(A)).max()
    states = rng.normal(size=(steps + 1000, n))
    for t in range(1, len(states)):
        states[t] += A @ states[t - 1]
    odds = 2 * states[1000:] / states[1000:].std() + rng.uniform(-4.5, -3, n)
    return (rng.random((steps, n)) < expit(odds)).astype(np.uint8), A


def shared_causes(seed, steps, n):
    """Sensors that move together, and have no effect on each other."""
    rng, hours = np.random.default_rng(seed), np.arange(steps)[:, None]

    def fire(shift=0.0):
        return rng.random((steps, n)) < expit(rng.uniform(-3, -1, n) + shift)

    return {
        "a daily rhythm": fire(1.5 * np.cos(2 * np.pi * (hours / 24 + rng.random(n)))),
        "a daily rhythm, in step": fire(1.5 * np.cos(2 * np.pi * hours / 24)),
        "quiet weekends": fire(np.where(hours % 168 < 120, 0, -1.5)),
        "a slow level": fire(autoregressions(rng, steps, np.array([0.995]))),
        "a trend": fire(np.linspace(-1, 1, steps)[:, None]),
        "outages": fire() & (rng.random(steps) > 0.1)[hours // 50],
        "late installation": fire() & (hours > rng.uniform(0, 0.7 * steps, n)),
    }


def with_faults(Q):
    """Copies of a log that each have one fault. Any new sensor is the last."""
    steps = len(Q)

    def overwritten(start, stop, sensors, value):
        changed = Q.copy()
        changed[start:stop, sensors] = value
        return changed

    return {
        "a storm": overwritten(steps // 4, steps // 4 + 20, slice(None), 1),
        "an outage": overwritten(2 * steps // 5, steps // 2, slice(None), 0),
        "a sensor installed late": overwritten(0, steps // 2, 3, 0),
        "a stuck sensor": overwritten(9 * steps // 10, steps, 3, 1),
        "a duplicate": np.c_[Q, Q[:, 0]],
        "a clock": np.c_[Q, np.arange(steps) % 24 < 12],
        "a sensor with one event": np.c_[Q, np.arange(steps) == 777],
    }


def edge_mask(model):
    """A matrix that is True at [target, source] for each edge of a model fitted on an array."""
    mask, edges = np.zeros(model.evidence_.shape, bool), model.edges()
    mask[edges["target"], edges["source"]] = True
    return mask
