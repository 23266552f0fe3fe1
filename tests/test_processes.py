"""Behaviour that shows only across threads, processes and CPUs."""

import multiprocessing
import os
import platform
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skdtwnys import DTWNeighbors, DTWNeighborsClassifier, NystromDTWEmbedding
from skdtwnys._engine.measures import Measure
from skdtwnys.datasets import make_cbf
from skdtwnys.distances import pairwise_dtw


def run(*arguments, **environment):
    done = subprocess.run(
        [sys.executable, *arguments], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_import_compiles_nothing_and_loads_no_extras():
    script = """
import sys
from numba.core import event
with event.install_recorder("numba:compile") as compiled:
    import skdtwnys, skdtwnys.datasets, skdtwnys.distances, skdtwnys.metrics, skdtwnys.preprocessing
extras = {"tslearn", "matplotlib", "dask", "numba.cuda", "polars"}
print(len(compiled.buffer), sorted(extras & set(sys.modules)))
"""
    assert run("-c", script) == "0 []\n"


def test_without_the_jit_it_imports_and_a_call_says_why_it_cannot_run():
    script = """
import numpy as np, pytest
import skdtwnys as sk, skdtwnys.datasets, skdtwnys.metrics, skdtwnys.preprocessing
X = np.eye(8)
for call in (sk.DTWNeighbors().fit, sk.BinaryLinearDynamics().fit, sk.distances.pairwise_dtw):
    with pytest.raises(RuntimeError, match="NUMBA_DISABLE_JIT"):
        call(X)
"""
    run("-c", script, NUMBA_DISABLE_JIT="1")


def test_it_works_with_nowhere_to_cache():
    script = """
import tempfile
def refuse(*arguments, **keywords):
    raise PermissionError
tempfile.TemporaryFile = refuse  # how numba asks whether a folder is writable
from skdtwnys._kernels.elastic.diagonals import pair_total
from skdtwnys.distances import dtw
print(dtw([0], [3]), pair_total.stats.cache_path)
"""
    assert run("-c", script) == "3.0 None\n"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the CPU is named for x86")
@pytest.mark.slow
def test_narrow_vectors_without_fma_and_with_bounds_checked():
    tests = Path(__file__).parent
    chosen = "matches_the_reference or cutoff or every_route or most_of_the or test_radius_inc"
    chosen += " or the_sieve"
    files = tests / "test_distances.py", tests / "test_sieve.py", tests / "neighbors"
    cpu = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": "", "NUMBA_BOUNDSCHECK": "1"}
    assert "6 passed" in run("-m", "pytest", *files, "-k", chosen, **cpu)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_and_a_forked_child_get_the_same_answers():
    X, _ = make_cbf(6000, 64, random_state=0)
    search = DTWNeighbors(n_jobs=2, random_state=0).fit(X[50:])
    expected = search.kneighbors(X[:50])[1]
    with ThreadPoolExecutor(8) as pool:
        for _, ids in pool.map(search.kneighbors, [X[:50]] * 8):
            assert_array_equal(ids, expected)
    if hasattr(os, "fork"):
        if (child := os.fork()) == 0:
            os._exit(int(not np.array_equal(search.kneighbors(X[:50])[1], expected)))
        assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_ctrl_c_stops_between_small_blocks_and_keeps_the_old_fit(monkeypatch, n_jobs):
    X, y = make_cbf(4100, 400, random_state=0)
    model = DTWNeighborsClassifier(1, n_jobs=n_jobs).fit(X[:20], y[:20])
    embedding = NystromDTWEmbedding(n_landmarks=2000, n_jobs=n_jobs).fit(X[:20])
    before = model.predict(X[:30]), embedding.transform(X[:3])
    pairs, costs = [], Measure.totals

    def interrupting(measure, queries, collection, lists, *rest):
        pairs.append((lists.stops - lists.starts).sum())
        if len(pairs) == 1:
            signal.raise_signal(signal.SIGINT)
        return costs(measure, queries, collection, lists, *rest)

    jobs = [
        model.fit,
        model.partial_fit,
        embedding.fit,
        lambda X, _: pairwise_dtw(X, n_jobs=n_jobs),
    ]
    with monkeypatch.context() as patch:
        patch.setattr(Measure, "totals", interrupting)
        for job in jobs:
            pairs.clear()
            with pytest.raises(KeyboardInterrupt):
                job(X, y + 5)
            assert sum(pairs) * 400**2 < 2e10
    assert_array_equal(model.predict(X[:30]), before[0])
    assert_array_equal(embedding.transform(X[:3]), before[1])


@pytest.mark.parametrize("verbose", [False, True])
def test_progress_shows_only_when_asked(capsys, verbose):
    X, _ = make_cbf(2100, random_state=0)
    search, embedding = DTWNeighbors(verbose=verbose), NystromDTWEmbedding(verbose=verbose)
    jobs = [search.fit, search.kneighbors, embedding.fit, embedding.transform]
    for job in [*jobs, lambda X: pairwise_dtw(X, verbose=verbose)]:
        job(X)
        shown = capsys.readouterr()
        assert not shown.out
        assert "100%" in shown.err.split("\r")[-1] if verbose else not shown.err


def test_the_demo_reports_its_recall():
    recall = run("-m", "skdtwnys").split("Recall of the 10 nearest: ")[1].split()[0]
    assert float(recall) >= 0.985


def test_a_daemon_process_gets_the_threads_that_it_asks_for(monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    assert DTWNeighbors(n_jobs=4)._settings().threads == 4
    assert DTWNeighbors(n_jobs=-1)._settings().threads == joblib.cpu_count()
