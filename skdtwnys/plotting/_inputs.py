"""What the displays take from estimators, and from their callers' choices."""

from collections.abc import Sequence
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skdtwnys._parameters import is_integer
from skdtwnys.dynamics import BinaryLinearDynamics


def final_step[Step](estimator: Any, kind: type[Step], description: str) -> Step:
    """The fitted estimator itself, or the last step of a Pipeline."""
    step = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    if not isinstance(step, kind):
        hint = " Pass its best_estimator_." if hasattr(step, "best_estimator_") else ""
        raise TypeError(
            f"Expected {description}, or a Pipeline that ends in one; "
            f"got {type(step).__name__}.{hint}"
        )
    check_is_fitted(step)
    return step


def as_final_step_sees(estimator: Any, X: Any) -> Any:
    if isinstance(estimator, Pipeline) and len(estimator) > 1:
        return estimator[:-1].transform(X)
    return X


def choose(wanted: Any, names: Sequence[str], argument: str) -> list[int]:
    """Positions of the items that the caller picked, by position or by name."""
    positions = []
    for item in [wanted] if isinstance(wanted, str) or is_integer(wanted) else wanted:
        if is_integer(item) and 0 <= item < len(names):
            positions.append(int(item))
        elif isinstance(item, str) and item in names:
            positions.append(names.index(item))
        else:
            raise ValueError(
                f"{argument} takes positions from 0 to {len(names) - 1}, or names such as "
                f"{names[0]!r}; got {item!r}."
            )
    if not positions:
        raise ValueError(f"{argument} is empty, so there is nothing to draw.")
    return positions


def fitted_dynamics(estimator: Any) -> BinaryLinearDynamics:
    return final_step(estimator, BinaryLinearDynamics, "a BinaryLinearDynamics")


def sensor_names_of(model: Any, given: Sequence[str] | None) -> Sequence[str] | None:
    has_names = given is None and hasattr(model, "feature_names_in_")
    return model.get_feature_names_out() if has_names else given


def column_names_of(model: BinaryLinearDynamics) -> list[str]:
    return [str(name) for name in model._names]
