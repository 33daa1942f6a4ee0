"""The whole of `edgeres train`, without its printing."""

from dataclasses import dataclass, replace
from typing import Any

from edgeres.data.dataset import Dataset
from edgeres.training.datasets import Split, fit_dataset, hold_out, refit_dataset
from edgeres.training.evaluation.metrics import Figures, evaluate

_SHORTEST_PIECE = 20  # steps that are worth scoring on


@dataclass(frozen=True)
class Trained:
    """An estimator that has seen all the training data, and a score on data that it had not."""

    estimator: Any
    figures: Figures | None
    scored: str  # what the figures came from
    refitted: bool


def train_and_score(
    estimator: Any, dataset: Dataset, test: Dataset | None, anomalies: Dataset | None = None
) -> Trained:
    """Score on `test`. Without one, hold out a part, score on that, then refit on everything.

    The search never sees what is scored. `anomalies` only add to a detector's score.
    """
    split = Split(dataset, test, "the test data")
    if test is None:
        split = hold_out(dataset, shortest_recording(estimator) + _SHORTEST_PIECE, estimator.seed)
    fitted, figures = fit_dataset(estimator, split.train), None
    if split.test is not None:
        scored = split.test.recordings + (extra := anomalies.recordings if anomalies else ())
        if extra:
            split = replace(split, scored=f"{split.scored} and {len(extra):,} with other labels")
        figures = evaluate(fitted, replace(dataset, recordings=scored))
    refitted = split.train is not dataset
    final = refit_dataset(fitted, dataset) if refitted else fitted
    if figures:
        details = {**final.model_.details, "score": {"data": split.scored, **headline(figures)}}
        final = final.from_model(replace(final.model_, details=details))
    return Trained(final, figures, split.scored, refitted)


def shortest_recording(estimator: Any) -> int:
    """The fewest steps from which the estimator can learn anything."""
    return int(getattr(estimator, "washout", 0) + getattr(estimator, "horizon", 0) + 1)


def headline(figures: Figures) -> Figures:
    """The one figure that says most, under its name."""
    name = next(key for key in ("accuracy", "mse", "roc_auc", "steps_in_alarm") if key in figures)
    return {name: figures[name]}
