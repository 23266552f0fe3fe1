import pickle
import re
from importlib.util import find_spec
from pathlib import Path

import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.skipif(not find_spec("numba_cuda"), reason="numba-cuda is not installed")

FIT_AND_SAVE = """
import pickle, sys
import numpy as np
from skdtwnys import DTWNeighbors

sys.setswitchinterval(1e-5)
X = np.load(sys.argv[1])
model = DTWNeighbors(2, device="cuda").fit(X)
model.kneighbors(X[:1])
sys.stdout.write(pickle.dumps(model).hex())
"""


def test_the_conformance_tests_pass_in_the_simulator(python):
    tests = Path(__file__).with_name("test_conformance.py")
    report = python("-m", "pytest", "-q", "-p", "no:cacheprovider", tests, simulated=True)
    assert re.search(r"\d+ passed", report)


def test_a_model_fitted_on_a_gpu_loads_and_runs_without_one(python, tmp_path, monkeypatch):
    X = np.array(naive.walks(6, 4, 4))
    np.save(tmp_path / "X.npy", X)
    saved = bytes.fromhex(python("-c", FIT_AND_SAVE, tmp_path / "X.npy", simulated=True))
    assert saved.lower().count(b"cuda") == 1  # the parameter, and no class or module

    monkeypatch.setattr("skdtwnys._engine.cuda.backend.gpu_obstacle", lambda: "there is no GPU.")
    model = pickle.loads(saved)
    with pytest.raises(RuntimeError, match=r"there is no GPU.*set_params\(device='cpu'\)"):
        model.kneighbors(X)
    distances, ids = model.set_params(device="cpu").kneighbors(X)
    expected_distances, expected_ids = naive.nearest(naive.pairwise(X, X), 2)
    assert_array_equal(ids, expected_ids)
    assert_allclose(distances, expected_distances, rtol=1e-12)
