"""What every section starts from: the model, the data, and the scores in each precision."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from edgeres.core.arrays import Array
from edgeres.core.errors import DataError
from edgeres.core.model import Model
from edgeres.data.dataset import Dataset
from edgeres.training.datasets import layout_of
from edgeres.training.evaluation.metrics import Figures, clipped_shares, evaluate
from edgeres.training.tasks.anomaly.labels import anomalous_recordings


@dataclass(frozen=True)
class Subject:
    estimator: Any
    dataset: Dataset
    name: str  # of the data, to follow "on"
    scores: dict[str, Figures]  # by precision, the model's own first
    unscored: str  # why there are none

    @property
    def model(self) -> Model:
        model: Model = self.estimator.model_
        return model

    @property
    def figures(self) -> Figures:
        """Those of the model's own precision; empty for data without answers."""
        return self.scores.get(self.model.precision, {})

    @cached_property
    def clipped(self) -> list[float]:
        return clipped_shares(self.model, self.dataset.sequences)

    @cached_property
    def anomalous(self) -> Array | None:
        """For a detector, which recordings are labelled as anomalies."""
        return anomalous_recordings(layout_of(self.model).classes, self.dataset)

    @property
    def where(self) -> str:
        return f"in {self.model.precision} on {self.name}"


def precisions(model: Model) -> list[str]:
    return list(dict.fromkeys([model.precision, *model.network.readouts]))


def study(estimator: Any, dataset: Dataset, name: str) -> Subject:
    try:
        scores = {
            precision: evaluate(estimator.with_precision(precision), dataset)
            for precision in precisions(estimator.model_)
        }
    except DataError as error:
        return Subject(estimator, dataset, name, {}, str(error))
    return Subject(estimator, dataset, name, scores, "")
