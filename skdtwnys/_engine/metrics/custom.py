"""A user's own distance."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from skdtwnys._engine.metrics.base import Metric


@dataclass(frozen=True)
class Custom(Metric):
    """It has no recurrence: the back end calls it on pairs of (length, channels) arrays."""

    function: Callable[..., float]
    keywords: dict[str, Any]

    name = "a callable"
    power = 1
    is_symmetric = is_scalable = False
