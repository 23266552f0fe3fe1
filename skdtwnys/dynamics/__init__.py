"""Linear dynamics behind on/off sensors."""

from skdtwnys.dynamics._estimator import BinaryLinearDynamics
from skdtwnys.dynamics._uses.monitor import Monitor, Step
from skdtwnys.dynamics._uses.report import FitReport

__all__ = ["BinaryLinearDynamics", "FitReport", "Monitor", "Step"]
