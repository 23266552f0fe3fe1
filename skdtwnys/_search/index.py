"""The search core under every neighbours estimator: what is stored, and how a query is routed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from skdtwnys._engine.measures import Measure
from skdtwnys._engine.metrics.base import Metric
from skdtwnys._engine.packed import count, section
from skdtwnys._engine.schedule import run_blocks, spans, working_bytes
from skdtwnys._kernels.layout import Packed
from skdtwnys._progress import Advance, progress
from skdtwnys._search.approximate.calibration import Calibration
from skdtwnys._search.approximate.copies import copies, hash_table
from skdtwnys._search.approximate.sketch import Sketch
from skdtwnys._search.approximate.stopping import MOST_K
from skdtwnys._search.collection import Collection, Screen
from skdtwnys._search.growing import Growing
from skdtwnys._search.matches import Goal, Matches
from skdtwnys._search.scan import LEAST_CHUNK, brute_force, settle
from skdtwnys._search.strategies import search_adaptively, search_exactly, search_shortlist
from skdtwnys._validation import resolve_threads

_BLOCK_QUERIES = 128
_SMALL_JOB = 2**19  # cells


class Settings(NamedTuple):
    """An estimator's parameters, checked."""

    measure: Measure
    k: int
    recall: float
    n_candidates: int | None
    method: str
    n_components: int | None  # None: automatic
    n_landmarks: int | None
    n_jobs: int | None
    threads: int
    verbose: bool

    def on_this_machine(self) -> Settings:
        """For a worker, whose cores and GPU are not those of its client."""
        self.measure.backend.check_available()
        return self._replace(threads=resolve_threads(self.n_jobs))

    def with_room_for_self(self) -> Settings:
        """For queries that are stored series, and so find themselves."""
        return self._replace(k=self.k + 1, n_candidates=self.n_candidates and self.n_candidates + 1)


@dataclass(frozen=True)
class Index:
    collection: Collection
    sketch: Sketch | None = None
    hashes: np.ndarray | None = None  # of the series in the sketch
    calibration: Calibration | None = None  # None where the exact search is the better one
    recall: float = 1.0
    built_size: int = 0
    originals: tuple[Growing, Growing] | None = None  # values and offsets, if the metric prepares

    @classmethod
    def of(cls, series: Packed, metric: Metric) -> Self:
        originals = (Growing(series.values), Growing(series.offsets)) if metric.prepares else None
        collection = Collection.of(metric.prepared(series))
        return cls(collection, built_size=len(collection), originals=originals)

    @property
    def stored(self) -> Packed:
        """The series as the user gave them."""
        series = self.collection.series
        if not self.originals:
            return series
        return Packed(self.originals[0].array, self.originals[1].array, series.channels)

    def extended(self, series: Packed, metric: Metric) -> Self:
        collection, originals = self.collection.extended(metric.prepared(series)), self.originals
        if originals:
            values, offsets = originals
            new_offsets = series.offsets[1:] + len(values.array)
            originals = values.extended(series.values), offsets.extended(new_offsets)
        return replace(self, collection=collection, originals=originals)

    def for_another(self, metric: Metric) -> Index:
        """For a new metric or window, only the stored series are still of use."""
        if metric.prepares or self.originals:
            return replace(Index.of(self.stored, metric), built_size=0)
        return Index(self.collection)

    def search(self, settings: Settings, queries: Packed, goal: Goal) -> Matches:
        if settings.n_candidates is not None and self.sketch is None:
            raise ValueError(
                "n_candidates needs an embedding, and none was built for these parameters: "
                "fit again."
            )

        def answer(block: Packed, _: slice) -> Matches:
            return self.answer(settings, block, goal)

        queries = settings.measure.metric.prepared(queries)
        with progress(settings.verbose, "Queries", count(queries)) as advance:
            return Matches.collected(self.map_blocks(answer, settings, queries, advance))

    def answer(self, settings: Settings, queries: Packed, goal: Goal) -> Matches:
        sketch, k, n = self.sketch, goal.k or MOST_K, len(self.collection)
        series = self.collection.series
        # Screening a small job saves less than it costs. Its size depends on the batch, so it
        # may choose only between exact searches.
        is_small = len(queries.values) * len(series.values) < _SMALL_JOB and not self.calibration
        if settings.n_candidates is None and (is_small or n <= 2 * (goal.k or 0) + 24):
            return brute_force(settings.measure, queries, series, goal)
        screen = Screen(self.collection, settings.measure, queries)
        rule = self.calibration.rule(settings.recall, k) if self.calibration else None
        if sketch is not None and settings.n_candidates is not None and goal.k is not None:
            contenders = search_shortlist(screen, goal, sketch, settings.n_candidates)
        elif sketch is not None and rule is not None and sketch.suits(k):
            contenders = search_adaptively(screen, goal, sketch, rule)[0]
        else:
            return search_exactly(screen, goal, sketch)
        assert self.hashes is not None
        rows, ids = copies(self.hashes, queries, k)
        if len(rows):
            contenders = np.union1d(contenders, rows * n + ids)
        return settle(screen, contenders, goal)

    def map_blocks[Result](
        self,
        work: Callable[[Packed, slice], Result],
        settings: Settings,
        queries: Packed,
        advance: Advance,
    ) -> Iterator[Result]:
        """Apply `work` to blocks of queries, sized for memory, threads and a prompt Ctrl-C."""
        measure, series, n = settings.measure, self.collection.series, len(self.collection)
        size = 1
        if count(queries) > 1:
            cells = measure.typical_cells(queries, series)
            largest_step = cells * min(n, max(LEAST_CHUNK, settings.n_candidates or n // 32))
            memory = min(working_bytes(), 2**27) / settings.threads
            size = min(
                _BLOCK_QUERIES,
                -(-count(queries) // (settings.threads * min(settings.threads, 2))),
                max(
                    1, int(min(16 * measure.backend.block_cells / largest_step, memory / (12 * n)))
                ),
            )

        def run(span: tuple[int, int]) -> tuple[Result, int]:
            block = queries if size >= count(queries) else section(queries, *span)
            return work(block, slice(*span)), count(block)

        blocks = spans(count(queries), size)
        for result, done in run_blocks(run, blocks, min(settings.threads, len(blocks))):
            advance(done)
            yield result

    def __reduce__(self) -> tuple[Any, ...]:
        return Index.from_state, (self.to_state(),)

    def to_state(self) -> dict[str, Any]:
        return {
            "collection": self.collection.to_state(),
            "sketch": self.sketch and self.sketch.to_state(),
            "hashes": self.hashes,
            "calibration": self.calibration and self.calibration.to_state(),
            "recall": self.recall,
            "built_size": self.built_size,
            "originals": self.originals and [part.array for part in self.originals],
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        collection, hashes = Collection.from_state(state["collection"]), state["hashes"]
        sketch = state["sketch"] and Sketch.from_state(state["sketch"])
        if sketch and hashes is None:
            hashes = hash_table(collection.series, len(sketch.features))
        calibration = state["calibration"] and Calibration.from_state(state["calibration"])
        originals = state["originals"] and tuple(map(Growing, state["originals"]))
        return cls(
            collection, sketch, hashes, calibration, state["recall"], state["built_size"], originals
        )
