import os
import pickle
import signal

import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skdtwnys import DTWKMeans, DTWNeighbors, NystromDTWEmbedding
from skdtwnys.datasets import make_cbf

distributed = pytest.importorskip("distributed")

import dask  # noqa: E402
import dask.array as da  # noqa: E402
import dask.bag as db  # noqa: E402

from skdtwnys.distributed import DaskDTWNeighbors  # noqa: E402


@pytest.fixture(scope="module", autouse=True)
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None}
    options |= {"n_workers": 2, "threads_per_worker": 1}
    # This long after a worker leaves, Dask closes it for good if it is down: even for a later
    # test's restart, which would then wait for it in vain.
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        distributed.LocalCluster(**options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def assert_same(ours, theirs):
    for left, right in zip(ours, theirs, strict=True):
        assert_array_equal(left, right)


def test_exact_search_equals_one_machine_ties_included():
    X = np.random.default_rng(0).integers(0, 2, (300, 4)).astype(float)
    blocks = da.from_array(X, chunks=((100, 3, 0, 197), 2))
    spread, single = DaskDTWNeighbors(7, recall=1.0).fit(blocks), DTWNeighbors(7).fit(X)
    assert_same(spread.kneighbors(X[:20]), single.kneighbors(X[:20]))
    assert_same(spread.kneighbors(), single.kneighbors())
    assert_same(spread.radius_neighbors(X[:5])[1], single.radius_neighbors(X[:5])[1])
    for change in ({"window": 0}, {"metric": "ddtw"}, {"metric": "msm", "metric_params": {"c": 2}}):
        spread.set_params(**change), single.set_params(**change)
        assert_same(spread.kneighbors(X[:20]), single.kneighbors(X[:20]))
    spread.set_params(metric="ddtw", metric_params=None).fit(blocks)
    assert_same(spread.kneighbors(), DTWNeighbors(7, metric="ddtw", window=0).fit(X).kneighbors())


def test_removal_subsets_and_scaling_equal_one_machine():
    X = np.array(naive.walks(130, 8, 8))
    spread = DaskDTWNeighbors(3, scale="series").fit(da.from_array(X[:100], chunks=(25, -1, -1)))
    single = DTWNeighbors(3, scale="series").fit(X[:100])
    for gone in ([3, 99], range(25, 50), range(50, 100, 3)):  # few, a whole shard, and many
        spread.remove(gone), single.remove(gone)
    spread.partial_fit(da.from_array(X[100:120])), single.partial_fit(X[100:120])
    assert_array_equal(spread.indices_, single.indices_)
    for among in (None, np.arange(120) % 2 == 0, [0, 1, 2, 3, 4, 30]):
        assert_same(*(each.kneighbors(X[120:], among=among) for each in (spread, single)))
        assert_same(*(each.kneighbors(among=among) for each in (spread, single)))
        assert_same(*(each.neighbors_of([110, 0, 0], among=among) for each in (spread, single)))
        assert_same(*(each.radius_neighbors(X[:5], among=among)[1] for each in (spread, single)))
    with pytest.raises(ValueError, match="scale='channel' needs"):
        spread.set_params(scale="channel").fit(da.from_array(X))


def test_ragged_bags_can_be_added_to():
    X = naive.walks(90, 3, 20, channels=2)
    spread = DaskDTWNeighbors(4, window=0.2).fit(db.from_sequence(X[:60], npartitions=4))
    spread.partial_fit(db.from_sequence(X[60:], npartitions=2))
    assert_same(spread.kneighbors(X[::9]), DTWNeighbors(4, window=0.2).fit(X).kneighbors(X[::9]))


def test_recall_holds_across_shards_and_survives_a_lost_worker(client):
    X, Q = make_cbf(16_000, 64, random_state=0)[0], make_cbf(100, 64, random_state=1)[0]
    blocks = da.from_array(X.astype(np.float32), chunks=(8000, 64))
    search = DaskDTWNeighbors(10, random_state=0).fit(blocks)
    assert search.set_params(recall=0.999).is_exact_
    assert not search.set_params(recall=0.99).is_exact_
    assert search.score(Q) >= 0.985
    before = search.kneighbors(Q)
    client.restart_workers(list(client.nthreads())[:1])
    assert_same(search.kneighbors(Q), before)


@pytest.mark.slow
def test_a_worker_killed_during_fit_or_a_query_changes_nothing(tmp_path):
    marker, X = tmp_path / "armed", np.random.default_rng(0).normal(size=(80, 6))

    def die():
        """End the one worker process that gets to claim the marker."""
        try:
            marker.unlink()
        except FileNotFoundError:
            return
        os.kill(os.getpid(), signal.SIGKILL)

    def load(block):
        die()
        return block

    def metric(a, b):
        die()
        return np.abs(a - b).sum()

    expected = DTWNeighbors(3, metric=metric).fit(X).kneighbors(X[:5])
    blocks = da.from_array(X, chunks=(20, 6)).map_blocks(load, meta=X[:0])
    marker.touch()
    search = DaskDTWNeighbors(3, metric=metric).fit(blocks)
    assert not marker.exists()
    marker.touch()
    assert_same(search.kneighbors(X[:5]), expected)
    assert not marker.exists()


def test_bad_input_names_its_block_and_leaves_the_fit():
    X = np.arange(40.0).reshape(10, 4)
    search = DaskDTWNeighbors(2).fit(da.from_array(X, chunks=5))
    broken = X.copy()
    broken[7, 1] = np.nan
    with pytest.raises(ValueError, match=r"Series 2 of block 1 of X has a gap \(NaN\) at step 1"):
        search.fit(da.from_array(broken, chunks=5))
    with pytest.raises(TypeError, match="Dask array or bag"):
        search.fit(X)
    with pytest.raises(TypeError, match="live on the cluster"):
        pickle.dumps(search)
    assert search.kneighbors(X[7:8])[1][0, 0] == 7


def test_the_embedding_transforms_block_by_block():
    X = make_cbf(200, random_state=0)[0]
    embedding = NystromDTWEmbedding(5, n_landmarks=30, random_state=0).fit(X[:100])
    blocks = da.from_array(X, chunks=(64, -1))
    lazy = blocks.map_blocks(embedding.transform, chunks=(blocks.chunks[0], 5), dtype=float)
    assert_allclose(lazy.compute(), embedding.transform(X), atol=1e-9)


def test_workers_resolve_the_device_and_the_threads(client, monkeypatch):
    X = da.from_array(np.eye(8), chunks=4)
    monkeypatch.setattr(
        "skdtwnys._engine.cuda.backend.gpu_obstacle", lambda: "the client has no GPU."
    )
    monkeypatch.setattr("skdtwnys._validation.options.cpu_count", lambda: 1)

    def pretend():
        from unittest.mock import patch

        from skdtwnys._engine.cuda import backend as cuda
        from skdtwnys._search.index import Index
        from skdtwnys._validation import options

        def report(index, settings, queries, goal):
            raise LookupError(
                f"{settings.threads} threads for {type(settings.measure.backend).__name__}"
            )

        patch.object(cuda, "gpu_obstacle", lambda: None).start()
        patch.object(options, "cpu_count", lambda: 7).start()
        patch.object(Index, "search", report).start()

    def stop_pretending():
        from unittest.mock import patch

        patch.stopall()

    client.run(pretend)
    try:
        search = DaskDTWNeighbors(1, device="cuda", n_jobs=-1).fit(X)
        with pytest.raises(LookupError, match="7 threads for Cuda"):
            search.kneighbors(np.eye(8))
        with pytest.raises(LookupError, match="4 threads"):
            search.set_params(n_jobs=4).kneighbors(np.eye(8))
    finally:
        client.run(stop_pretending)


def test_a_radius_result_that_cannot_fit_is_refused(monkeypatch):
    search = DaskDTWNeighbors(radius=9).fit(da.ones((3000, 4), chunks=1000))
    monkeypatch.setattr("skdtwnys._memory.installed_bytes", lambda: 1e8)
    with pytest.raises(ValueError, match="about 9,000,000 neighbours"):
        search.radius_neighbors_graph()


def test_lost_shards_are_named(client):
    X = np.arange(40.0).reshape(10, 4)
    blocks = da.from_array(X, chunks=5)
    search = DaskDTWNeighbors(1).fit(blocks)
    with distributed.Client(client.scheduler.address):
        orphan = DaskDTWNeighbors(1).fit(blocks)
    client.restart()
    for lost in (search, orphan):
        for call, given in (
            (lost.kneighbors, X),
            (lost.kneighbors, None),
            (lost.partial_fit, blocks),
        ):
            with pytest.raises(RuntimeError, match=r"2 of 2 shards are lost.*fit again"):
                call(given)
    assert search.fit(blocks).kneighbors(X[7:8])[1] == 7


def test_a_model_fitted_on_a_sample_labels_a_dask_array():
    X, _ = make_cbf(300, random_state=0)
    blocks = da.from_array(X, chunks=(70, -1))
    model = DTWKMeans(3, random_state=0).fit(blocks[::5].compute())
    labels = blocks.map_blocks(model.predict, drop_axis=1, dtype=np.int32)
    assert_array_equal(labels.compute(), model.predict(X))
