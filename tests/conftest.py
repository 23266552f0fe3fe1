import os
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings

from skdtwnys._engine import sifting
from skdtwnys._engine.measures import Measure
from skdtwnys._search.work import Work

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, which are not ours to redistribute."""
    folder = Path(os.environ.get("SKDTWNYS_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the real data sets are absent; SKDTWNYS_DATA names their folder")
    return folder


@pytest.fixture
def pairs(monkeypatch):
    """A list that gains the pairs in each block sent to the engine. The sieve's count half."""
    counts = []

    def counting(compute, weight):
        def count(measure, queries, collection, lists, *rest):
            counts.append(weight * (lists.stops - lists.starts).sum())
            return compute(measure, queries, collection, lists, *rest)

        return count

    monkeypatch.setattr(Measure, "totals", counting(Measure.totals, 1))
    monkeypatch.setattr(sifting, "_survivors", counting(sifting._survivors, 0.5))
    return counts


@pytest.fixture(scope="module")
def approximate():
    """Collections small enough for a test would otherwise be searched exactly."""
    with patch.object(Work, "favours_walk", return_value=True):
        yield
