"""Predict a column of an Excel table with PyTorch, and get the results back as sheets.

Names are imported on first use, so that `import xlnn` costs nothing and predicting never loads
torch or scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from xlnn.errors import (
    DataError,
    ExcelSetupError,
    ExpressionError,
    LimitError,
    OptionError,
    StoredModelError,
    TrainingError,
    WorkbookError,
    XlnnError,
)

if TYPE_CHECKING:
    from xlnn.api.check import check
    from xlnn.api.fit import fit
    from xlnn.api.forecast import forecast
    from xlnn.api.load import load
    from xlnn.api.optimize import optimize
    from xlnn.api.predict import predict
    from xlnn.api.read import read
    from xlnn.batch import BatchFunction
    from xlnn.estimators import Classifier, Regressor
    from xlnn.report.best.sheet import OptimizeResult
    from xlnn.report.forecast.result import ForecastResult
    from xlnn.report.results import FitResult, PredictResult

    fit_many: BatchFunction[FitResult]
    forecast_many: BatchFunction[ForecastResult]
    optimize_many: BatchFunction[OptimizeResult]
    predict_many: BatchFunction[PredictResult]

__version__ = "0.2.0"
__all__ = [
    "Classifier",
    "DataError",
    "ExcelSetupError",
    "ExpressionError",
    "LimitError",
    "OptionError",
    "Regressor",
    "StoredModelError",
    "TrainingError",
    "WorkbookError",
    "XlnnError",
    "check",
    "fit",
    "fit_many",
    "forecast",
    "forecast_many",
    "load",
    "optimize",
    "optimize_many",
    "predict",
    "predict_many",
    "read",
]

_HOMES = {"load": "api.load", "Classifier": "estimators", "Regressor": "estimators"}  # not jobs


def __getattr__(name: str) -> object:
    from xlnn.jobs import JOBS

    job = JOBS.get(name.removesuffix("_many"))
    if name in _HOMES:
        found = getattr(import_module(f"xlnn.{_HOMES[name]}"), name)
    elif job and name == job.name:
        found = job.function()
    elif job and job.writes:
        found = import_module("xlnn.batch").batch_function(job)
    else:
        raise AttributeError(f"module 'xlnn' has no attribute {name!r}")
    return globals().setdefault(name, found)


def __dir__() -> list[str]:
    return __all__
