"""Linear dynamics behind on/off sensors."""

from ._estimator import BinaryLinearDynamics

__all__ = ["BinaryLinearDynamics"]
