"""Which recordings or steps are normal, going by their labels. A fault is never learned."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import DataError
from edgeres.data.dataset import Dataset, listing
from edgeres.data.prepare.verdicts import says_faulty
from edgeres.training.evaluation.splits import subset

EVERY_LABEL = "all"


def only_normal(dataset: Dataset, normal: Sequence[str] | None) -> tuple[Dataset, Dataset | None]:
    """The recordings to learn, and the others. `normal` names labels, or else they must say so."""
    labels = sorted({each.label for each in dataset.recordings if each.label is not None})
    classes = tuple(_named(labels, normal) if normal else _evident(labels))
    if not classes:
        return dataset, None
    # Where only faults are marked, what has no label is normal.
    unmarked = not normal and all(map(says_faulty, labels))
    learned = [each.label in (classes, (None,))[unmarked] for each in dataset.recordings]
    if not any(learned):
        raise DataError(
            f"all the data is labelled {listing(labels)}, but a detector learns from normal data; "
            "give some, or name the normal labels with --normal"
        )
    kept, others = (subset(dataset, np.equal(learned, side)).recordings for side in (True, False))
    rest = sorted({each.label or "no label" for each in others})
    note = f"Normal: {'what has no label' if unmarked else listing(classes)}"
    note += f"; only scored: {listing(rest)}" * bool(others)
    layout = replace(dataset.layout, classes=("normal",) if unmarked else classes)
    train = replace(dataset, recordings=kept, layout=layout, notes=(*dataset.notes, note))
    return train, replace(train, recordings=others) if others else None


def anomalous_recordings(normal: Sequence[str], dataset: Dataset) -> Array | None:
    """Which recordings are anomalies, or None if the labels do not say.

    Those are the ones whose label neither is among the `normal` ones nor says that it is normal.
    """
    labels = [each.label for each in dataset.recordings]
    verdicts = {label: says_faulty(label) for label in set(labels) if label is not None}
    if not verdicts or not (normal or set(verdicts.values()) - {None}):
        return None
    faulty = {label for label in verdicts if label not in normal and verdicts[label] is not False}
    return np.array([label in faulty for label in labels])


def anomaly_flags(answers: Any) -> Array:
    """True for anomalies, from True or 1, from −1 beside 1, or from labels that say."""
    given = np.ravel(np.asarray(answers))
    kinds = np.unique(given).tolist()
    if all(isinstance(kind, str) for kind in kinds) and False in map(says_faulty, kinds):
        return np.isin(given, [kind for kind in kinds if says_faulty(kind) is not False])
    if set(kinds) <= {0, 1} or set(kinds) <= {-1, 1}:
        return np.asarray(given == (1 if 0 in kinds else -1))
    if len(kinds) == 1 and not says_faulty(str(kinds[0])):
        return np.zeros(len(given), bool)
    raise DataError(
        f"the labels {listing(kinds)} do not say which data is normal; give True for anomalies "
        "and False for normal data, or the normal data alone"
    )


def _named(labels: Sequence[str], normal: Sequence[str]) -> list[str]:
    known = {_plain(label): label for label in labels}
    if list(map(_plain, normal)) == [EVERY_LABEL] and EVERY_LABEL not in known:
        return list(labels)
    for name in normal:
        if _plain(name) not in known:
            raise DataError(
                f"no recording has the label {name!r}; the labels are: {listing(labels) or 'none'}"
            )
    return sorted({known[_plain(name)] for name in normal})


def _evident(labels: Sequence[str]) -> list[str]:
    """The normal labels. If every label names a fault, those."""
    verdicts = list(map(says_faulty, labels))
    if False in verdicts:
        return [label for label, faulty in zip(labels, verdicts, strict=True) if faulty is False]
    if all(verdicts):
        return list(labels)
    if len(labels) > 1:
        raise DataError(
            f"the data has the labels {listing(labels)}, and does not say which are normal; name "
            f"those with --normal, or give --normal {EVERY_LABEL}"
        )
    return []


def _plain(label: str) -> str:
    """`0`, `00` and `0.0` are one label, as they are to the reader."""
    try:
        return repr(float(label))
    except ValueError:
        return label.casefold()
