"""The elastic metrics, one to a file."""

from skdtwnys._engine.metrics.adtw import ADTW
from skdtwnys._engine.metrics.base import Metric
from skdtwnys._engine.metrics.ddtw import DDTW
from skdtwnys._engine.metrics.dtw import DTW
from skdtwnys._engine.metrics.erp import ERP
from skdtwnys._engine.metrics.frechet import Frechet
from skdtwnys._engine.metrics.lcss import LCSS
from skdtwnys._engine.metrics.msm import MSM
from skdtwnys._engine.metrics.twe import TWE
from skdtwnys._engine.metrics.wdtw import WDTW

METRICS: dict[str, type[Metric]] = {
    metric.name: metric for metric in (DTW, DDTW, WDTW, ADTW, MSM, TWE, ERP, LCSS, Frechet)
}
