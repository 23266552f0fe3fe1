"""Every kind of search against brute force, however the recording is cut into blocks."""

from unittest.mock import patch

import naive
import naive_matches
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from tslearn.metrics import dtw_subsequence_path

from skdtwnys._subsequence import ledger
from skdtwnys.subsequence import find_matches

KINDS = [{"length": each, "normalize": on} for each in ("fixed", "free") for on in (True, False)]


def walk(n, channels=1, seed=0):
    return naive.walks(1, n, n, channels, seed)[0]


def find_in_blocks(size, *arguments, **how):
    with patch.object(ledger, "_even_size", return_value=size):
        return find_matches(*arguments, **how)


def assert_exact(query, recording, block=10**6, n_jobs=None, **how):
    found = find_in_blocks(block, query, recording, n_jobs=n_jobs, **how)
    starts, stops, distances = naive_matches.matches(query, recording, **how).T
    assert_allclose(found.distances, distances, rtol=1e-12)
    assert_array_equal([found.starts, found.stops], [starts, stops])


@pytest.mark.parametrize("kind", KINDS, ids=str)
@given(
    seed=naive.seeds,
    m=st.integers(1, 12),
    channels=st.integers(1, 2),
    window=naive.windows,
    goal=st.sampled_from([{}, {"n_matches": 4}, {"radius": 2.0}, {"n_matches": 99}]),
    overlap=st.sampled_from([0, 0.25, 0.5, 0.9]),
    block=st.integers(3, 60),
)
def test_short_recordings_with_gaps(kind, seed, m, channels, window, goal, overlap, block):
    query, recording = walk(m, channels, seed + 1), walk(50, channels, seed)
    recording[seed % 70 : seed % 70 + 2, -1] = np.nan
    if seed % 3 == 0:  # ties and flat stretches
        query, recording = query.round(), (recording / 2).round()
    assert_exact(
        query, recording, block, 1 + seed % 2, window=window, overlap=overlap, **goal, **kind
    )


@given(naive.seeds, st.integers(30, 300), st.integers(1, 2), naive.windows, st.booleans())
def test_queries_long_enough_for_every_screen(seed, m, channels, window, normalize):
    rng = np.random.default_rng(seed)
    recording = walk(2500, channels, seed) + rng.choice([0, 2]) * rng.normal(size=(2500, 1))
    query = recording[900 : 900 + m] + rng.choice([0, 0.1, 1]) * walk(m, channels, seed + 1)
    how = {"window": window, "normalize": normalize, "n_matches": rng.choice([1, 3, 8])}
    assert_exact(query, recording, rng.choice([400, 2500]), **how)


@pytest.mark.parametrize("m", [63, 128, 530])
@pytest.mark.parametrize("window", [0, 1, 7, 0.2])
def test_no_screen_drops_a_window_that_is_just_within_the_radius(m, window):
    recording = np.repeat(np.random.default_rng(m).normal(size=150), 8) + walk(1200)[:, 0] / 9
    query = recording[333 : 333 + m] + np.linspace(0, 0.3, m)
    distances = [each[0] for each in naive_matches.candidates(query, recording, window)]
    for rank in (0, 5, 300):
        how = {"radius": distances[rank], "window": window, "overlap": 0.9999}
        assert_array_equal(find_matches(query, recording, **how).distances, distances[: rank + 1])


def troubled(trouble):
    x, steps = walk(3000)[:, 0], np.arange(3000)
    return {
        "offset": x + 1e9,
        "drift": x + 1e4 * steps,
        "spike": np.where(steps == 700, 1e200, x),
        "level shifts": x + 1e9 * (steps // 500 % 2),
        "flat": np.where(steps // 400 % 2, x, 0.3),
        "flat but for rounding": np.where(steps // 400 % 2, x, 0.3 + steps % 2 * 5.6e-17),
        "specks": np.where(steps // 400 % 3, x, x * 1e-250),
        "tiny": x * 1e-200,
        "huge": x * 1e200,
        "gaps": np.where(steps % 150 == 0, np.nan, x),
    }[trouble]


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize(
    "trouble",
    [
        *("offset", "drift", "spike", "level shifts", "flat", "flat but for rounding"),
        *("specks", "tiny", "huge", "gaps"),
    ],
)
def test_real_signals(trouble, normalize):
    recording = troubled(trouble)
    for start in (1220, 1360, 2590):
        query = recording[start : start + 100] * (1 + 1e-9 * np.sin(np.arange(100)))
        assert_exact(query, recording, 1700, n_matches=5, normalize=normalize)


@pytest.mark.parametrize("trouble", ["offset", "spike", "flat", "tiny", "huge", "gaps"])
def test_real_signals_at_free_length(trouble):
    recording = troubled(trouble)[670:820]
    query = recording[60:72] * (1 + 1e-9 * np.sin(np.arange(12)))
    for normalize in (True, False):
        assert_exact(query, recording, 64, n_matches=3, length="free", normalize=normalize)


@pytest.mark.parametrize("kind", KINDS, ids=str)
@given(naive.seeds, st.integers(3, 24), st.sampled_from([1, 2, 9]), st.sampled_from([40, 999]))
def test_idle_stretches_tie(kind, seed, m, n_matches, block):
    rng = np.random.default_rng(seed)
    levels = rng.integers(3, size=(8, 1 + seed % 2))
    recording = levels.repeat(rng.choice([1, 15, 16, 17, 40], 8), axis=0)[:130].astype(float)
    recording = np.r_[recording, np.ones((24, levels.shape[1]))]
    query = rng.integers(1 + seed % 3, size=(m, levels.shape[1])).astype(float)
    assert_exact(query, recording, block, n_matches=n_matches, **kind)


def test_an_idle_recording_is_not_measured_window_by_window(pairs):
    recording = (np.arange(50_000) % 20_000 == 0).astype(float)
    assert len(find_matches(walk(100), recording, n_matches=9)) == 9
    assert sum(pairs) < 1000


@pytest.mark.parametrize("channels", [1, 3])
def test_free_length_on_raw_values_is_tslearns(channels):
    query, recording = walk(40, channels, seed=1), walk(30_000, channels) % 9
    path, distance = dtw_subsequence_path(query, recording)
    found = find_matches(query, recording, length="free", normalize=False)
    assert (found.starts[0], found.stops[0] - 1) == (path[0][1], path[-1][1])
    assert found.distances[0] == pytest.approx(distance)


@pytest.mark.parametrize("block", [7, 100])
def test_a_span_is_no_longer_than_its_limit(block):
    query, recording = np.array([0.0, 5, 9]), np.r_[walk(20)[:, 0], 0, [5] * 30, 9, 1, 4, 8]
    with patch.multiple("skdtwnys._subsequence.spans", LONGEST_STRETCH=4, LEAST_LONGEST=1):
        found = find_in_blocks(block, query, recording, n_matches=5, **KINDS[3])
    expected = naive_matches.matches(query, recording, 5, longest=12, **KINDS[3])
    assert_allclose(np.c_[found.starts, found.stops, found.distances], expected)


@pytest.mark.parametrize("stretch", [0.5, 0.62, 0.85, 1, 1.3, 1.75, 2])
def test_a_stretched_copy_is_found_at_any_level_and_size(stretch):
    rng, query, size = np.random.default_rng(0), walk(100, seed=5), round(100 * stretch)
    recording = walk(20_000)
    copy = 3 * naive_matches.stretched(query, size) + rng.normal(0, 0.3, (size, 1))
    recording[7000 : 7000 + size] = copy + recording[7000] - copy[0]
    recording[7000 + size :] += recording[6999 + size] - recording[7000 + size]
    found = find_matches(query, recording, length="free")
    assert_allclose([found.starts[0], found.stops[0]], [7000, 7000 + size], atol=0.05 * size)


@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize("levels", [0, 1e9], ids=["alike", "far apart"])
def test_many_short_recordings_give_the_best_of_their_own_matches(kind, levels):
    query = walk(9, 2, 99).round()
    recordings = [walk(20 + 7 * (at % 5), 2, at % 8).round() for at in range(12)]  # some are copies
    recordings = [each + levels * (at // 3) for at, each in enumerate(recordings)]
    found = find_in_blocks(150, query, recordings, n_matches=15, **kind)
    expected = sorted(
        (distance, stop - start, at, start)
        for at, each in enumerate(recordings)
        for start, stop, distance in naive_matches.matches(query, each, n_matches=15, **kind)
    )
    distances, *places = np.transpose(expected[:15])
    assert_allclose(found.distances, distances, rtol=1e-12)
    assert_array_equal([found.stops - found.starts, found.recordings, found.starts], places)
