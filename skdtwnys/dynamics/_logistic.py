"""A small logistic regression that corrects given log-odds."""

import numpy as np
from scipy.special import expit


def logistic_regression(
    values: np.ndarray, offset: np.ndarray, inputs: np.ndarray
) -> tuple[np.ndarray, float, float]:
    """Fit log-odds ``offset + weights @ [1, offset, *inputs]``, under a standard normal prior.

    Returns the weights, the nats gained, and the degrees of freedom.
    """
    seen = ~np.isnan(values)
    design = np.vstack([np.ones_like(offset), offset, inputs]).compress(seen, 1)
    values, offset = values[seen], offset[seen]

    def evaluate(weights: np.ndarray) -> tuple[np.ndarray, float]:
        odds = offset + weights.astype(np.float32) @ design
        fit = log_likelihoods(values, odds).sum(dtype=np.float64)
        return odds, fit - weights @ weights / 2

    weights = np.zeros(len(design))
    odds, best = evaluate(weights)
    first = best
    for _ in range(20):
        expected = expit(odds)
        gradient = design @ (values - expected) - weights
        weighted = design * np.sqrt(expected * (1 - expected) + 1e-12)
        covariance = np.linalg.inv(weighted @ weighted.T + np.eye(len(design)))
        step = covariance @ gradient
        if step @ gradient < 0.1:
            break
        for length in 0.4 ** np.arange(8):
            trial_odds, trial = evaluate(weights + length * step)
            if trial > best:
                weights, odds, best = weights + length * step, trial_odds, trial
                break
    return weights, best - first, len(weights) - np.trace(covariance)


def log_likelihoods(values: np.ndarray, odds: np.ndarray) -> np.ndarray:
    softplus = np.maximum(odds, 0) + np.log1p(np.exp(-np.abs(odds).clip(max=80)))
    return values * odds - softplus
