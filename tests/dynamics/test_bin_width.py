import numpy as np
import pandas as pd
import polars as pl
import pytest
from sensor_logs import family_tree, shared_causes

from skdtwnys import BinaryLinearDynamics
from skdtwnys.preprocessing import bin_events, suggest_bin_width


@pytest.mark.parametrize(("lags", "width"), [([1], 1), (range(20, 60), 20), ([700], 500)])
def test_the_width_follows_the_delays(lags, width):
    log = family_tree(0, 10**6, lags)[0]
    assert suggest_bin_width(log) == width
    assert suggest_bin_width(log.assign(timestamp=log["timestamp"] / 1000)) == width / 1000


def test_dates_give_a_duration_that_bin_events_takes():
    log = family_tree(0, 10**6, range(130, 200))[0]
    log["timestamp"] = pd.to_datetime(log["timestamp"], unit="s")
    assert suggest_bin_width(log) == suggest_bin_width(pl.DataFrame(log.to_dict("list"))) == "2min"
    assert len(bin_events(log, "2min")) == pytest.approx(10**6 / 120, rel=0.01)


def test_the_width_is_no_finer_than_the_clock():
    log = family_tree(0, 10**5, [1])[0]
    assert suggest_bin_width(log.assign(timestamp=log["timestamp"] * 15)) == 15


def test_shared_causes_and_other_devices_show_no_delay():
    times, sensors = np.nonzero(shared_causes(0, 20_000, 8)["a slow level"])
    with pytest.raises(ValueError, match="No sensor clearly follows"):
        suggest_bin_width(pd.DataFrame({"timestamp": times, "sensor": sensors}))
    with pytest.raises(ValueError, match="No sensor clearly follows"):
        suggest_bin_width(
            family_tree(0, 10**6, [5])[0].assign(own=lambda log: log["sensor"]), by="own"
        )


def chain_of_two_delays(seed):
    rng = np.random.default_rng(seed)
    Q = pd.DataFrame(rng.random((8000, 4)) < [0.03, 0.005, 0.005, 0.05], columns=list("abcd"))
    for source, target, delay in (("a", "b", 4), ("b", "c", 2)):
        Q[target] |= Q[source].shift(delay, fill_value=False) & (rng.random(len(Q)) < 0.7)
    return Q.set_index(pd.to_datetime(5 * Q.index, unit="s"))


@pytest.mark.parametrize("seed", range(3))
def test_the_width_resolves_the_quicker_link_of_a_chain(seed):
    Q = chain_of_two_delays(seed)
    rows, columns = np.nonzero(Q.to_numpy())
    log = pd.DataFrame({"timestamp": Q.index[rows], "sensor": Q.columns[columns]})
    edges = BinaryLinearDynamics().fit(bin_events(log, suggest_bin_width(log))).edges()
    found = zip(edges["source"], edges["target"], edges["delay_seconds"].round(), strict=True)
    assert set(found) == {("a", "b", 20), ("b", "c", 10)}


def test_a_dated_table_without_its_empty_rows_is_refused():
    Q = chain_of_two_delays(0)
    with pytest.raises(ValueError, match=r"skips time.*asfreq"):
        BinaryLinearDynamics().fit(Q[Q.any(axis=1)])
    weekdays = Q[:600].set_index(pd.bdate_range("2020-01-01", periods=600))
    assert BinaryLinearDynamics().fit(weekdays).bin_seconds_ == 86400
