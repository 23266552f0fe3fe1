"""A short check of a fit: what was chosen, and how well it predicts rows that it has not seen."""

import copy
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit

from skdtwnys._saving.names import public
from skdtwnys.dynamics._constants import HELD_OUT_SHARE, LEAST_MISFIT, N_STRETCHES
from skdtwnys.dynamics._data.clock import in_words
from skdtwnys.dynamics._data.recording import Recording
from skdtwnys.dynamics._data.thinning import thinned
from skdtwnys.dynamics._fit.logistic import log_likelihoods

_MOST_LISTED = 8


@public("skdtwnys.dynamics")
@dataclass(frozen=True, eq=False, repr=False)
class FitReport:
    """What :meth:`skdtwnys.BinaryLinearDynamics.report` found. It prints as a short text.

    The yardstick is a Markov chain for each sensor, which predicts it from its own last value.

    Attributes
    ----------
    choices : dict of str
        What the fit chose, in words.
    n_held_out : int
        The number of steps that were judged.
    log_loss, markov_log_loss : float
        Of the model and of the chains, in nats for each observed entry of those steps.
    gain : float
        The share of the chains' log-loss that the model saves.
    sensors : dict of ndarray, or a DataFrame after `set_output`
        Each `sensor`'s own `gain`, its held-out `events`, the `expected` number, and its
        `problem`, if it has one. That is a loss to its chain, or a count that is wrong by half or
        more, in either case by over three standard errors.
    """

    choices: dict[str, str]
    n_held_out: int
    log_loss: float
    markov_log_loss: float
    sensors: Any

    @property
    def gain(self) -> float:
        return 1 - self.log_loss / self.markov_log_loss

    def __repr__(self) -> str:
        columns = (
            self.sensors[name] for name in ("sensor", "problem", "gain", "events", "expected")
        )
        bad = [
            f"{name}: {problem} (gain {gain:.0%}; {events:,.0f} events, {expected:,.0f} expected)"
            for name, problem, gain, events, expected in zip(*columns, strict=True)
            if problem
        ]
        lines = self.choices | {
            "Held-out gain": f"{self.gain:.1%} over a Markov chain, in {self.n_held_out:,} steps",
            "Fit badly": _listed(bad, "\n" + " " * 15),
        }
        return "\n".join(f"{title + ':':15}{text}" for title, text in lines.items())


def make_report(model: Any, recording: Recording, test: Recording | None) -> FitReport:
    """Without a `test`, the last part of the recording is held out from a copy of the model."""
    judged, cut = model, 0
    if test is None:
        test, recording = recording, thinned(recording)
        if not (stop := int((1 - HELD_OUT_SHARE) * recording.n_steps)):
            raise ValueError("X has too few rows to hold any out.")
        recording, judged = recording.until(stop), copy.copy(model)
        cut, every_column = recording.duration, np.arange(model.n_features_in_)
        with warnings.catch_warnings(action="ignore"):  # they would be about the part, not the fit
            judged._learn(recording.of_columns(every_column))
    columns = model._sensors
    chains = _markov_chains(recording.of_columns(columns))
    test = judged._sampled(test.of_columns(columns[judged._order]))
    sums = _held_out_sums(judged, test, chains[:, judged._order], cut)[
        ..., np.argsort(judged._order)
    ]
    (seen, ours, theirs, events, expected) = sums.sum(axis=1)
    if not seen.any():
        raise ValueError("The held-out rows hold only NaN, so there is nothing to judge.")
    is_off = np.abs(np.log((events + 1) / (expected + 1))) > np.log(LEAST_MISFIT)
    is_off &= _is_clear(np.sign(events - expected) * (sums[3] - sums[4]), np.sqrt(expected))
    problems = [_is_clear(sums[1] - sums[2], 1.0), is_off & (events > expected), is_off]
    words = ["worse than a Markov chain", "fires more than predicted", "fires less than predicted"]
    table = {
        "sensor": model._names[columns],
        "gain": (theirs - ours) / theirs.clip(1e-12),
        "events": events,
        "expected": expected,
        "problem": np.select(problems, words, ""),
    }
    loss, markov_loss = (float(each.sum() / seen.sum()) for each in (ours, theirs))
    return FitReport(
        _choices(model), test.duration - cut, loss, markov_loss, model._as_table(table)
    )


def _is_clear(differences: np.ndarray, least_error: Any) -> np.ndarray:
    """Tell where the sum over stretches of time is above zero by three standard errors."""
    errors = np.maximum(differences.std(axis=0) * np.sqrt(len(differences)), least_error)
    return differences.sum(axis=0) > 3 * errors


def _follows(recording: Recording, steps: slice) -> np.ndarray:
    """Return each step's last value: 0, 1, or 2 if there is none."""
    last = recording.read(slice(max(steps.start - 1, 0), steps.stop - 1))
    last = last if steps.start else np.vstack([np.zeros(recording.n_sensors), last])
    return np.where(np.isnan(last) | recording.starts(steps)[:, None], 2, last > 0.5)


def _markov_chains(recording: Recording) -> np.ndarray:
    """Return the log-odds of firing after each kind of last value."""
    counts = np.zeros((2, 3, recording.n_sensors))
    for steps in recording.blocks():
        values, last = recording.read(steps), _follows(recording, steps)
        for weights, kinds in ((1, last), (recording.skipped(steps)[:, None], values > 0.5)):
            for kind in range(3):
                chosen = weights * (kinds == kind)
                counts[:, kind] += [
                    np.nansum(chosen * each, axis=0) for each in (values, 1 - values)
                ]
    counts[:, 2] = counts.sum(axis=1)
    return logit((counts[0] + 0.5) / (counts.sum(axis=0) + 1))


def _held_out_sums(model: Any, test: Recording, chains: np.ndarray, cut: int) -> np.ndarray:
    """Sum entries, both losses, events and expected events, for each stretch and sensor."""
    sums, first = np.zeros((5, N_STRETCHES, test.n_sensors)), int(test.times.searchsorted(cut))
    for steps, values, prediction in model._read(model._predictor(), test):
        places, seen = np.arange(steps.start, steps.stop) - first, ~np.isnan(values)
        stretches = places * N_STRETCHES // max(test.n_steps - first, 1)
        members = (stretches == np.arange(N_STRETCHES)[:, None]) * test.weights[steps].astype(float)
        yardstick = np.take_along_axis(chains, _follows(test, steps), axis=0)
        losses = (-log_likelihoods(values, odds) for odds in (prediction.odds, yardstick))
        for total, terms in zip(sums, (seen, *losses, values, expit(prediction.odds)), strict=True):
            total += members @ np.where(seen, terms, 0)
    return sums


def _choices(model: Any) -> dict[str, str]:
    seconds, n, n_inputs = model.bin_seconds_, len(model._sensors), len(model._inputs)
    n_edges, in_network = len(model._edges()["effect"]), np.sum(model.mechanism_ == "states")
    periods = [in_words(period, seconds) for period in model.rhythms_["period"]]
    reasons, counts = np.unique(model.set_aside_["reason"], return_counts=True)
    through = f"hidden states for {in_network} of {n} sensors" if in_network else "events"
    return {
        "Sensors": f"{n}" + f"; inputs: {n_inputs}" * bool(n_inputs),
        "Step": in_words(1, seconds) if seconds else "of unknown length",
        "Edges": f"{n_edges}" + f", through {through}" * bool(n_edges),
        "Hidden states": "followed"
        if model._stored_model().follows_states
        else "not followed: long silences were sampled",
        "Rhythms": _listed(periods),
        "Set aside": _listed(
            [f"{k} × {reason}" for reason, k in zip(reasons, counts, strict=True)]
        ),
    }


def _listed(items: list[str], between: str = ", ") -> str:
    more = [f"and {len(items) - _MOST_LISTED} more"] * (len(items) > _MOST_LISTED)
    return between.join(items[:_MOST_LISTED] + more) or "none"
