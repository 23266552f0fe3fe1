import matplotlib
import matplotlib.pyplot as plt
import naive
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import zscore

from skdtwnys.plotting import MatchesDisplay
from skdtwnys.subsequence import find_matches

RECORDING, QUERY = naive.walks(1, 900, 900, 2, 0)[0], naive.walks(1, 30, 30, 2, 1)[0]


@pytest.fixture(autouse=True)
def _offscreen():
    matplotlib.use("agg")
    yield
    plt.close("all")


def drawn(query, recording, **how):
    matches = find_matches(query, recording, **how)
    display = MatchesDisplay.from_matches(matches, query, recording)
    display.figure_.draw_without_rendering()
    return matches, display.ax_


@pytest.mark.parametrize("normalize", [True, False])
def test_every_match_is_drawn_in_place_and_as_it_was_compared(normalize):
    matches, axes = drawn(QUERY, RECORDING, n_matches=12, normalize=normalize)
    left, right = (panel.collections[0].get_segments()[::-1] for panel in axes[1])
    for start, stop, in_place, over in zip(matches.starts, matches.stops, left, right, strict=True):
        values = RECORDING[start:stop, 1]
        assert_array_equal(in_place.T, [np.arange(start, stop), values])
        assert_allclose(over[:, 1], zscore(values) if normalize else values)


def test_a_long_recording_keeps_its_spikes():
    recording = np.random.default_rng(0).normal(size=123_457)
    recording[[777, -1]] = 99, -77
    _, axes = drawn(QUERY[:, 0], recording)
    values = axes[0, 0].lines[0].get_ydata()
    assert (len(values) <= 20_000, values.min(), values.max()) == (True, -77, 99)


@pytest.mark.parametrize(
    ("times", "label"),
    [
        (pd.date_range("2026-01-01", periods=900, freq="s", tz="Asia/Tokyo"), "Time (Asia/Tokyo)"),
        (pd.period_range("2026-01-01", periods=900, freq="D"), "Time"),
        (pd.timedelta_range(0, periods=900, freq="ms"), "Seconds"),
    ],
)
def test_tables_give_times_and_names_that_stay_text(times, label):
    table = pd.DataFrame(RECORDING, times, [r"a $\nope{$", "b"])
    _, axes = drawn(QUERY, table, n_matches=2)
    assert (axes[0, 0].get_ylabel(), axes[1, 0].get_xlabel()) == (table.columns[0], label)
    low, high = axes[0, 0].get_xlim()
    assert all(low <= part[0, 0] < high for part in axes[0, 0].collections[0].get_segments())


def test_each_recording_with_a_match_has_its_rows():
    recordings = [RECORDING[:400, 0], RECORDING[:9, 0], RECORDING[400:, 0]]
    matches, axes = drawn(QUERY[:, 0], recordings, n_matches=30)
    counts = np.bincount(matches.recordings)
    titles = [f"{counts[at]} matches in recording {at}" for at in (0, 2)]
    assert [panel.get_title() for panel in axes[:, 0]] == titles
    assert drawn(QUERY, RECORDING, radius=0)[1][0, 0].get_title() == "0 matches"


def test_matches_of_another_recording_are_refused():
    with pytest.raises(ValueError, match="outside the recording"):
        MatchesDisplay.from_matches(find_matches(QUERY, RECORDING), QUERY, RECORDING[:20])
