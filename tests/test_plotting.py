import subprocess
import sys
from itertools import combinations, pairwise

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sensor_logs import delayed_pair
from sklearn.exceptions import NotFittedError
from sklearn.metrics import euclidean_distances
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skdtwnys import (
    BinaryLinearDynamics,
    DTWKMeans,
    DTWNeighbors,
    DTWNeighborsClassifier,
    NystromDTWEmbedding,
)
from skdtwnys.datasets import make_binary_dynamics, make_cbf
from skdtwnys.distances import dtw, pairwise_dtw
from skdtwnys.metrics import retrieval_curve
from skdtwnys.plotting import (
    ClusterDisplay,
    EigenvalueDisplay,
    EmbeddingDisplay,
    EventsDisplay,
    GraphDisplay,
    NeighborsDisplay,
    ResponseDisplay,
    RetrievalCurveDisplay,
    TransitionMatrixDisplay,
)
from skdtwnys.preprocessing import SeriesScaler, bin_events

# A formula, a formula that does not parse, and a label that legends hide.
AWKWARD = ["$x$", r"a $\nope{$", "_hidden"]
X, y = make_cbf(60, random_state=0)


@pytest.fixture(autouse=True)
def _offscreen():
    matplotlib.use("agg")
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def log():
    Q, _ = make_binary_dynamics(3000, 3, random_state=0)
    times = pd.date_range("2024-01-31", periods=len(Q), freq="min")
    return pd.DataFrame(Q, index=times, columns=AWKWARD)


@pytest.fixture(scope="module")
def dynamics(log):
    model = BinaryLinearDynamics().fit(log)
    assert model.A_.any()
    return model


def assert_shown_verbatim(display, names):
    display.figure_.draw_without_rendering()
    for name in names:
        texts = [text for text in display.figure_.findobj(Text) if name in text.get_text()]
        assert texts, name
        assert not any(text.get_parse_math() for text in texts if text.get_visible()), name


def legend_texts(display):
    return [text.get_text() for text in display.ax_.get_legend().texts]


def test_importing_the_package_does_not_load_matplotlib():
    code = "import sys, skdtwnys, skdtwnys.plotting; print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_missing_matplotlib_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"needs matplotlib.*\[plot\]"):
        EmbeddingDisplay(X).plot()


class TestNeighbors:
    def test_links_join_the_steps_of_the_windowed_alignment(self):
        search = DTWNeighbors(2, window=1).fit(X[1:])
        display = NeighborsDisplay.from_estimator(search, X[0])
        (distances,), (ids,) = search.kneighbors(X[:1])
        for panel, distance, index in zip(display.ax_[0], distances, ids, strict=True):
            query, neighbor = (line.get_ydata() for line in panel.lines)
            assert_array_equal(neighbor, X[1:][index])
            assert query.min() > neighbor.max()
            i, j = np.array(panel.collections[0].get_segments())[:, :, 0].astype(int).T
            assert np.abs(i - j).max() <= 1
            assert np.linalg.norm(X[0][i] - neighbor[j]) == pytest.approx(distance)
            assert f"series {index}\n" in panel.get_title()

    def test_channels_that_are_warped_alone_have_their_own_links(self):
        series = np.random.default_rng(0).normal(size=(4, 12, 2))
        display = NeighborsDisplay.from_estimator(
            DTWNeighbors(1, metric="msm").fit(series[1:]), series[0]
        )
        for panel, path in zip(display.ax_[:, 0], display.paths[0], strict=True):
            assert_array_equal(np.array(panel.collections[0].get_segments())[:, :, 0], path)

    def test_ragged_tables_keep_their_channel_names(self):
        rng = np.random.default_rng(0)
        tables = [pd.DataFrame(rng.normal(size=(n, 3)), columns=AWKWARD) for n in (5, 9, 30, 12)]
        search = DTWNeighbors(3).fit(tables[:3])
        names = [f"{name} id" for name in AWKWARD]
        query = tables[3][AWKWARD[::-1]]
        display = NeighborsDisplay.from_estimator(search, query, names=names)
        assert_array_equal(display.query, tables[3])
        assert [panel.get_ylabel() for panel in display.ax_[:, 0]] == AWKWARD
        assert_shown_verbatim(display, AWKWARD + names)
        assert display.plot(channels=["_hidden"]).ax_[0, 0].get_ylabel() == "_hidden"

    def test_pipeline_scales_the_query(self):
        model = make_pipeline(SeriesScaler(), DTWNeighborsClassifier(1)).fit(X, y)
        display = NeighborsDisplay.from_estimator(model, 100 * X[7] + 3)
        assert display.names == ["series 7"]
        assert dtw(display.query, display.neighbors[0]) < 1e-9

    def test_every_neighbor_and_channel_is_drawn(self):
        series = np.random.default_rng(0).normal(size=(7, 6, 8))
        display = NeighborsDisplay.from_estimator(DTWNeighbors().fit(series), series[0])
        assert display.ax_.shape == (8, 5)
        assert not display.figure_.get_suptitle()

    def test_a_caption_says_what_was_left_out(self, monkeypatch):
        monkeypatch.setattr("skdtwnys.plotting._neighbors._MOST_NEIGHBORS", 2)
        monkeypatch.setattr("skdtwnys.plotting._neighbors._MOST_CHANNELS", 1)
        series = np.random.default_rng(0).normal(size=(7, 6, 3))
        search = DTWNeighbors(4).fit(series)
        display = NeighborsDisplay.from_estimator(search, series[0])
        caption = "Nearest 2 of 4 neighbours\nFirst 1 of 3 channels"
        assert display.figure_.get_suptitle() == caption

        figure, axes = plt.subplots(1, 2)
        figure.suptitle("mine")
        display.plot(axes)
        assert figure.get_suptitle() == "mine"
        assert axes[0].get_xlabel().endswith(caption)

        asked = NeighborsDisplay.from_estimator(search, series[0], n_neighbors=3, channels=[0, 2])
        assert asked.ax_.shape == (2, 3)
        assert not asked.figure_.get_suptitle()

    @pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (0.01, 1e6), (0, 3), (0, 0)])
    def test_the_value_axis_reads_true_for_both_curves(self, scale, offset):
        series = scale * X + offset
        display = NeighborsDisplay.from_estimator(DTWNeighbors(2).fit(series[1:]), series[0])
        display.figure_.draw_without_rendering()
        panel = display.ax_[0, 0]
        for line, values in zip(panel.lines, [series[0], display.neighbors[0][:, 0]], strict=True):
            own = [tick for tick in panel.get_yticklabels() if tick.get_color() == line.get_color()]
            assert len({tick.get_text() for tick in own}) >= (2 if scale else 1)
            for tick in own:
                read = float(tick.get_text()) + line.get_ydata() - tick.get_position()[1]
                assert_allclose(read, values, rtol=0, atol=1e-6 * scale)

    def test_chosen_neighbors_and_channels_go_on_the_callers_axes(self):
        series = np.random.default_rng(0).normal(size=(12, 6, 20))
        search = DTWNeighbors(10).fit(series)
        figure, axes = plt.subplots(1, 5)
        display = NeighborsDisplay.from_estimator(
            search, series[0], n_neighbors=5, channels=[19], ax=axes
        )
        assert display.figure_ is figure
        assert_array_equal(axes[0].lines[1].get_ydata(), series[0, :, 19])

    @pytest.mark.parametrize(
        ("arguments", "message"),
        [
            ({"names": ["a"]}, "1 entries, but there are 60 stored series"),
            ({"channels": [1]}, "positions from 0 to 0"),
            ({"channels": []}, "nothing to draw"),
            ({"ax": []}, "needs 5 Axes"),
            ({"n_neighbors": 0}, "n_neighbors"),
        ],
    )
    def test_bad_arguments(self, arguments, message):
        with pytest.raises(ValueError, match=message):
            NeighborsDisplay.from_estimator(DTWNeighbors().fit(X), X[0], **arguments)

    def test_wrong_estimators(self):
        with pytest.raises(NotFittedError):
            NeighborsDisplay.from_estimator(DTWNeighbors(), X[0])
        tuned = GridSearchCV(DTWNeighborsClassifier(), {}, cv=2).fit(X, y)
        with pytest.raises(TypeError, match="best_estimator_"):
            NeighborsDisplay.from_estimator(tuned, X[0])


class TestEmbedding:
    def test_each_label_gets_its_own_points(self):
        embedding, labels = NystromDTWEmbedding(3).fit(X), np.array(AWKWARD)[y]
        display = EmbeddingDisplay.from_estimator(embedding, X, labels, components=(2, 0))
        assert legend_texts(display) == sorted(AWKWARD)
        for name, points in zip(sorted(AWKWARD), display.ax_.collections, strict=True):
            assert_allclose(points.get_offsets(), embedding.transform(X)[labels == name][:, [2, 0]])
        assert_shown_verbatim(display, AWKWARD)

    def test_rare_labels_share_an_entry_and_no_point_is_lost(self):
        labels = [f"word {n}" for n in range(80)] + ["word 79"] * 20
        display = EmbeddingDisplay(np.ones((100, 2)), labels=labels).plot()
        assert "word 79" in legend_texts(display)
        assert legend_texts(display)[49:] == ["31 others"]
        assert sum(len(points.get_offsets()) for points in display.ax_.collections) == 100

    @pytest.mark.parametrize(
        ("labels", "legend"),
        [
            ([10, 9, 10], ["9", "10"]),
            ([1.0, np.nan, np.nan], ["1.0", "nan"]),
            (["b", None, "a"], ["None", "a", "b"]),
            (pd.Series(["b", "a", "b"], index=[7, 5, 3], dtype="category"), ["a", "b"]),
        ],
    )
    def test_kinds_of_label(self, labels, legend):
        assert legend_texts(EmbeddingDisplay(X[:3], labels=labels).plot()) == legend

    def test_numeric_target_gets_a_colour_bar(self):
        (points,) = EmbeddingDisplay(X, labels=X[:, 5]).plot().ax_.collections
        assert points.colorbar is not None
        assert_array_equal(points.get_array(), X[:, 5])

    def test_bad_arguments(self):
        with pytest.raises(ValueError, match="two components"):
            EmbeddingDisplay(X[:, :1]).plot()
        with pytest.raises(ValueError, match="from 0 to 31"):
            EmbeddingDisplay(X).plot(components=(0, 32))
        with pytest.raises(ValueError, match="59 entries, but there are 60 series"):
            EmbeddingDisplay(X, labels=y[1:]).plot()


class TestRetrievalCurve:
    def test_curve_judges_the_embedding_under_its_own_window(self):
        collection, queries = X[10:], X[:10]
        embedding = NystromDTWEmbedding(2, window=1, random_state=0).fit(collection)
        true = pairwise_dtw(queries, collection, window=1).argsort(axis=1)[:, :5]
        gaps = euclidean_distances(embedding.transform(queries), embedding.transform(collection))
        recall, precision = retrieval_curve(true, gaps.argsort(axis=1))

        display = RetrievalCurveDisplay.from_estimator(
            embedding, collection, queries, n_neighbors=5
        )
        assert_allclose(display.line_.get_data(), [recall, precision])
        assert_allclose(display.plot(kind="shortlist").line_.get_data(), [range(1, 51), recall])

    def test_a_duplicate_of_the_true_neighbor_counts(self):
        collection = np.repeat(X[:5], 6, axis=0)
        model = make_pipeline(SeriesScaler(), NystromDTWEmbedding(4)).fit(collection)
        display = RetrievalCurveDisplay.from_estimator(model, collection, X[:5], n_neighbors=1)
        assert display.recall[0] == 1

    def test_curves_share_a_legend(self):
        _, ax = plt.subplots()
        ax.plot([0, 1], label="chance")
        for name in ["_first", None, *AWKWARD]:
            display = RetrievalCurveDisplay.from_rankings([[1]], [[0, 1]], name=name, ax=ax)
        assert legend_texts(display) == ["chance", "_first", *AWKWARD]
        assert_shown_verbatim(display, AWKWARD)

    def test_unknown_kind(self):
        with pytest.raises(ValueError, match="'precision', 'shortlist'"):
            RetrievalCurveDisplay.from_rankings([[1]], [[1]], kind="roc")


class TestEigenvalues:
    def test_true_beside_estimated(self, dynamics):
        display = EigenvalueDisplay.from_estimator(dynamics, true=[[0, 2], [-2, 0]])
        estimated, true = (dots.get_offsets().data @ [1, 1j] for dots in display.ax_.collections)
        assert_allclose(estimated, dynamics.eigenvalues_)
        assert_allclose(sorted(true, key=np.imag), [-2j, 2j], atol=1e-12)
        assert_allclose(np.hypot(*display.ax_.lines[0].get_data()), 1)
        assert display.ax_.get_ylim()[1] > 2
        assert legend_texts(display) == ["True", "Estimated"]

    def test_bad_arguments(self):
        with pytest.raises(NotFittedError):
            EigenvalueDisplay.from_estimator(BinaryLinearDynamics())
        with pytest.raises(TypeError, match=r"BinaryLinearDynamics.*got DTWNeighbors"):
            EigenvalueDisplay.from_estimator(DTWNeighbors())
        with pytest.raises(ValueError, match="true must be a square matrix"):
            EigenvalueDisplay([0.5], true=np.ones((2, 3))).plot()


class TestTransitionMatrix:
    def test_rows_are_driven_by_columns(self, dynamics):
        display = TransitionMatrixDisplay.from_estimator(dynamics)
        assert_array_equal(display.im_.get_array(), dynamics.A_)
        assert display.im_.norm(0) == 0.5
        assert (display.ax_.get_xlabel(), display.ax_.get_ylabel()) == ("From sensor", "To sensor")
        written = {text.get_position(): text.get_text() for text in display.ax_.texts}
        assert written == {(j, i): f"{a:.2f}" for (i, j), a in np.ndenumerate(dynamics.A_) if a}
        assert_shown_verbatim(display, AWKWARD)

    def test_chosen_sensors_without_their_diagonal(self):
        matrix = np.arange(9.0).reshape(3, 3)
        display = TransitionMatrixDisplay(matrix, sensor_names=AWKWARD)
        display.plot(sensors=["_hidden", 0], diagonal=False)
        assert display.im_.get_array().tolist() == [[None, 6], [2, None]]
        assert [text.get_text() for text in display.ax_.get_yticklabels()] == ["_hidden", "$x$"]
        assert matrix[2, 2] == 8

    def test_names_of_many_sensors_do_not_overlap(self):
        names = [f"sensor {n}" for n in range(200)]
        display = TransitionMatrixDisplay(np.zeros((200, 200)), sensor_names=names).plot()
        display.figure_.draw_without_rendering()
        for labels in (display.ax_.get_xticklabels(), display.ax_.get_yticklabels()):
            boxes = [label.get_window_extent() for label in labels]
            assert not any(a.overlaps(b) for a, b in pairwise(boxes))
            assert all(label.get_text() == names[max(label.get_position())] for label in labels)

    def test_bad_arguments(self, dynamics):
        with pytest.raises(ValueError, match=r"got \(2, 3\)"):
            TransitionMatrixDisplay(np.ones((2, 3))).plot()
        with pytest.raises(ValueError, match="got 'door'"):
            TransitionMatrixDisplay.from_estimator(dynamics, sensors=["door"])


class TestEvents:
    def test_panels_agree_with_the_model(self, dynamics, log):
        recording, runs = log[:300].astype(float), np.arange(300) % 2
        recording.iloc[50:80, 1] = np.nan
        display = EventsDisplay.from_estimator(dynamics, recording, sequence_ids=runs)
        events, states = (ax.images[0].get_array().filled(np.nan).T for ax in display.ax_[1:])
        assert_array_equal(events, recording)
        expected = dynamics.transform(recording, runs)
        assert_allclose(states / states[5], expected / expected[5])
        assert_array_equal(display.states, expected)
        surprise = display.ax_[0].lines[0].get_ydata()
        score = dynamics.score(recording, sequence_ids=runs)
        assert surprise.sum() / recording.count().sum() == pytest.approx(-score, rel=1e-5)
        assert_array_equal(display.marked_steps_, np.argsort(-surprise)[:5])
        assert_shown_verbatim(display, AWKWARD)
        assert display.ax_[2].xaxis.get_major_formatter()(61) == "2024-01-31\n01:01"

    def test_events_are_read_as_the_model_reads_them(self, log):
        Q = log.to_numpy()[:500]
        model = BinaryLinearDynamics(binarize=25).fit(20 + 10 * Q).set_output(transform="polars")
        display = EventsDisplay.from_estimator(model, sparse.csr_array(20 + 10 * Q))
        assert_array_equal(display.events, Q)

    def test_marks_keep_their_positions_in_a_selection(self):
        surprise = np.zeros((5000, 200))
        surprise[[10, 4000, 4500, 4600], [150, 150, 199, 0]] = [9, 2, 3, 9]
        names = [f"_${n}$" for n in range(200)]
        display = EventsDisplay(surprise > 0, surprise, surprise, sensor_names=names)
        display.plot(sensors=range(100, 200), steps=slice(-3000, None), n_marked=2)
        assert display.marked_steps_.tolist() == [4500, 4000]
        assert display.marked_sensors_.tolist() == [199, 150]
        assert display.ax_[1].lines[0].get_xydata().tolist() == [[4500, 99], [4000, 50]]
        assert [text.get_text() for text in display.ax_[1].texts] == ["_$199$", "_$150$"]
        pooled = display.ax_[1].images[0].get_array()
        assert np.argwhere(pooled).tolist() == [[50, 400], [99, 500]]
        assert_shown_verbatim(display, ["_$199$"])

    @pytest.mark.parametrize("steps", [5, slice(9, 9), slice(None, None, 2), slice("a", "b")])
    def test_bad_stretch(self, steps):
        with pytest.raises(ValueError, match="slice of consecutive positions among the 60 steps"):
            EventsDisplay(X, X, X).plot(steps=steps)

    @pytest.mark.parametrize(
        ("width", "zone", "ticks"),
        [
            ("1min", None, ["2024-01-31\n12:00", "2024-02-01\n00:00"]),
            ("1h", "Asia/Kolkata", ["2024-02-01", "2024-03-01"]),
        ],
    )
    def test_dates_are_round(self, width, zone, ticks):
        times = pd.date_range("2024-01-31 07:30", periods=3500, freq=width, tz=zone)
        display = EventsDisplay(*np.zeros((3, 3500, 2)), times=times).plot()
        assert [text.get_text() for text in display.ax_[2].get_xticklabels()][:2] == ticks

    def test_runs_are_marked(self, dynamics):
        events = pd.DataFrame({"timestamp": [0, 99, 40, 239], "sensor": "$x$"})
        runs = bin_events(events.assign(at=np.repeat(AWKWARD[:2], 2)), 1, by="at", sensors=AWKWARD)
        display = EventsDisplay.from_estimator(dynamics, runs)
        assert [line[0, 0] for line in display.ax_[1].collections[0].get_segments()] == [99.5]
        assert_shown_verbatim(display, AWKWARD[:2])
        assert [text.get_text() for text in display.ax_[0].texts] == AWKWARD[:2]

    def test_one_sensor_does_not_take_the_colour_scale(self):
        states = np.sin(np.arange(500))[:, None] * [1, 2, 3, 500]
        image = EventsDisplay(states > 0, states, states**2).plot().ax_[2].images[0]
        assert_allclose(image.get_clim(), [-2, 2], atol=0.01)
        assert_allclose(image.get_array().max(axis=1), [1, 2, 2, 2], atol=0.01)

    def test_tables_of_different_shapes(self):
        with pytest.raises(ValueError, match="need one shape"):
            EventsDisplay(X, X[1:], X).plot()


def test_displays_leave_out_a_models_inputs():
    table = pd.DataFrame(make_binary_dynamics(500, 3, random_state=0)[0], columns=list("abc"))
    model = BinaryLinearDynamics(inputs=["a"]).fit(table)
    assert_array_equal(EventsDisplay.from_estimator(model, table).events, table[["b", "c"]])
    assert list(TransitionMatrixDisplay.from_estimator(model).sensor_names) == ["b", "c"]


class TestGraph:
    def test_arrows_join_the_names(self):
        edges = {"source": AWKWARD[:2], "target": AWKWARD[1:], "effect": [1, -0.1], "delay": [1, 2]}
        display = GraphDisplay(pd.DataFrame(edges).assign(delay_seconds=[60, 0.25])).plot()
        assert_shown_verbatim(display, [*AWKWARD])
        assert {"1 min", "250 ms"} < {text.get_text() for text in display.ax_.texts}
        up, down = (text for text in display.ax_.texts if hasattr(text, "arrow_patch"))
        assert_array_equal([up.xyann, up.xy, down.xy], [display.positions_[n] for n in AWKWARD])
        assert up.arrow_patch.get_edgecolor()[0] > down.arrow_patch.get_edgecolor()[0]

    def test_no_name_covers_another_among_200(self):
        source, target = np.random.default_rng(0).integers(200, size=(2, 300)).astype(str)
        edges = {"source": "sensor " + source, "target": "sensor " + target, "effect": np.ones(300)}
        display = GraphDisplay(edges).plot(max_edges=280)
        display.figure_.draw_without_rendering()
        boxes = [text.get_window_extent() for text in display.ax_.texts if text.get_text()]
        assert len(boxes) > 180
        assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
        assert display.ax_.get_title() == "The surest 280 of 300 edges"

    def test_a_models_edges(self):
        model = BinaryLinearDynamics().fit(np.c_[delayed_pair(0, 3), delayed_pair(1, 2)])
        assert sorted(GraphDisplay.from_estimator(model).positions_) == list("0123")
        assert sorted(GraphDisplay.from_estimator(model, sensors=[3]).positions_) == list("23")
        model.fit(delayed_pair(0, 50))
        assert GraphDisplay.from_estimator(model).ax_.get_title() == "No edges"


@pytest.mark.parametrize("inputs", [None, [0]])
def test_a_response_is_the_mean_after_each_onset(inputs):
    Q = pd.DataFrame(delayed_pair(0, 3), columns=AWKWARD[:2])
    model, runs = BinaryLinearDynamics(inputs=inputs).fit(Q), np.arange(len(Q)) // 100
    display = ResponseDisplay.from_estimator(model, Q, 0, AWKWARD[1], sequence_ids=runs)
    onsets = np.flatnonzero(Q["$x$"].astype(int).groupby(runs).diff() > 0)
    for lag in (0, 3, 40):
        later = onsets[onsets % 100 + lag < 100] + lag
        assert display.observed[lag] == pytest.approx(Q.iloc[later, 1].mean())
        predicted = model.one_step_proba(Q, runs)[later, -1]
        assert display.predicted[lag] == pytest.approx(predicted.mean())
    assert display.predicted[3] > 0.7 > 0.05 > display.without_edge[3]
    display.figure_.draw_without_rendering()
    with pytest.raises(ValueError, match="never turns on"):
        ResponseDisplay.from_estimator(model, 0 * Q, 0, 1)


def test_each_centre_is_drawn_over_its_own_members():
    model = make_pipeline(SeriesScaler(), DTWKMeans(5, random_state=0)).fit(X)
    display = ClusterDisplay.from_estimator(model, X, max_members=4)
    assert len(display.figure_.axes) == 5
    for cluster, panel in enumerate(display.ax_[0]):
        assert_allclose(panel.lines[0].get_ydata(), model[-1].cluster_centers_[cluster, :, 0])
        drawn = [line[:, 1] for line in panel.collections[0].get_segments()]
        size = (model[-1].labels_ == cluster).sum()
        assert_array_equal(model[-1].predict(drawn), [cluster] * min(4, size))
        assert f"{size} series" in panel.get_title()


def test_clusters_and_channels_are_chosen_by_names_that_stay_text():
    series = [np.random.default_rng(n).normal(size=(n, 3)) for n in range(4, 16)]
    model, names = DTWKMeans(3, random_state=0).fit(series), AWKWARD
    display = ClusterDisplay.from_estimator(
        model, series, names=names, channel_names=names, clusters=names[:2], channels=[1]
    )
    display.figure_.canvas.draw()
    assert display.ax_.shape == (1, 2)
    assert display.ax_[0, 1].get_title().startswith(AWKWARD[1])
    assert_allclose(display.ax_[0, 1].lines[0].get_ydata(), model.cluster_centers_[1][:, 1])
