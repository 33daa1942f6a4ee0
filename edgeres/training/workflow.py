"""The whole of `edgeres train`, without its printing."""

from dataclasses import dataclass, replace
from typing import Any

from edgeres.core.model import Figure
from edgeres.data.dataset import Dataset
from edgeres.training.datasets import Split, fit_dataset, hold_out, refit_dataset, with_training
from edgeres.training.evaluation.metrics import Figures, evaluate

_SHORTEST_PIECE = 20  # steps that are worth scoring on
_HEADLINES = ("accuracy", "mse", "roc_auc", "steps_in_alarm")  # the first that a task gives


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
        shortest = estimator.shortest_recording(dataset.sequences) + _SHORTEST_PIECE
        split = hold_out(dataset, shortest, estimator.seed)
    fitted, figures = fit_dataset(estimator, split.train), None
    if split.test is not None:
        scored = split.test.recordings + (extra := anomalies.recordings if anomalies else ())
        if extra:
            split = replace(split, scored=f"{split.scored} and {len(extra):,} with other labels")
        if split.test is not test:  # stretches from all over a log do not follow each other
            scored = tuple(replace(each, continues=False) for each in scored)
        figures = evaluate(fitted, replace(dataset, recordings=scored))
    refitted = split.train is not dataset
    final = refit_dataset(fitted, dataset) if refitted else fitted
    if figures:
        name = next(key for key in _HEADLINES if key in figures)
        final = with_training(final, score=Figure(name, figures[name], split.scored))
    return Trained(final, figures, split.scored, refitted)
