"""Echo state networks, from sensor logs to verified fixed-point firmware.

Names load on first use, so that the command line and a stream start without the training code.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from edgeres.core.version import VERSION

if TYPE_CHECKING:
    from edgeres.core.errors import EdgeresError as EdgeresError
    from edgeres.core.errors import EdgeresWarning as EdgeresWarning
    from edgeres.data import read as read
    from edgeres.runtime import open_stream as open_stream
    from edgeres.training.reservoirs import DeepReservoir as DeepReservoir
    from edgeres.training.reservoirs import MultiScaleReservoir as MultiScaleReservoir
    from edgeres.training.reservoirs import RoutedReservoir as RoutedReservoir
    from edgeres.training.tasks.anomaly.estimator import AnomalyDetector as AnomalyDetector
    from edgeres.training.tasks.classify.estimator import Classifier as Classifier
    from edgeres.training.tasks.forecast.estimator import Forecaster as Forecaster
    from edgeres.training.tasks.lookup import load as load
    from edgeres.training.tasks.regress.estimator import Regressor as Regressor

__version__ = VERSION

_HOMES = {
    "AnomalyDetector": "training.tasks.anomaly.estimator",
    "Classifier": "training.tasks.classify.estimator",
    "DeepReservoir": "training.reservoirs",
    "EdgeresError": "core.errors",
    "EdgeresWarning": "core.errors",
    "Forecaster": "training.tasks.forecast.estimator",
    "Regressor": "training.tasks.regress.estimator",
    "MultiScaleReservoir": "training.reservoirs",
    "RoutedReservoir": "training.reservoirs",
    "load": "training.tasks.lookup",
    "open_stream": "runtime",
    "read": "data",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("data", "export", "report", "runtime"):
        return import_module(f"edgeres.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'edgeres' has no attribute {name!r}")
    return getattr(import_module(f"edgeres.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
