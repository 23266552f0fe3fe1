"""Checks of scalar parameters, with messages that give the valid forms."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np


def is_integer(value: Any) -> bool:
    return isinstance(value, (int, Integral)) and not isinstance(value, bool)


def is_number(value: Any) -> bool:
    return isinstance(value, (float, Real)) and not isinstance(value, bool)


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_count(
    name: str, value: Any, *, minimum: int = 1, also: Collection[str | None] = ()
) -> None:
    """Require an integer of at least `minimum`, or one of the placeholders in `also`."""
    if value is None or isinstance(value, str):
        if value in also:
            return
    elif is_integer(value) and value >= minimum:
        return
    others = "".join(f" or {placeholder!r}" for placeholder in also)
    raise ValueError(f"{name} must be an integer of at least {minimum}{others}; got {value!r}.")


def as_generator(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31, size=4)
    return np.random.default_rng(random_state)
