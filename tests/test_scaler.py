import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import zscore
from sklearn.pipeline import make_pipeline
from tslearn.utils import to_time_series_dataset

from skdtwnys import DTWNeighborsClassifier
from skdtwnys.preprocessing import SeriesScaler


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-200, 0), (1e200, 0), (1, 1e9)])
def test_each_series_is_z_normalised(scale, offset):
    X = naive.walks(9, 2, 12, channels=2)
    scaled = SeriesScaler().fit_transform([series * scale + offset for series in X])
    for ours, series in zip(scaled, X, strict=True):
        assert_allclose(ours, zscore(series), atol=1e-5 if offset else 1e-12)


def test_channels_are_scaled_by_the_training_data_alone():
    X, (unseen,) = naive.walks(9, 2, 12, channels=3), naive.walks(1, 5, 5, channels=3, seed=1)
    steps = np.concatenate(X)
    (scaled,) = SeriesScaler("channel").fit(X).transform([unseen])
    assert_allclose(scaled, (unseen - steps.mean(axis=0)) / steps.std(axis=0))


@pytest.mark.parametrize("per", ["series", "channel"])
def test_padding_stays_and_constants_become_zero(per):
    X = naive.walks(9, 2, 12, channels=2)
    expected = to_time_series_dataset(SeriesScaler(per).fit_transform(X))
    assert_array_equal(SeriesScaler(per).fit_transform(to_time_series_dataset(X)), expected)
    assert not SeriesScaler(per).fit_transform(np.full((2, 7), 0.1)).any()


def test_a_pipeline_takes_a_list_of_another_length():
    model = make_pipeline(SeriesScaler(), DTWNeighborsClassifier(1))
    assert model.fit(np.array([[1, 2, 3], [3, 2, 1]]), [0, 1]).predict([[9, 7]]) == 1


@pytest.mark.parametrize("per", ["series", "channel"])
@pytest.mark.parametrize("scale", [1, 1e20])
def test_what_is_constant_but_for_rounding_becomes_zero(per, scale):
    X = np.array([[0.3, 0.1 + 0.2, 0.3, 0.3]]) * scale
    assert not SeriesScaler(per).fit_transform(X).any()
    assert SeriesScaler(per).fit_transform(X * [1, 1 + 1e-13, 1, 1]).max() > 1


@pytest.mark.parametrize("form", [list, to_time_series_dataset])
def test_scaling_by_channel_can_be_undone(form):
    X = form(naive.walks(9, 2, 12, channels=2))
    scaler = SeriesScaler("channel").fit(X)
    for restored, series in zip(scaler.inverse_transform(scaler.transform(X)), X, strict=True):
        assert_allclose(restored, series)
    with pytest.raises(ValueError, match="needs per='channel'"):
        SeriesScaler().fit(X).inverse_transform(X)
