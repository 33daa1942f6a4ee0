"""Opening a model file as the estimator that wrote it."""

import os
from typing import Any

from edgeres.core.errors import ModelFileError
from edgeres.core.model_file import load_model
from edgeres.training.estimator import Estimator
from edgeres.training.tasks.anomaly.estimator import AnomalyDetector
from edgeres.training.tasks.classify.estimator import Classifier
from edgeres.training.tasks.forecast.estimator import Forecaster
from edgeres.training.tasks.regress.estimator import Regressor

ESTIMATORS: dict[str, type[Estimator]] = {
    each.task: each for each in (Classifier, Regressor, Forecaster, AnomalyDetector)
}


def load(path: str | os.PathLike[str]) -> Any:
    """The trained estimator saved at `path`. This needs NumPy alone, and runs no code from it."""
    model = load_model(path)
    try:
        return ESTIMATORS[model.task].from_model(model)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ModelFileError(f"{path} holds settings that make no sense ({error})") from None
