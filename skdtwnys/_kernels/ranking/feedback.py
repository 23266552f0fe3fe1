"""Refit each query's scoring weights to the distances that it has really measured."""

import numpy as np

from skdtwnys._jit import jit
from skdtwnys._kernels.buffers import fetch, vectors
from skdtwnys._kernels.simd import (
    lane_count,
    lane_sum,
    load,
    load_some,
    multiply_add,
    registers,
    splat,
    store,
)

_ROWS = 4


@jit(inner=True, _nrt=False)
def _add_products(design: np.ndarray, count: int, stride: int, size: int, gram: np.ndarray) -> None:
    """Add the upper triangle of designᵀ design to `gram`."""
    lanes = lane_count(design)
    sums = registers(design, _ROWS)
    for i in range(0, size, _ROWS):
        for j in range(i - i % lanes, stride, lanes):
            for r in range(_ROWS):
                sums[r] = load(gram, (i + r) * stride + j)
            for sample in range(0, count * stride, stride):
                columns = load(design, sample + j)
                for r in range(_ROWS):
                    factor = splat(design, design[np.uintp(sample + i + r)])
                    sums[r] = multiply_add(factor, columns, sums[r])
            for r in range(_ROWS):
                store(gram, (i + r) * stride + j, sums[r])


@jit(inner=True, _nrt=False)
def _eliminate(gram: np.ndarray, stride: int, size: int, pivot: int) -> None:
    """One step of symmetric Gaussian elimination, on the upper triangle."""
    lanes = lane_count(gram)
    scale = -1 / gram[pivot * stride + pivot]
    for i in range(pivot + 1, size):
        factor = splat(gram, gram[np.uintp(pivot * stride + i)] * scale)
        for j in range(i - i % lanes, stride, lanes):
            at = i * stride + j
            store(gram, at, multiply_add(factor, load(gram, pivot * stride + j), load(gram, at)))


@jit
def refit(
    features: np.ndarray,
    rows: np.ndarray,
    ids: np.ndarray,
    targets: np.ndarray,
    guesses: np.ndarray,
    ridge: float,
    weights: np.ndarray,
    offsets: np.ndarray,
    spreads: np.ndarray,
) -> None:
    """Ridge regression of ``targets[a]`` on the features of ``ids[rows[a]]``, around a guess.

    The guess weighs as much as `ridge` measurements. Afterwards a target is about
    ``features @ weights[row] + offsets[row]``, give or take ``spreads[row]``. The nearest series
    is left out: it may be the query itself.
    """
    lanes, width = lane_count(features), features.shape[1]
    # A sample's columns: the features, the guessed score, a constant, and the guess's error.
    guessed, constant, error = width, width + 1, width + 2
    size = width + 3
    stride = size + -size % lanes
    batch = 64
    design = vectors(features, batch * stride // lanes)
    gram = vectors(features, (size + _ROWS) * stride // lanes)
    origin, solution = vectors(features, stride // lanes), vectors(features, stride // lanes)
    zero = splat(features, 0)

    for a in range(len(rows)):
        row, count = rows[a], targets.shape[1]
        for at in range(0, len(gram), lanes):
            store(gram, at, zero)
        nearest = 0
        for sample in range(count):
            if targets[a, sample] < targets[a, nearest]:
                nearest = sample

        # Samples are taken relative to the nearest, to keep float32 sums well conditioned.
        filled = 0
        for turn in range(count):
            sample = nearest if turn == 0 else turn - (turn <= nearest)
            fetch(features, ids[row, min(sample + 8, count - 1)] * width, width)
            line = origin if turn == 0 else design[filled * stride :]
            guess = zero
            for at in range(0, stride, lanes):
                some = load_some(features, ids[row, sample] * width + at, width - at, zero)
                own_guess = load_some(guesses, row * width + at, width - at, zero)
                guess = multiply_add(some, own_guess, guess)
                store(line, at, some - load(origin, at) if turn else some)
            score = lane_sum(guess)
            line[guessed], line[error] = score, targets[a, sample] - score
            if turn:
                line[guessed] -= origin[guessed]
                line[error] -= origin[error]
                line[constant] = 1
                filled += 1
            if filled == batch or turn == count - 1:
                _add_products(design, filled, stride, size, gram)
                filled = 0

        samples, variation = count - 1, 0.0
        for i in range(width + 1):
            own = max(0.0, gram[i * stride + i] - gram[i * stride + constant] ** 2 / samples)
            if i < width:
                variation += own
            else:
                gram[i * stride + i] += own  # the guess's own slope is shrunk by half
            gram[i * stride + i] = gram[i * stride + i] * (1 + 1e-4) + 1e-12
        for i in range(width):
            gram[i * stride + i] += ridge * variation / samples / width
        for pivot in range(error):
            _eliminate(gram, stride, size, pivot)
        spreads[row] = np.sqrt(max(gram[error * stride + error], 0) / samples)

        for at in range(0, stride, lanes):
            store(solution, at, zero)
        offset = origin[error]
        for i in range(error - 1, -1, -1):
            known = zero
            for at in range(i - i % lanes, stride, lanes):
                known = multiply_add(load(gram, i * stride + at), load(solution, at), known)
            solution[i] = (gram[i * stride + error] - lane_sum(known)) / gram[i * stride + i]
            offset -= solution[i] * origin[i]
        offsets[row] = offset + solution[constant]
        for i in range(width):
            weights[row, i] = guesses[row, i] * (1 + solution[guessed]) + solution[i]
