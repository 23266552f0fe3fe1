"""The card's bookkeeping, on a mock driver that only counts bytes."""

import gc
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

if not find_spec("numba_cuda"):
    pytest.skip("numba-cuda is not installed", allow_module_level=True)

from mock_card import install

from skdtwnys import DTWNeighbors

X = np.random.default_rng(0).normal(size=(1500, 64))
EXPECTED = DTWNeighbors().fit(X).kneighbors(X[:20])

EXIT_WITH_A_LIVE_MODEL = f"""
import atexit, sys
atexit.register(lambda: print(driver.used, driver.strays))
sys.path.insert(0, {str(Path(__file__).parents[1])!r})
import numpy as np, pytest
from mock_card import install
from skdtwnys import DTWNeighbors

driver = install(pytest.MonkeyPatch())
X = np.random.default_rng(0).normal(size=(1500, 64))
model = DTWNeighbors(device="cuda").fit(X)
model.kneighbors(X[:1])
print(driver.used > 0)
"""


@pytest.fixture
def driver(monkeypatch):
    yield install(monkeypatch)
    gc.collect()


def resident_model(driver):
    model = DTWNeighbors(device="cuda").fit(X)
    np.testing.assert_array_equal(model.kneighbors(X[:20]), EXPECTED)
    assert driver.used > X.nbytes
    return model


@pytest.mark.parametrize("admits_it", [True, False])
def test_it_works_in_pieces_when_another_process_takes_the_memory(driver, admits_it):
    model = resident_model(driver)
    driver.total = driver.used + 100
    if not admits_it:  # as if the memory always went just after we looked
        driver.claimed_free = 2_000_000
    np.testing.assert_array_equal(model.kneighbors(X[:20]), EXPECTED)


def test_a_card_that_stays_full_is_a_clear_error(driver):
    driver.total, driver.claimed_free = 0, 10**9
    with pytest.raises(MemoryError, match="keeps running out of memory"):
        DTWNeighbors(device="cuda").fit(X).kneighbors(X[:1])


def test_deleting_a_model_frees_its_memory_at_once(driver):
    model = resident_model(driver)
    del model
    assert (driver.used, driver.strays) == (0, 0)


def test_exit_frees_everything_inside_a_context(python):
    assert python("-c", EXIT_WITH_A_LIVE_MODEL).split() == ["True", "0", "0"]
