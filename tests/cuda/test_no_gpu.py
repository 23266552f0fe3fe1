import sys
from importlib.util import find_spec

import numpy as np
import pytest

import skdtwnys
from skdtwnys.distances import pairwise_dtw

IMPORT_THEN_ASK = """
import sys
at_startup = set(sys.modules)  # NVIDIA's packages install a hook that Python runs
from skdtwnys import DTWNeighbors
from skdtwnys.distances import pairwise_dtw

DTWNeighbors(device="cuda")
loaded = set(sys.modules) - at_startup
print([name for name in loaded if name.startswith(("cuda", "numba.cuda", "numba_cuda"))])
try:
    pairwise_dtw([[1.0]], device="cuda")
except RuntimeError as error:
    print(error)
"""


def test_nothing_of_cuda_loads_until_it_is_asked_for_and_then_its_absence_is_an_error(python):
    loaded, error = python("-c", IMPORT_THEN_ASK).splitlines()
    assert loaded == "[]"
    assert error.startswith("device='cuda' is not available")
    assert ("GPU" if find_spec("numba_cuda") else "numba-cuda is not installed") in error


@pytest.mark.parametrize(
    "call",
    [
        lambda X: pairwise_dtw(X, device="cuda"),
        lambda X: skdtwnys.NystromDTWEmbedding(device="cuda").fit(X),
        lambda X: skdtwnys.DTWNeighbors(device="cuda").fit(X),
        lambda X: skdtwnys.DTWNeighborsTransformer(device="cuda").fit(X),
        lambda X: skdtwnys.DTWNeighborsClassifier(device="cuda").fit(X, np.arange(8) % 2),
        lambda X: skdtwnys.DTWNeighborsRegressor(device="cuda").fit(X, X[:, 0]),
    ],
)
def test_without_the_extra_every_entry_point_says_what_to_install(monkeypatch, call):
    monkeypatch.setitem(sys.modules, "numba_cuda", None)
    with pytest.raises(RuntimeError, match=r"not installed \(pip install '\.\[cuda\]'"):
        call(np.eye(8))
