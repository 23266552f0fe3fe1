import naive
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks as checks

from skdtwnys import (
    DTWKMeans,
    DTWNeighbors,
    DTWNeighborsClassifier,
    DTWNeighborsRegressor,
    DTWNeighborsTransformer,
    NystromDTWEmbedding,
)
from skdtwnys.preprocessing import SeriesScaler

DENSE_TRANSFORMERS = [
    DTWKMeans(),
    NystromDTWEmbedding(),
    NystromDTWEmbedding(method="le"),
    SeriesScaler(),
    SeriesScaler("channel"),
]
ESTIMATORS = [
    *DENSE_TRANSFORMERS,
    DTWKMeans(metric="msm"),
    DTWNeighbors(),
    DTWNeighbors(n_candidates=8),
    DTWNeighborsClassifier(),
    DTWNeighborsClassifier(n_candidates=30, method="le", weights="distance"),
    DTWNeighborsRegressor(),
    DTWNeighborsTransformer(),
]


@checks.parametrize_with_checks([*ESTIMATORS, NystromDTWEmbedding(metric="precomputed")])
def test_stock_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_column_names(estimator):
    checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("estimator", DENSE_TRANSFORMERS, ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        checks.check_get_feature_names_out_error,
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
        checks.check_set_output_transform,
        checks.check_set_output_transform_pandas,
        checks.check_set_output_transform_polars,
        checks.check_global_output_transform_pandas,
    ],
)
def test_output_names(estimator, check):
    check(type(estimator).__name__, estimator)


@pytest.mark.parametrize("form", ["2-D", "3-D", "ragged"])
def test_pipelines_and_grids(form):
    X = naive.walks(45, 10 if form == "ragged" else 20, 20, channels=1 if form == "2-D" else 2)
    y = np.arange(45) % 2
    X = [series + 30 * label for series, label in zip(X, y, strict=True)]
    X = X if form == "ragged" else np.array(X).squeeze()

    def best_score(estimator, grid):
        return GridSearchCV(estimator, grid, cv=KFold(3), error_score="raise").fit(X, y).best_score_

    embed = make_pipeline(SeriesScaler("channel"), NystromDTWEmbedding(3), LogisticRegression())
    assert best_score(embed, {"nystromdtwembedding__method": ["mds", "le"]}) == 1
    assert best_score(DTWNeighborsClassifier(), {"window": [0, 0.2, None]}) == 1
    assert best_score(DTWNeighborsRegressor(), {"n_neighbors": [1, 3]}) == 1
    assert best_score(DTWNeighbors(), {"n_candidates": [5, 30]}) == 1
