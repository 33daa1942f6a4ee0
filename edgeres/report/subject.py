"""What every section starts from: the model, the data, and the scores in each precision."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from edgeres.core.errors import DataError
from edgeres.core.model import Model
from edgeres.data.dataset import Dataset
from edgeres.training.evaluation.metrics import Figures, clipped_shares, evaluate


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
