"""What drives what, as a graph."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import pdist

from skdtwnys._parameters import check_count
from skdtwnys.dynamics._data.clock import in_words
from skdtwnys.plotting._canvas import optional_module, single_axes
from skdtwnys.plotting._inputs import choose, column_names_of, fitted_dynamics
from skdtwnys.plotting._text import VERBATIM, add_legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_DELAYS = 20  # edges, beyond which their labels would cover each other
_MOST_STRESS_NODES = 400  # beyond, Kamada and Kawai's layout is too slow
_LEAST_ROOM, _SEEDS_PER_NODE = 0.9, 1.4
_COLORS = {"sets off": "#c0392b", "holds back": "#2166ac"}


class GraphDisplay:
    """The edges as arrows from source to target: red sets off, and blue holds back.

    A wider arrow has a larger effect. Up to 20 arrows, each is labelled with its delay. Inputs have
    square yellow boxes, and sensors without edges are left out. NetworkX places the sensors.

    Parameters
    ----------
    edges : dict of arrays, or DataFrame
        As :meth:`skdtwnys.BinaryLinearDynamics.edges` returns them, or some of its rows.
    inputs : list, default=()
        The sources that are inputs.

    Attributes
    ----------
    positions_ : dict
        Each drawn sensor's place, by its name as text.
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from skdtwnys.plotting import GraphDisplay
    >>> edges = {"source": ["door"], "target": ["lamp"], "effect": [0.7], "delay": [3]}
    >>> sorted(GraphDisplay(edges).plot().positions_)
    ['door', 'lamp']
    """

    def __init__(self, edges: Any, *, inputs: Sequence[Any] = ()) -> None:
        self.edges = edges
        self.inputs = inputs

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        sensors: Sequence[int | str] | None = None,
        max_edges: int = 500,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted model's `edges()`.

        Parameters
        ----------
        estimator : fitted BinaryLinearDynamics, or a Pipeline that ends in one
            The model.
        sensors : list of int or str, default=None
            Draw only the edges to and from these columns, by position or name.
        max_edges, ax
            As in :meth:`plot`.

        Returns
        -------
        display : GraphDisplay
        """
        model = fitted_dynamics(estimator)
        edges = model._edges()
        if sensors is not None:
            chosen = model._names[choose(sensors, column_names_of(model), "sensors")]
            kept = np.isin(edges["source"], chosen) | np.isin(edges["target"], chosen)
            edges = {name: np.asarray(column)[kept] for name, column in edges.items()}
        return cls(edges, inputs=model._names[model._inputs].tolist()).plot(ax, max_edges=max_edges)

    def plot(self, ax: Axes | None = None, *, max_edges: int = 500) -> Self:
        """Draw the picture.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            None makes a new figure, which grows with the number of sensors.
        max_edges : int, default=500
            Only the first so many edges are drawn, which are the surest. The title then says so.

        Returns
        -------
        display : GraphDisplay
        """
        check_count("max_edges", max_edges)
        sources, targets = (
            [str(n) for n in self.edges[end]][:max_edges] for end in ("source", "target")
        )
        effects, pairs = (
            np.asarray(self.edges["effect"], float),
            list(zip(sources, targets, strict=True)),
        )
        self.positions_ = _layout(pairs)
        n = len(self.positions_)
        longest = max(map(len, self.positions_), default=0)
        side = np.clip(np.sqrt(n) * (0.9 + 0.06 * longest), 5.5, 24)
        self.ax_ = single_axes(ax, figsize=(1.25 * side, side))
        self.figure_ = self.ax_.figure
        self.ax_.set(xlim=(-1.15, 1.15), ylim=(-1.08, 1.08))
        self.ax_.set_axis_off()
        if len(effects) > len(pairs) or not pairs:
            self.ax_.set_title(
                f"The surest {len(pairs)} of {len(effects)} edges" if pairs else "No edges"
            )
        boxes = {name: self._draw_node(name) for name in self.positions_}
        widths = 0.5 + (3 if n <= 40 else 1.5) * np.sqrt(np.abs(effects).clip(max=1))
        labels, both = self._delay_labels(len(pairs)), set(pairs)
        for (source, target), effect, width, label in zip(
            pairs, effects, widths, labels, strict=False
        ):
            color, bend = (
                _COLORS["holds back" if effect < 0 else "sets off"],
                0.05 + 0.1 * ((target, source) in both),
            )
            start, end = self.positions_[source], self.positions_[target]
            arrow = {
                "arrowstyle": "-|>",
                "color": color,
                "linewidth": width,
                "alpha": 0.8,
                "mutation_scale": 6 + 4 * width,
            }
            arrow |= {
                "patchA": boxes[source],
                "patchB": boxes[target],
                "connectionstyle": f"arc3,rad={bend}",
            }
            self.ax_.annotate("", tuple(end), tuple(start), arrowprops=arrow, zorder=1)
            if label:
                x, y = (start + end) / 2 + bend / 2 * (end - start)[::-1] * [1, -1]
                style: dict[str, Any] = {"ha": "center", "va": "center", "size": 8, "color": color}
                self.ax_.text(x, y, label, bbox={"color": "white", "pad": 1}, zorder=2, **style)
        if pairs:
            lines = [self.ax_.plot([], [], color=color)[0] for color in _COLORS.values()]
            place = {
                "loc": "upper center",
                "bbox_to_anchor": (0.5, 0),
                "ncols": 2,
                "frameon": False,
            }
            add_legend(self.ax_, lines, list(_COLORS), **place)
        return self

    def _draw_node(self, name: str) -> Any:
        is_input = name in map(str, self.inputs)
        shape, color = ("square", "khaki") if is_input else ("round", "0.95")
        box = {"boxstyle": f"{shape},pad=0.25", "facecolor": color, "edgecolor": "0.5"}
        style = {"ha": "center", "va": "center", "zorder": 3, **VERBATIM}
        x, y = self.positions_[name]
        return self.ax_.text(x, y, name, bbox=box, **style)

    def _delay_labels(self, n_drawn: int) -> list[str]:
        if n_drawn > _MOST_DELAYS:
            return [""] * n_drawn
        if "delay_seconds" in self.edges:
            return [in_words(1, seconds, digits=2) for seconds in self.edges["delay_seconds"]]
        return [in_words(delay, None, digits=2) for delay in self.edges["delay"]]


def _layout(pairs: list[tuple[str, str]]) -> dict[str, np.ndarray]:
    """Keep distances on the page like those along edges, with unconnected parts side by side."""
    networkx = optional_module("networkx")
    graph = networkx.Graph(pairs)
    if not pairs:
        return {}
    if len(graph) > _MOST_STRESS_NODES:
        places = networkx.spring_layout(graph, seed=0)
    else:
        hops = networkx.floyd_warshall_numpy(graph)
        hops[np.isinf(hops)] = max(hops[np.isfinite(hops)].max() * 0.7 + 1, len(graph) ** 0.5 / 1.5)
        apart = {a: dict(zip(graph, row, strict=True)) for a, row in zip(graph, hops, strict=True)}
        places = networkx.kamada_kawai_layout(graph, dist=apart)
    points = np.array(list(places.values()))
    points -= (points.max(axis=0) + points.min(axis=0)) / 2
    points /= np.abs(points).max(axis=0).clip(0.5)
    if pdist(points).min() < _LEAST_ROOM / np.sqrt(len(points)):
        points = _spread_out(points)
    return dict(zip(places, points, strict=True))


def _spread_out(points: np.ndarray) -> np.ndarray:
    """Move each to its own seed of a sunflower: those are evenly spaced, and seldom in line."""
    seeds = np.arange(int(_SEEDS_PER_NODE * len(points))) + 0.5
    seeds = np.sqrt(seeds / len(seeds)) * np.exp(1j * np.pi * (3 - np.sqrt(5)) * seeds)
    chosen = seeds[linear_sum_assignment(np.abs((points @ [1, 1j])[:, None] - seeds) ** 2)[1]]
    return np.c_[chosen.real, chosen.imag]
