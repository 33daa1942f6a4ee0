"""Training on a data set that was read from files, with a score from data that was held out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from edgeres.core.errors import DataError
from edgeres.core.model import Model
from edgeres.data.dataset import Dataset, Layout, Recording, listing
from edgeres.training.evaluation.folds import group_numbers, interleave_groups

_PARTS = 5  # one of them is held out


@dataclass(frozen=True)
class Split:
    """Data to fit and data to score on. `scored` says in words what the second is."""

    train: Dataset
    test: Dataset | None
    scored: str = ""


def layout_of(model: Model) -> Layout:
    """How the model's training data was read or, if it came as arrays, what the model implies."""
    if "layout" in model.details:
        return Layout(**model.details["layout"])
    return Layout(
        model.channels,
        targets=model.outputs if model.task == "regress" else (),
        rate=model.sample_rate,
        named=model.named,
        classes=model.outputs if model.task == "classify" else (),
    )


def fit_dataset(estimator: Any, dataset: Dataset) -> Any:
    """Fit `estimator`, and note in its model how to read more files like those of `dataset`."""
    estimator.sample_rate = dataset.rate
    answers: Any = None
    options = {"groups": dataset.groups, "channels": dataset.channels}
    if estimator.task == "classify":
        answers = dataset.labels
    elif estimator.task == "regress":
        answers, options["outputs"] = [each.targets for each in dataset.recordings], dataset.targets
    elif estimator.task == "forecast" and dataset.targets:
        estimator.targets = dataset.targets
    model = estimator.fit(dataset.sequences, answers, **options).model_
    details = {**model.details, "layout": asdict(dataset.layout)}
    return estimator.from_model(replace(model, named=dataset.layout.named, details=details))


def refit_dataset(fitted: Any, dataset: Dataset) -> Any:
    """The reservoir that the search found for `fitted`, with readouts fitted on `dataset`."""
    before = fitted.model_
    if "search" not in before.details:
        return fit_dataset(replace(fitted), dataset)
    again = replace(fitted, reservoir=fitted.reservoir_, features=fitted.features_)
    if again.task == "classify":
        again.mode = before.details["mode"]
        again.memory = 1 << before.network.memory_bits if again.mode == "continuous" else None
    model = fit_dataset(again, dataset).model_
    kept = {key: before.details[key] for key in ("settings", "search")}
    return again.from_model(replace(model, details={**model.details, **kept}))


def hold_out(dataset: Dataset, shortest: int, seed: int) -> Split:
    """Set a fifth aside: whole recordings of each class or, of a class with one, its end.

    Nothing is set aside where that would leave a piece of fewer than `shortest` steps.
    """
    recordings = dataset.recordings
    classes = group_numbers([each.label for each in recordings], len(recordings))
    groups = group_numbers(dataset.groups, len(recordings))
    sizes = np.array([len(each.values) for each in recordings])
    # Every fifth place is a stratified choice. The first of a class always stays for training.
    places = interleave_groups(groups, classes, seed)
    held = np.zeros(len(recordings), bool)
    for members in (classes == each for each in range(classes.max() + 1)):
        own = np.unique(places[members])
        held |= np.isin(places, own[1:][::-_PARTS][: max(1, round(len(own) / _PARTS))])
    train, test, ends = [], [], 0
    for members in (np.flatnonzero(classes == each) for each in range(classes.max() + 1)):
        share = sizes[members][held[members]].sum() / sizes[members].sum()
        if 0.02 < share <= 0.6:
            train += [recordings[index] for index in members if not held[index]]
            test += [recordings[index] for index in members if held[index]]
            continue
        before, after = _cut_end([recordings[index] for index in members], shortest)
        train, test, ends = train + before, test + after, ends + len(after)
    if not test:
        return Split(dataset, None)
    whole = len(test) - ends
    words = [f"{whole:,} held-out recording{'s' * (whole > 1)}"] if whole else []
    words += ["the held-out last fifth of the data"] if ends else []
    parts = (replace(dataset, recordings=tuple(each)) for each in (train, test))
    return Split(next(parts), next(parts), " and ".join(words))


def without_short(dataset: Dataset, shortest: int) -> Dataset:
    """Leave out the segments that gaps cut too short to train on, if they hold few of the steps."""
    segments = Counter(dataset.groups)
    short = [each for each in dataset.recordings if len(each.values) < shortest]
    steps = sum(len(each.values) for each in short)
    whole = [each for each in short if segments[each.group] == 1]
    if whole or steps > 0.2 * sum(map(len, dataset.sequences)):
        first = (whole or short)[0]
        raise DataError(
            f"{first.source} has {len(first.values)} rows, but the washout and the horizon need "
            f"{shortest}; give longer recordings, or a shorter --washout"
        )
    if not short:
        return dataset
    note = f"Left out, shorter than the washout: {listing(each.source for each in short)}"
    kept = tuple(each for each in dataset.recordings if len(each.values) >= shortest)
    return replace(dataset, recordings=kept, notes=(*dataset.notes, note))


def only_normal(dataset: Dataset, normal: Sequence[str] | None) -> tuple[Dataset, Dataset | None]:
    """The recordings with a `normal` label, and the others. By default "normal", or else all."""
    labels = {(each.label or "").casefold(): each.label for each in dataset.recordings}
    wanted = [name.casefold() for name in normal or ["normal"]]
    missing = [name for name in normal or () if name.casefold() not in labels]
    if missing:
        known = listing(filter(None, labels.values())) or "none"
        raise DataError(f"no recording has the label {missing[0]!r}; the labels are: {known}")
    if not normal and "normal" not in labels:
        if labels.keys() == {"0", "1"} or labels.keys() == {"false", "true"}:
            raise DataError(
                f"the labels are {listing(labels.values())}; say with --normal which is normal"
            )
        return dataset, None
    classes = tuple(sorted(str(labels[name]) for name in wanted))
    layout = replace(dataset.layout, classes=classes)
    kept = tuple(each for each in dataset.recordings if each.label in classes)
    others = tuple(each for each in dataset.recordings if each.label not in classes)
    notes = (*dataset.notes, f"Normal: {listing(classes)}; the rest is only scored")
    train = replace(dataset, recordings=kept, layout=layout, notes=notes)
    return train, replace(train, recordings=others) if others else None


def _cut_end(pieces: list[Recording], shortest: int) -> tuple[list[Recording], list[Recording]]:
    """The first four fifths of the steps of `pieces`, and the rest."""
    stops = np.cumsum([len(each.values) for each in pieces])
    edge = stops[-1] - stops[-1] // _PARTS
    index = int(np.searchsorted(stops, edge))
    piece = pieces[index]
    at = int(edge - stops[index]) + len(piece.values)
    if min(at, len(piece.values) - at) < shortest:
        index += at >= shortest
        return (pieces[:index], pieces[index:]) if index else (pieces, [])
    before, after = (
        replace(
            piece,
            values=piece.values[part],
            targets=None if piece.targets is None else piece.targets[part],
            rows=piece.rows[part],
        )
        for part in (slice(at), slice(at, None))
    )
    return [*pieces[:index], before], [after, *pieces[index + 1 :]]
