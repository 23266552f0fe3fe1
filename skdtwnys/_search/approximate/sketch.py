"""The embedded collection: landmarks, a projection, every series' features, and a walk's pace."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from skdtwnys._engine.measures import Measure, against_all
from skdtwnys._engine.packed import count, frozen
from skdtwnys._engine.schedule import run_blocks, spans
from skdtwnys._kernels.layout import Packed
from skdtwnys._kernels.ranking.pools import tiled
from skdtwnys._progress import Advance, silent
from skdtwnys._search.approximate.projection import Projection, best_variant, variants
from skdtwnys._search.approximate.vector_index import SMALLEST_INDEXED, VectorIndex

CHOICE_PROBES = 48
_CHOICE_SAMPLE = 1500
FIRST_ROUND = 64
_LAST_REFIT = 2048  # more measurements than this barely improve a query's weights
_RIDGE = 20.0


@dataclass(frozen=True)
class Sketch:
    landmarks: np.ndarray
    projection: Projection
    features: np.ndarray  # of the series that were stored when it was built
    first_round: int  # series that a walk examines before it first refits its weights
    last_refit: int  # and after which it no longer does
    ridge: float  # its first weights count for as much as this many measurements
    vector_index: VectorIndex | None = None

    @cached_property
    def tiles(self) -> np.ndarray:
        """A second copy of the features, while it is small: a lone query scans it faster."""
        features = self.features
        return tiled(features) if len(features) < SMALLEST_INDEXED else np.empty(0, np.float32)

    def suits(self, k: int) -> bool:
        """Whether k neighbours are few enough for a ranking to save work."""
        return 16 * k < len(self.features)

    def place(self, measure: Measure, queries: Packed, series: Packed) -> np.ndarray:
        """The features that the queries would have if they were stored."""
        lists = against_all(np.arange(count(queries)), self.landmarks)
        return self.projection.features(measure.costs(queries, series, lists))

    def to_state(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)} | {
            "projection": self.projection.to_state(),
            "vector_index": self.vector_index and self.vector_index.to_state(),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        built: dict[str, Any] = {
            "landmarks": np.array(state["landmarks"]),
            "projection": Projection.from_state(state["projection"]),
            "features": frozen(state["features"]),
            "vector_index": state["vector_index"]
            and VectorIndex.from_state(state["vector_index"], state["features"]),
        }
        return cls(**state | built)


def build_sketch(
    measure: Measure,
    series: Packed,
    shuffled: np.ndarray,
    n_landmarks: int,
    method: str,
    n_components: int,
    threads: int,
    advance: Advance,
) -> Sketch:
    """Landmarks are the first of `shuffled`; the next few choose the variant of the embedding."""
    landmarks = shuffled[:n_landmarks].copy()
    order = np.roll(shuffled, -n_landmarks)
    probes = order[: min(CHOICE_PROBES, len(order) // 2)]
    sample = order[len(probes) : len(probes) + _CHOICE_SAMPLE]

    def costs(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return _tabulate(measure, series, rows, columns, lambda block: block, threads, silent)

    among_landmarks = costs(landmarks, landmarks)
    symmetric = among_landmarks / 2 + among_landmarks.T / 2  # a callable metric need not be
    projection, *others = projections = variants(symmetric, method, n_components)
    sample_costs = costs(sample, landmarks)
    if others and len(probes):
        tables = sample_costs, costs(probes, landmarks), costs(probes, sample)
        projection = best_variant(projections, *tables)

    known = projection.features(sample_costs)
    features = np.empty((count(series), known.shape[1]), np.float32)
    features[sample] = known
    advance(len(sample) * len(landmarks))
    rest = np.delete(np.arange(count(series)), sample)
    for start, stop in spans(len(rest), 2**16):
        ids = rest[start:stop]
        features[ids] = _tabulate(
            measure, series, ids, landmarks, projection.features, threads, advance
        )
    return Sketch(landmarks, projection, frozen(features), *pace(len(features)), _RIDGE)


def pace(n: int) -> tuple[int, int]:
    """The `first_round` and `last_refit` for a collection of this size."""
    # Larger collections need longer shortlists, so they skip the smallest rounds.
    first_round = FIRST_ROUND << min(3, int(math.log2(max(1, n / 2000)) / 2))
    # A round that is learnt from cannot abandon any series, so only the early ones are.
    return first_round, min(_LAST_REFIT, max(256, n // 32))


def _tabulate(
    measure: Measure,
    series: Packed,
    rows: np.ndarray,
    columns: np.ndarray,
    reduce: Callable[[np.ndarray], np.ndarray],
    threads: int,
    advance: Advance,
) -> np.ndarray:
    """Costs from `rows` to `columns`, each block of rows reduced as soon as it is computed."""
    cells = measure.typical_cells(series, series)
    pairs = min(measure.backend.block_cells / cells, measure.backend.block_pairs)
    blocks = [rows[slice(*span)] for span in spans(len(rows), 1 + int(pairs / len(columns)))]

    def work(block: np.ndarray) -> np.ndarray:
        return reduce(measure.costs(series, series, against_all(block, columns)))

    results = []
    for result in run_blocks(work, blocks, threads):
        results.append(result)
        advance(len(result) * len(columns))
    return np.concatenate(results)
