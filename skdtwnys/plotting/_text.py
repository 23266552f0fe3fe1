"""Users' text, shown as it was written."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

# Otherwise matplotlib reads what lies between two dollar signs as a formula.
VERBATIM: dict[str, Any] = {"parse_math": False, "usetex": False}

# A legend among scattered points would hide some, and its own markers would pass for data.
BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}


def read_names(names: Any, n_items: int, argument: str, items: str) -> list[str]:
    """A text for each item; their positions if there are no names."""
    if names is None:
        names = range(n_items)
    if isinstance(names, str) or not np.iterable(names):
        raise TypeError(f"{argument} must be a list with one entry for each of the {items}.")
    texts = [str(name) for name in names]
    if len(texts) != n_items:
        raise ValueError(f"{argument} has {len(texts)} entries, but there are {n_items} {items}.")
    return texts


def add_legend(ax: Axes, handles: Sequence[Artist], labels: Sequence[str], **options: Any) -> None:
    # The labels go in afterwards, because matplotlib drops those that start with an underscore.
    legend = ax.legend(handles, [" "] * len(handles), **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **VERBATIM)


def label_ticks(axis: Axis, names: Sequence[str], most: int, **style: Any) -> None:
    """Name every position, or evenly spaced ones if there are more than `most`."""
    stride = -(-len(names) // most)
    size = "medium" if len(names) <= most // 2 else "x-small"
    axis.set_ticks(range(0, len(names), stride), names[::stride], size=size, **style, **VERBATIM)
