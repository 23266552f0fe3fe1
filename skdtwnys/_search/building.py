"""Build an index. Every choice here rests on counts, never on timings."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from skdtwnys._engine.packed import shuffled_ids, take
from skdtwnys._engine.sifting import swept_share
from skdtwnys._kernels.layout import Packed
from skdtwnys._memory import check_memory
from skdtwnys._progress import Advance, progress, silent
from skdtwnys._search.approximate.calibration import (
    Calibration,
    after_one_round,
    endless_rule,
    needed_margins,
    true_distances_without,
    with_noise,
)
from skdtwnys._search.approximate.sketch import Sketch, build_sketch
from skdtwnys._search.approximate.stopping import MOST_K
from skdtwnys._search.approximate.vector_index import SMALLEST_INDEXED, VectorIndex
from skdtwnys._search.collection import Screen
from skdtwnys._search.index import Index, Settings
from skdtwnys._search.matches import Goal
from skdtwnys._search.scan import settle
from skdtwnys._search.strategies import search_adaptively, search_shortlist
from skdtwnys._search.work import CUTOFF_LANDMARKS, Work
from skdtwnys.embedding._landmarks import check_landmark_count

SMALLEST_EMBEDDED = 2000
_LANDMARKS = 128  # with half as many, recall can fail in the tails of a collection
_COMPONENTS = 46  # with two more features, a whole number of vectors
_FOR_A_CUTOFF = CUTOFF_LANDMARKS, 30
_PLAIN_PROBES, _NOISY_PROBES, _HELD_OUT_PROBES = 128, 96, 64
_SIFTED_SAMPLE = 512


def build_index(settings: Settings, series: Packed, random: np.random.RandomState) -> Index:
    measure = settings.measure
    measure.metric.constants(series.channels)  # raises if they do not suit the channels
    index = Index.of(series, measure.metric)
    n = index.built_size
    if settings.n_candidates is None and (
        n < SMALLEST_EMBEDDED or (settings.recall == 1 and not measure.backend.is_compiled)
    ):
        return index
    shuffled = shuffled_ids(index.collection.series, random)
    sources = shuffled[::-1]  # from the far end, away from the landmarks and the variant's probes
    held_out, sources = sources[:_HELD_OUT_PROBES], sources[_HELD_OUT_PROBES:]

    if settings.n_candidates is not None:
        usual = _LANDMARKS if n < 40_000 else 2 * _LANDMARKS  # a shortlist cannot refit its ranking
        sketch = _sketch(index, settings, shuffled, (usual, _COMPONENTS))
        index = index.with_sketch(sketch)
        return replace(index, recall=_shortlist_recall(index, sketch, settings, held_out))
    if settings.recall == 1:
        return index.with_sketch(_sketch(index, settings, shuffled, _FOR_A_CUTOFF))

    with progress(settings.verbose, "Trial queries", len(held_out)) as advance:
        truth = _true_distances(index, settings, held_out, advance)
    work = _work(index, settings, held_out, truth, sources[:_SIFTED_SAMPLE])
    if not work.favours_walk(settings.n_landmarks or _LANDMARKS):
        return index.with_sketch(_sketch(index, settings, shuffled, _FOR_A_CUTOFF))
    sketch = _sketch(index, settings, shuffled, (_LANDMARKS, _COMPONENTS))
    index = index.with_sketch(sketch)
    with progress(settings.verbose, "Calibrating", _PLAIN_PROBES + _NOISY_PROBES) as advance:
        calibration = _calibrate(index, sketch, settings, sources, random, advance)
    return _adopt_if_faster(index, sketch, calibration, settings, held_out, truth, work)


def _sketch(
    index: Index, settings: Settings, shuffled: np.ndarray, usual: tuple[int, int]
) -> Sketch:
    n, (usual_landmarks, usual_components) = len(shuffled), usual
    n_landmarks = min(n, settings.n_landmarks or usual_landmarks)
    check_landmark_count(n_landmarks)
    n_components = min(settings.n_components or usual_components, n_landmarks)
    what = f"An index of {n:,} series with {n_components:,} components"
    check_memory(8 * n * n_components, what, "Lower n_components.")
    with progress(settings.verbose, "Embedding", n * n_landmarks) as advance:
        sketch = build_sketch(
            *index.collection.screened(settings.measure),
            shuffled,
            n_landmarks,
            settings.method,
            n_components,
            settings.threads,
            advance,
        )
    if n < SMALLEST_INDEXED or settings.n_candidates is not None:
        return sketch
    return replace(sketch, vector_index=VectorIndex.of(sketch.features))


def _over_probes(
    work: Callable[[Screen, np.ndarray], np.ndarray],
    index: Index,
    settings: Settings,
    sources: np.ndarray,
    advance: Advance,
    probes: Packed | None = None,
) -> np.ndarray:
    probes = probes or take(index.collection.series, sources)

    def on_block(block: Packed, at: slice) -> np.ndarray:
        return work(Screen(index.collection, settings.measure, block), sources[at])

    return np.concatenate(list(index.map_blocks(on_block, settings, probes, advance)))


def _true_distances(
    index: Index, settings: Settings, sources: np.ndarray, advance: Advance
) -> np.ndarray:
    def nearest(screen: Screen, own: np.ndarray) -> np.ndarray:
        return true_distances_without(screen, None, own, min(settings.k, MOST_K))

    return _over_probes(nearest, index, settings, sources, advance)


def _work(
    index: Index, settings: Settings, sources: np.ndarray, truth: np.ndarray, sample: np.ndarray
) -> Work:
    """See how much of a scan the bounds would spare the probes."""
    screen = Screen(index.collection, settings.measure, take(index.collection.series, sources))
    if not screen.measure.can_sift:
        return Work.of(settings.measure, index.collection)
    cutoffs = screen.cutoffs(np.arange(len(sources)), screen.cost_of(truth[:, -1]))
    share = swept_share(screen.measure, screen.queries, screen.series, sample, cutoffs)
    return Work.of(settings.measure, index.collection, share)


def _calibrate(
    index: Index,
    sketch: Sketch,
    settings: Settings,
    sources: np.ndarray,
    random: np.random.RandomState,
    advance: Advance,
) -> Calibration:
    plain, noisy = sources[:_PLAIN_PROBES], sources[_PLAIN_PROBES:][:_NOISY_PROBES]

    def first_round(screen: Screen, own: np.ndarray) -> np.ndarray:
        return after_one_round(screen, sketch, own)

    spreads, isolation, worst = _over_probes(first_round, index, settings, plain, silent).T
    rule = endless_rule(spreads, isolation, settings.method)

    def needs(screen: Screen, own: np.ndarray) -> np.ndarray:
        return needed_margins(screen, sketch, own, rule)

    disturbed = with_noise(take(index.collection.series, noisy), random)
    groups = [
        _over_probes(needs, index, settings, plain, advance),
        _over_probes(needs, index, settings, noisy, advance, disturbed),
    ]
    head_starts = (worst - isolation) / np.hypot(spreads, rule.usual_spread)
    return Calibration.from_needs(groups, settings.recall, rule, head_starts)


def _found_share(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return (found.reshape(truth.shape) <= truth[:, -1:]).mean(axis=1)


def _shortlist_recall(
    index: Index, sketch: Sketch, settings: Settings, sources: np.ndarray
) -> float:
    k, size = min(settings.k, len(index.collection) - 1), settings.n_candidates or 0
    if k == 0:
        return 1.0

    def recalls(screen: Screen, own: np.ndarray) -> np.ndarray:
        contenders = search_shortlist(screen, Goal(k + 1), sketch, size + 1)
        found = settle(screen, contenders, Goal(k + 1)).without(own, k)
        return _found_share(found.distances, true_distances_without(screen, sketch, own, k))

    return float(_over_probes(recalls, index, settings, sources, silent).mean())


def _adopt_if_faster(
    index: Index,
    sketch: Sketch,
    calibration: Calibration,
    settings: Settings,
    sources: np.ndarray,
    truth: np.ndarray,
    work: Work,
) -> Index:
    """Try the calibrated search on fresh probes, and keep it if it saves enough of a scan."""
    k = truth.shape[1]
    rule = calibration.rule(settings.recall, k)
    if rule is None:
        return index

    def trial(screen: Screen, own: np.ndarray) -> np.ndarray:
        contenders, examined, scanned = search_adaptively(screen, Goal(k), sketch, rule, own)
        found = settle(screen, contenders, Goal(k)).distances.reshape(-1, k)
        found[scanned] = 0  # a scan meets the source too, and is exact anyway
        return np.column_stack([examined, scanned, found])

    trials = _over_probes(trial, index, settings, sources, silent)
    if not work.favours_walk(len(sketch.landmarks), *trials[:, :2].mean(axis=0)):
        return index
    recall = float(_found_share(trials[:, 2:], truth).mean())
    return replace(index, calibration=calibration, recall=recall)
