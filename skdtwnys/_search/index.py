"""The search core under every neighbours estimator: what is stored, and how a query is routed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from skdtwnys._engine.measures import Measure
from skdtwnys._engine.metrics.base import Metric
from skdtwnys._engine.packed import count, section, take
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
from skdtwnys._search.roster import Roster, Subset
from skdtwnys._search.scan import LEAST_CHUNK, brute_force, settle
from skdtwnys._search.strategies import search_adaptively, search_exactly, search_shortlist
from skdtwnys._search.work import Work
from skdtwnys._validation import resolve_threads

_BLOCK_QUERIES = 128
_SMALL_JOB = 2**19  # cells
_LEAST_RANKED, _LEAST_RANKED_SHARE = 1500, 1 / 8  # of a subset that is worth ranking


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
    roster: Roster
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
        return cls(
            collection, Roster(len(collection)), built_size=len(collection), originals=originals
        )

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
        roster = self.roster.extended(count(series))
        return replace(self, collection=collection, roster=roster, originals=originals)

    def with_sketch(self, sketch: Sketch) -> Self:
        hashes = hash_table(self.collection.series, len(sketch.features))
        return replace(self, sketch=sketch, hashes=hashes)

    def series_at(self, indices: np.ndarray) -> Packed:
        return take(self.stored, self.roster.find(indices)[0])

    @property
    def remaining(self) -> Packed:
        roster = self.roster
        return take(self.stored, roster.remaining.rows) if len(roster.removed) else self.stored

    def for_another(self, metric: Metric) -> Index:
        """For a new metric or window, only the stored series are still of use."""
        if metric.prepares or self.originals:
            return replace(Index.of(self.stored, metric), roster=self.roster, built_size=0)
        return Index(self.collection, self.roster)

    def search(self, settings: Settings, queries: Packed, goal: Goal) -> Matches:
        if settings.n_candidates is not None and self.sketch is None:
            raise ValueError(
                "n_candidates needs an embedding, and none was built for these parameters: "
                "fit again."
            )

        subset = self.roster.subset(goal.among)
        if subset is not None and not len(subset):
            return Matches.none(count(queries), np.result_type(queries.values, self.stored.values))

        sketch = self._sketch_for(subset, settings)

        def answer(block: Packed, _: slice) -> Matches:
            return self._answer(settings, block, goal, subset, sketch)

        queries = settings.measure.metric.prepared(queries)
        with progress(settings.verbose, "Queries", count(queries)) as advance:
            found = Matches.collected(self.map_blocks(answer, settings, queries, advance))
        return Matches(found.counts, self.roster.indices_of(found.ids), found.distances)

    def _answer(
        self,
        settings: Settings,
        queries: Packed,
        goal: Goal,
        subset: Subset | None,
        sketch: Sketch | None,
    ) -> Matches:
        k, n, series = goal.k or MOST_K, len(self.collection), self.collection.series
        size = n if subset is None else len(subset)
        # Screening a small job saves less than it costs. Its size depends on the batch, so it
        # may choose only between exact searches.
        cells = len(queries.values) * len(series.values) * size / n
        is_small = cells < _SMALL_JOB and not (self.calibration and sketch)
        is_shortlist = sketch is not None and settings.n_candidates is not None
        if not is_shortlist and (is_small or size <= 2 * (goal.k or 0) + 24):
            ids = np.arange(n) if subset is None else subset.rows
            return brute_force(settings.measure, queries, series, ids, goal)
        screen = Screen(self.collection, settings.measure, queries, subset)
        rule = self.calibration.rule(settings.recall, k) if self.calibration else None
        if sketch is not None and settings.n_candidates is not None and goal.k is not None:
            contenders = search_shortlist(screen, goal, sketch, settings.n_candidates)
        elif sketch is not None and rule is not None and sketch.suits(k):
            contenders = search_adaptively(screen, goal, sketch, rule)[0]
        else:
            return search_exactly(screen, goal, sketch)
        assert self.hashes is not None
        rows, ids = copies(self.hashes, queries, k, subset)
        if len(rows):
            contenders = np.union1d(contenders, rows * n + ids)
        return settle(screen, contenders, goal)

    def _sketch_for(self, subset: Subset | None, settings: Settings) -> Sketch | None:
        """A small subset is scanned: that is quick, and no calibration vouches for its ranking."""
        if subset is None or self.sketch is None:
            return self.sketch
        embedded = len(self.sketch.features)
        least = max(_LEAST_RANKED, embedded * _LEAST_RANKED_SHARE, settings.n_candidates or 0)
        size = int(subset.rows.searchsorted(embedded))
        if size < least or settings.n_candidates:
            return None if size < least else self.sketch
        work = Work.of(settings.measure, self.collection)
        walk = work.of_walk(len(self.sketch.landmarks))
        return self.sketch if walk < work.of_scan(size) else None

    def map_blocks[Result](
        self,
        work: Callable[[Packed, slice], Result],
        settings: Settings,
        queries: Packed,
        advance: Advance,
    ) -> Iterator[Result]:
        """Apply `work` to blocks of queries, sized for memory, threads and a prompt Ctrl-C."""
        total = count(queries)
        size = 1 if total == 1 else self._block_size(settings, queries)
        if size >= total:
            yield work(queries, slice(total))
            advance(total)
            return

        def run(span: tuple[int, int]) -> tuple[Result, int]:
            block = section(queries, *span)
            return work(block, slice(*span)), count(block)

        blocks = spans(total, size)
        for result, done in run_blocks(run, blocks, min(settings.threads, len(blocks))):
            advance(done)
            yield result

    def _block_size(self, settings: Settings, queries: Packed) -> int:
        measure, threads, n = settings.measure, settings.threads, len(self.collection)
        cells = measure.typical_cells(queries, self.collection.series)
        largest_step = cells * min(n, max(LEAST_CHUNK, settings.n_candidates or n // 32))
        memory = min(working_bytes(), 2**27) / threads
        affordable = int(min(16 * measure.backend.block_cells / largest_step, memory / (12 * n)))
        shared_out = -(-count(queries) // (threads * min(threads, 2)))
        return min(_BLOCK_QUERIES, shared_out, max(1, affordable))

    def __reduce__(self) -> tuple[Any, ...]:
        return Index.from_state, (self.to_state(),)

    def to_state(self) -> dict[str, Any]:
        return {
            "collection": self.collection.to_state(self.roster),
            "roster": self.roster.to_state(),
            "sketch": self.sketch and self.sketch.to_state(),
            "hashes": self.hashes,
            "calibration": self.calibration and self.calibration.to_state(),
            "recall": self.recall,
            "built_size": self.built_size,
            "originals": self.originals
            and [self.roster.blanked(*self.stored[:2]), self.stored.offsets],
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
            collection,
            Roster.from_state(state["roster"]),
            sketch,
            hashes,
            calibration,
            state["recall"],
            state["built_size"],
            originals,
        )
