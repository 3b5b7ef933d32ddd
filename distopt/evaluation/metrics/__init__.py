"""The measures by which models are compared."""

from distopt.errors import InputError
from distopt.evaluation.metrics.base import Estimates, Metric, Targets
from distopt.evaluation.metrics.classes import CLASS_METRICS
from distopt.evaluation.metrics.errors import ERROR_METRICS

__all__ = ["METRICS", "Estimates", "Metric", "Targets", "metric_name"]

METRICS = ERROR_METRICS | CLASS_METRICS

_OTHER_NAMES = {
    "aard": "mape",
    "neg_root_mean_squared_error": "rmse",
    "neg_mean_absolute_error": "mae",
    "neg_mean_absolute_percentage_error": "mape",
    "neg_max_error": "max_error",
    "neg_log_loss": "log_loss",
    "roc_auc_ovr": "roc_auc",
    "matthews_corrcoef": "mcc",
}


def metric_name(given: object) -> str:
    name = str(given).lower()
    name = _OTHER_NAMES.get(name, name)
    if name not in METRICS:
        raise InputError(f"metric must be one of {', '.join(METRICS)}, got {given!r}")
    return name
