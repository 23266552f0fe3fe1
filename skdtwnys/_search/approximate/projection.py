"""The embedding as a search uses it: features for stored series, and weights for queries.

A query's weights times a series' features predict their *score*, an increasing function of
their distance, up to a constant of the query's.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from skdtwnys._kernels.ranking.pools import FEATURE_GROUP
from skdtwnys.embedding._laplacian import Eigenmap, fit_eigenmap
from skdtwnys.embedding._mds import Scaling, fit_scaling

# These keep float32 sums of products finite.
_LARGEST_RATIO, _LARGEST_FEATURE = 1e10, 1e12


@dataclass(frozen=True)
class Projection:
    model: Scaling | Eigenmap
    unit: float  # a cost that counts as near
    power: float  # a score grows as cost ** power; as its logarithm for 0
    signs: np.ndarray  # -1 for axes that shorten distances: DTW is not Euclidean
    blend: float  # share of a series' squared norm that is read off its mean landmark score

    def scores(self, costs: np.ndarray) -> np.ndarray:
        return _scores(costs, self.unit, self.power)

    def features(self, landmark_costs: np.ndarray) -> np.ndarray:
        scores = self.scores(landmark_costs.astype(np.float64))
        coordinates = self.model.extend(scores)
        return _side_by_side(
            coordinates, coordinates**2 @ self.signs, scores.sum(axis=1) / scores.shape[1]
        )

    def weights(self, features: np.ndarray) -> np.ndarray:
        """A query's weights, from its own features."""
        width, weights = len(self.signs), np.zeros_like(features)
        np.multiply(features[:, :width], -2 * self.signs, out=weights[:, :width])
        weights[:, width : width + 2] = 1 - self.blend, self.blend
        return weights

    def to_state(self) -> dict[str, Any]:
        method = "mds" if isinstance(self.model, Scaling) else "le"
        return vars(self) | {"model": self.model._asdict(), "method": method}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        state = dict(state)
        kind = Scaling if state.pop("method") == "mds" else Eigenmap
        return cls(kind(**state.pop("model")), **state)


def _scores(costs: np.ndarray, unit: float, power: float) -> np.ndarray:
    ratios = np.minimum(costs, unit * _LARGEST_RATIO) / unit
    return np.log1p(ratios) if power == 0 else ((1 + ratios) ** power - 1) / power


def _side_by_side(coordinates: np.ndarray, *columns: Any) -> np.ndarray:
    used = coordinates.shape[1] + len(columns)
    table = np.zeros((len(coordinates), used + -used % FEATURE_GROUP))
    table[:, : coordinates.shape[1]] = coordinates
    for at, column in enumerate(columns, coordinates.shape[1]):
        table[:, at] = column
    np.minimum(table, _LARGEST_FEATURE, out=table)
    return np.maximum(table, -_LARGEST_FEATURE, out=table).astype(np.float32)


def variants(costs: np.ndarray, method: str, n_components: int) -> list[Projection]:
    """The projections worth trying for these landmark costs. None of them wins everywhere."""
    least = 1e-25 if costs.dtype == np.float32 else 1e-280
    costs = costs.astype(np.float64)
    positive = costs[(costs > 0) & (costs < 1e25)]
    unit = max(float(np.quantile(positive, 0.01)), least) if positive.size else 1.0
    if method == "le":
        scores = _scores(costs, unit, 0)
        sizes = sorted({max(1, len(costs) // share) for share in (1, 2, 4)})
        return [_eigenmap_projection(scores, unit, n_components, size) for size in sizes]
    projections = []
    for power in (0, 0.5, 1):
        model = fit_scaling(_scores(costs, unit, power), n_components, signed=True, noise=1e-6)
        plain = Projection(model, unit, power, np.sign(model.eigenvalues), 0.0)
        projections += [plain, replace(plain, blend=0.5)]
    return projections


def _eigenmap_projection(
    scores: np.ndarray, unit: float, n_components: int, n_neighbors: int
) -> Projection:
    model, weights = fit_eigenmap(scores, n_components, n_neighbors)
    # An eigenmap's axes are equally long. Weighting them by smoothness mutes the noisy ones, and
    # one factor then brings squared distances to the scale of scores.
    model = model._replace(axes=model.axes * (1 - model.eigenvalues) ** 0.5)
    coordinates = model.extend(scores)
    norms = (coordinates**2).sum(axis=1)
    squared = (norms + norms[:, None] - 2 * coordinates @ coordinates.T)[weights > 0]
    if squared.std() > 0:
        model = model._replace(axes=model.axes * (scores[weights > 0].std() / squared.std()) ** 0.5)
    return Projection(model, unit, 0, np.ones(n_components), 0.0)


def best_variant(
    projections: list[Projection],
    sample_costs: np.ndarray,
    probe_costs: np.ndarray,
    true_costs: np.ndarray,
) -> Projection:
    """The one that ranks each probe's nearest few of a sample earliest.

    The first two tables are costs to the landmarks; the third is from the probes to the sample.
    """
    k = min(10, true_costs.shape[1])
    nearest = np.argpartition(true_costs, k - 1, axis=1)[:, :k]

    def depth(projection: Projection) -> float:
        weights = projection.weights(projection.features(probe_costs))
        predicted = weights @ projection.features(sample_costs).T
        deepest = np.take_along_axis(predicted, nearest, axis=1).max(axis=1, keepdims=True)
        # The logarithm copes best with queries far from the collection, so the rest must earn it.
        return (predicted <= deepest).sum(axis=1).mean() * (1.15 if projection.power else 1)

    return min(projections, key=depth)
