import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from skdtwnys._engine.measures import Measure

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
    """A list that gains the number of pairs in each block sent to the engine."""
    counts, totals = [], Measure.totals

    def counting(measure, queries, collection, lists, *rest):
        counts.append((lists.stops - lists.starts).sum())
        return totals(measure, queries, collection, lists, *rest)

    monkeypatch.setattr(Measure, "totals", counting)
    return counts
