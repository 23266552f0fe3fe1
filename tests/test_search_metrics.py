import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skdtwnys.datasets import make_cbf
from skdtwnys.metrics import neighbor_recall, retrieval_curve


def test_recall_by_index_counts_a_repeat_once():
    assert neighbor_recall([[1, 2], [3, 4]], [[2, 2], [4, 3]]) == 0.75


def test_recall_by_distance_accepts_ties_and_rounding():
    assert neighbor_recall([[1.0, 2.0]], [[2.0, 2.0, 2.0]]) == 1
    assert neighbor_recall([[0.1, 0.2]], np.float32([[0.2, 0.2001]])) == 0.5


def test_the_curve_is_the_papers_recall_and_precision():
    recall, precision = retrieval_curve([[0, 1], [5, 6]], [[0, 9, 1], [9, 8, 6]])
    assert_allclose(recall, [1 / 4, 1 / 4, 3 / 4])
    assert_allclose(precision, [1 / 2, 1 / 4, 1 / 2])


@pytest.mark.parametrize(("found", "message"), [([[0.5]], "distances"), ([[1], [2]], "shape")])
def test_mismatched_arguments_are_refused(found, message):
    with pytest.raises(ValueError, match=message):
        neighbor_recall([[1]], found)


def test_cbf_has_its_three_shapes():
    X, y = make_cbf((4000, 3000, 2000), random_state=0)
    assert np.bincount(y).tolist() == [4000, 3000, 2000]
    cylinder, bell, funnel = (X[y == label].mean(axis=0) for label in range(3))
    assert_allclose(cylinder[:3], 0, atol=0.1)  # no shape starts before step 4
    assert_allclose(cylinder[7:12], 8, atol=0.1)  # and all cover steps 8 to 12
    assert_allclose(bell + funnel, cylinder, atol=0.4)
    assert (np.diff(bell[7:12]) > 0).all()
    assert_array_equal(X, make_cbf((4000, 3000, 2000), random_state=0)[0])
