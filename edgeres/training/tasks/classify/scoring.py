"""A classifier's figures on labelled recordings, and their text."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import DataError
from edgeres.core.model import Model
from edgeres.data.dataset import Dataset, listing
from edgeres.text.tables import table

_LARGEST_CONFUSION = 12  # classes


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


def score_recordings(estimator: Any, dataset: Dataset) -> dict[str, Any]:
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


def describe_recordings(figures: Mapping[str, Any], where: str) -> Iterator[str]:
    count, confusion, labels = figures["recordings"], figures["confusion"], figures["labels"]
    right = round(figures["accuracy"] * count)
    yield f"Accuracy {figures['accuracy']:.1%} ({right:,} of {count:,}) {where}"
    known = labels[: len(confusion[0])]
    if len(labels) > len(known):
        yield f"The model does not know the labels {', '.join(labels[len(known) :][:12])}"
    if right < count and len(labels) <= _LARGEST_CONFUSION:
        rows = [[f"  {label}", *row] for label, row in zip(labels, confusion, strict=True)]
        yield table([["  true \\ predicted", *known], *rows])
