"""Cylinder-Bell-Funnel series."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from skdtwnys._memory import check_memory
from skdtwnys._parameters import check_count

_BLOCK = 4096  # keeps the temporaries small beside the result


def make_cbf(
    n_samples: int | Sequence[int] = 300,
    length: int = 32,
    *,
    random_state: int | np.random.RandomState | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Generate Cylinder-Bell-Funnel series, in random order.

    Each is unit Gaussian noise plus a plateau, a rising ramp or a falling ramp of height
    N(8, 1). At length 32 the shape starts at step 4 to 8 and lasts 8 to 24 steps, as in [1]_;
    other lengths keep those proportions.

    Parameters
    ----------
    n_samples : int or sequence of three ints, default=300
        Series in all, split evenly, or the number of cylinders, bells and funnels.
    length : int, default=32
        Steps in a series.
    random_state : int, RandomState or None, default=None
        Seeds the data.

    Returns
    -------
    X : ndarray of shape (n_series, length)
    y : ndarray of shape (n_series,)
        0 for a cylinder, 1 for a bell, 2 for a funnel.

    References
    ----------
    .. [1] Y. Sawamura, A. Hayashi and N. Suematsu, "Fast similarity search of time series data
       using the Nyström method" (in Japanese).

    Examples
    --------
    >>> from skdtwnys.datasets import make_cbf
    >>> X, y = make_cbf((4, 3, 3), random_state=0)
    >>> X.shape
    (10, 32)
    """
    check_count("length", length, minimum=4)
    if np.ndim(n_samples) == 0:
        check_count("n_samples", n_samples)
        _check_room(n_samples, length)
        labels = np.arange(np.asarray(n_samples).item()) % 3
    elif np.shape(n_samples) == (3,):
        for class_size in np.asarray(n_samples):
            check_count("Each entry of n_samples", class_size, minimum=0)
        _check_room(n_samples, length)
        labels = np.repeat(np.arange(3), n_samples)
    else:
        raise ValueError(f"n_samples must be an int or three ints; got {n_samples!r}.")

    random = check_random_state(random_state)
    y = random.permutation(labels)
    X = random.normal(size=(len(y), length))
    time = np.arange(1, length + 1)
    for top in range(0, len(y), _BLOCK):
        kind = y[top : top + _BLOCK, None]
        start = random.randint(length // 8, length // 4 + 1, kind.shape)
        duration = random.randint(length // 4, 3 * length // 4 + 1, kind.shape)
        phase = (time - start) / duration
        shape = np.choose(kind, [np.ones_like(phase), phase, 1 - phase])
        height = random.normal(8, 1, kind.shape)
        X[top : top + _BLOCK] += height * shape * ((phase >= 0) & (phase <= 1))
    return X, y


def _check_room(n_samples: Any, length: int) -> None:
    total = np.sum(n_samples, dtype=float)
    check_memory(8 * total * length, f"{total:,.0f} series of {length:,} steps", "Ask for fewer.")
