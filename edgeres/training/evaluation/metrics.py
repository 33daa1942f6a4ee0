"""How a trained estimator does on a data set, as JSON data."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import DataError
from edgeres.core.model import Model
from edgeres.data.dataset import Dataset, listing
from edgeres.training.datasets import layout_of
from edgeres.training.tasks.anomaly.estimator import roc_auc

Figures = dict[str, Any]

COVERAGE = 0.9
_CHUNK = 2**16  # steps whose outputs are held at once


def evaluate(estimator: Any, dataset: Dataset) -> Figures:
    """The figures of the estimator's task; docs/cli.md says what each means."""
    model = estimator.model_
    measure = {"classify": _classification, "anomaly": _detection}.get(model.task, _errors)
    return {
        "task": model.task,
        "precision": model.precision,
        "recordings": len(dataset.recordings),
        **measure(estimator, dataset),
        "clipped": dict(zip(model.channels, clipped_shares(model, dataset.sequences), strict=True)),
    }


def clipped_shares(model: Model, sequences: Sequence[Array]) -> list[float]:
    """For each channel, the share of samples beyond the range at which its input saturates."""
    encoding = model.network.encoding
    reach = encoding.spread * encoding.input_range
    low, high = encoding.centre - reach, encoding.centre + reach
    counts = sum(((each < low) | (each > high)).sum(axis=0) for each in sequences)
    return np.divide(counts, sum(map(len, sequences))).tolist()  # type: ignore[no-any-return]


def labelled(dataset: Dataset, model: Model) -> tuple[list[Array], list[str]]:
    """The recordings that have a label, and those labels."""
    pairs = [(each.values, each.label) for each in dataset.recordings if each.label is not None]
    labels = [label for _, label in pairs]
    if not set(labels) & set(model.outputs):
        found = f"has the labels {listing(sorted(set(labels)))}" if labels else "has no labels"
        raise DataError(
            f"the data {found}, but the model's are {listing(model.outputs)}; name the label "
            "column with --label, or use `edgeres predict` on data without labels"
        )
    return [values for values, _ in pairs], labels


def _classification(estimator: Any, dataset: Dataset) -> Figures:
    model = estimator.model_
    sequences, labels = labelled(dataset, model)
    names = list(dict.fromkeys([*model.outputs, *sorted(set(labels))]))
    places = {name: place for place, name in enumerate(names)}
    confusion = np.zeros((len(names), len(model.outputs)), int)
    predicted = estimator.predict_proba(sequences).argmax(axis=1)
    np.add.at(confusion, ([places[label] for label in labels], predicted), 1)
    return {
        "recordings": len(labels),
        "accuracy": float(confusion.trace() / len(labels)),
        "labels": names,
        "confusion": confusion.tolist(),
    }


def _detection(estimator: Any, dataset: Dataset) -> Figures:
    scores = estimator.anomaly_score(dataset.sequences)
    alarms = sum(int(estimator.alarms(each).sum()) for each in dataset.sequences)
    figures = {
        "alarm_rate": float(np.mean(scores > 1)),
        "steps_in_alarm": alarms / sum(map(len, dataset.sequences)),
        "highest_score": float(scores.max()),
    }
    anomalous = anomalous_recordings(estimator.model_, dataset)
    if anomalous is not None:
        if not anomalous.all():
            figures["false_alarm_rate"] = float(np.mean(scores[~anomalous] > 1))
        if anomalous.any():
            figures["detection_rate"] = float(np.mean(scores[anomalous] > 1))
        if anomalous.any() and not anomalous.all():
            figures["roc_auc"] = roc_auc(scores, anomalous)
    return figures


def anomalous_recordings(model: Model, dataset: Dataset) -> Array | None:
    """Which recordings have a label that training never saw, or None if the labels do not say."""
    normal, labels = layout_of(model).classes, dataset.labels
    if not normal and labels and "normal" in map(str.casefold, labels):
        return np.array([label.casefold() != "normal" for label in labels])
    return np.array([label not in normal for label in labels]) if normal and labels else None


def truths(estimator: Any, dataset: Dataset) -> list[Array]:
    """For each recording, what the outputs should be at each step for which that is known."""
    if estimator.task == "forecast":
        return [estimator.truth(each) for each in dataset.sequences]
    targets = [each.targets for each in dataset.recordings if each.targets is not None]
    if len(targets) < len(dataset.recordings):
        raise DataError(
            f"the data has no column {listing(estimator.model_.outputs)} to compare with; name it "
            "with --predict, or use `edgeres predict` on data without targets"
        )
    if targets[0].shape[1] != len(estimator.model_.outputs):
        raise DataError(f"--predict must name {len(estimator.model_.outputs)} columns")
    return targets


def _errors(estimator: Any, dataset: Dataset) -> Figures:
    """Errors after each recording's washout, summed a chunk at a time."""
    model, wanted = estimator.model_, truths(estimator, dataset)
    if max(map(len, wanted)) <= estimator.washout:
        raise DataError(
            f"no recording is longer than the washout of {estimator.washout} steps and the "
            "horizon, so there is nothing to score; give a longer one"
        )
    forecast = model.task == "forecast"
    origin = next(each[0] for each in wanted if len(each))
    width = estimator.interval(COVERAGE) if forecast else 0
    sums, count, stream = np.zeros((6, *origin.shape)), 0, estimator.stream()
    size = max(64, _CHUNK * 16 // max(16, origin.size))
    for samples, truth in zip(dataset.sequences, wanted, strict=True):
        stream.reset()
        stream.run(samples[: estimator.washout])
        for start in range(estimator.washout, len(truth), size):
            real = truth[start : start + size]
            inputs = samples[start : start + len(real)]
            errors = np.abs(stream.run(inputs).reshape(real.shape) - real)
            last = inputs[:, None, model.details["targets"]] if forecast else real
            moved = real - origin
            parts = (errors**2, errors, moved, moved**2, (real - last) ** 2, errors <= width)
            sums += [part.sum(axis=0) for part in parts]
            count += len(real)
    squared, absolute, mean, second, persistence, covered = sums / count
    variance = second - mean**2
    shares = np.divide(squared, variance, out=1.0 * (squared > 0), where=variance > 0)
    figures = {
        "steps": count,
        "mse": float(squared.mean()),
        "rmse": float(np.sqrt(squared.mean())),
        "mae": float(absolute.mean()),
        "r2": float(1 - shares.mean()),
    }
    if not forecast:
        return figures | {"mse_by_target": dict(zip(model.outputs, squared.tolist(), strict=True))}
    names = [model.channels[column] for column in model.details["targets"]]
    return figures | {
        "mse_by_target": dict(zip(names, squared.mean(axis=0).tolist(), strict=True)),
        "mse_by_horizon": squared.mean(axis=1).tolist(),
        "persistence_mse": float(persistence.mean()),
        "persistence_mse_by_horizon": persistence.mean(axis=1).tolist(),
        "interval_coverage": float(covered.mean()),
    }
