"""The steps from each saved format to the next.

A migration sees only dicts, arrays and numbers. It imports nothing from the package and spells out
every constant, so it keeps its meaning when the code around it changes.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

State = dict[str, Any]

GONE = object()  # in what a migration returns, removes the attribute


def _dynamics_from_1(state: State) -> State:
    memory, variance = np.zeros((2, len(state["A_"])))
    return {"drift_memory_": memory, "drift_variance_": variance}


def _dynamics_from_2(state: State) -> State:
    return {"_echo_rates": {"fading": 0.9, "usual_fading": 0.999, "quiet": 0.01}}


def _dynamics_from_3(state: State) -> State:
    """Write the echo as terms of the history, which holds it exactly."""
    A, order, rates = state["A_"], state["_order"], state["_echo_rates"]
    n, fading = len(A), rates["fading"]
    # The echo's rows and inputs were numbered in canonical order. Its inputs were the previous row,
    # a fading average of the rows, and the activity.
    inputs, weights = (state[name][np.argsort(order)] for name in ("_echo_inputs", "_echo_weights"))
    weights = weights * (weights[:, :1] != 0)
    is_term = (inputs < 2 * n) & (weights[:, 2:] != 0)
    is_average, n_terms = inputs[is_term] >= n, is_term.sum()
    variances = np.diag(state["initial_covariance_"]) + state["drift_variance_"]
    means = (1 + np.tanh(state["intercept_"] / np.sqrt(4 + np.pi / 2 * variances))) / 2
    sources = order[inputs % n]
    drives = weights[:, 2:] * means[sources] * is_term * (sources != np.arange(n)[:, None])
    return {
        "_neutral_drive": drives.sum(axis=1)[order],
        "inputs": None,
        "periods": None,
        "bin_seconds": None,
        "bin_seconds_": None,
        "_first_date": None,
        "state_transition_": A.copy(),
        "offset_": weights[:, 0].copy(),
        "state_weight_": 1 + weights[:, 1],
        "history_": {
            "target": np.nonzero(is_term)[0],
            "source": order[inputs[is_term] % n],
            "delay": np.ones(n_terms, np.intp),
            "fading": is_average * fading,
            "saturates": np.zeros(n_terms, bool),
            "weight": weights[:, 2:][is_term] * np.where(is_average, 1 - fading, 1),
        },
        "activity_": {
            "weight": (weights[:, 2:] * (inputs == 2 * n)).sum(axis=1),
            "recent_fading": fading,
            "usual_fading": rates["usual_fading"],
            "floor": rates["quiet"],
        },
        "rhythms_": {
            "period": np.zeros(0),
            "weight": np.zeros((n, 0), complex),
            "phase_weight": np.zeros((n, 0), complex),
            "amplitude": np.zeros((n, 0), complex),
            "rate": np.zeros(n),
            "fading": 1.0,
        },
        "sticking_": {"onset": 0.0, "release": 1.0},
        "input_mean_": np.zeros(0),
        "input_scale_": np.ones(0),
        "evidence_": np.zeros((n, n)),
        "mechanism_": np.full(n, "states"),
        "bic_": {},
        "rhythm_sensors_": state.get("feature_names_in_", np.arange(n))[:0].copy(),
        "set_aside_": {
            "sensor": np.zeros(0, object),
            "first_row": np.zeros(0, np.intp),
            "last_row": np.zeros(0, np.intp),
            "reason": np.zeros(0, str),
        },
        "_inputs": np.zeros(0, np.intp),
        "_history_effects": np.zeros((n, n)),
    } | dict.fromkeys(("_echo_inputs", "_echo_weights", "_echo_rates"), GONE)


def _dynamics_from_4(state: State) -> State:
    return {"_longest_run": None}


def _metric_from_4(state: State) -> State:
    if "_fitted_distance" not in state:
        return {"metric_params": None}
    return {"metric_params": None, "_fitted_distance": (*state["_fitted_distance"], None)}


def _search_from_4(state: State) -> State:
    return {"_index": state["_index"] | {"originals": None}}


def _search_parameters_from_5(state: State) -> State:
    return {"scale": None}


def _search_from_5(state: State) -> State:
    roster = {
        "n_indices": state["n_samples_fit_"],
        "indices": None,
        "removed": np.zeros(0, np.int64),
    }
    return {
        "_index": state["_index"] | {"roster": roster},
        "_label_digest": 0,
        "_standardizer": {"per": None, "mean": None, "scale": None},
    }


def _search_from_6(state: State) -> State:
    """faiss's copy of the features goes. Its cells stay, and loading makes our codes for them."""
    sketch = state["_index"]["sketch"]
    if not (sketch and sketch["vector_index"]):
        return {}
    cells = {name: sketch["vector_index"][name] for name in ("centroids", "cells")}
    return {"_index": state["_index"] | {"sketch": sketch | {"vector_index": cells}}}


def _embedding_from_2(state: State) -> State:
    return {"_is_bounded": False}


def _search_from_2(state: State) -> State:
    metric, steps, share = state["_fitted_distance"]
    index = state["_index"] | {"hashes": None}
    if sketch := index["sketch"]:
        n = len(sketch["features"])
        index["sketch"] = sketch | {
            "first_round": 64 << min(3, int(math.log2(max(1, n / 2000)) / 2)),
            "last_refit": min(2048, max(256, n // 32)),
            "ridge": 20.0,
        }
    if calibration := index["calibration"]:
        index["calibration"] = {
            "recalls": calibration["recalls"],
            "ks": (10, 30, 100),
            "margins": calibration["margins"],
            "endless_rule": {
                "margin": math.inf,
                "least_k": 10,
                "usual_spread": calibration["usual_spread"],
                "least_isolation": 0.0,  # was not measured
                "most_isolation": calibration["familiar_score"],
                "caution": 0.8 if sketch["projection"]["method"] == "mds" else 2.0,
                "patience": 1.0,
                "most_crowding": 4.0,
            },
        }
    return {"_index": index, "_fitted_distance": (metric, share or steps)}


# For each old version: an attribute that marks a kind of fitted estimator, and its changed values.
MIGRATIONS: dict[int, dict[str, Callable[[State], State]]] = {
    1: {"A_": _dynamics_from_1},
    2: {"A_": _dynamics_from_2, "landmark_indices_": _embedding_from_2, "_index": _search_from_2},
    3: {"A_": _dynamics_from_3},
    4: {"A_": _dynamics_from_4, "metric": _metric_from_4, "_index": _search_from_4},
    5: {"n_candidates": _search_parameters_from_5, "_index": _search_from_5},
    6: {"_index": _search_from_6},
}
