"""Training on a data set that was read from files, with a score from data that was held out."""

from collections import Counter
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from edgeres.core.errors import DataError
from edgeres.core.model import Model
from edgeres.data.dataset import Dataset, Layout, Recording, listing
from edgeres.training.evaluation.folds import group_numbers, interleave_groups
from edgeres.training.prepare.wild_values import find_wild, mend

_PARTS = 5  # one of them is held out


@dataclass(frozen=True)
class Split:
    """Data to fit and data to score on. `scored` says in words what the second is."""

    train: Dataset
    test: Dataset | None
    scored: str = ""


def layout_of(model: Model) -> Layout:
    """How the model's training data was read or, if it came as arrays, what the model implies."""
    if model.training.layout:
        return Layout(**model.training.layout)
    return Layout(
        model.channels,
        targets=() if model.labels or model.alarm or model.forecast else model.outputs,
        rate=model.sample_rate,
        named=model.named,
        classes=model.outputs if model.labels else (),
    )


def fit_dataset(estimator: Any, dataset: Dataset) -> Any:
    """Fit `estimator`, and note in its model how to read more files like those of `dataset`."""
    estimator.sample_rate = dataset.rate
    answers, options = estimator.fit_arguments(dataset)
    options |= {"groups": dataset.groups, "channels": dataset.channels}
    model = estimator.fit(dataset.sequences, answers, **options).model_
    named = estimator.from_model(replace(model, named=dataset.layout.named))
    return with_training(named, layout=asdict(dataset.layout))


def refit_dataset(fitted: Any, dataset: Dataset) -> Any:
    """The reservoir that the search found for `fitted`, with readouts fitted on `dataset`."""
    before = fitted.model_.training
    if before.search is None:
        return fit_dataset(replace(fitted), dataset)
    again = fit_dataset(fitted.as_found(), dataset)
    return with_training(again, settings=before.settings, search=before.search)


def with_training(estimator: Any, **facts: Any) -> Any:
    """The same trained estimator, with more said of its training."""
    model = estimator.model_
    return estimator.from_model(replace(model, training=replace(model.training, **facts)))


def without_wild_values(estimator: Any, dataset: Dataset) -> Dataset:
    """`dataset` mended as `fit` would, with a note that names the lines."""
    tables, informative = estimator.wild_view(dataset)
    if not (wild := find_wild(tables, informative)):
        return dataset
    recordings, width, mended = dataset.recordings, len(dataset.channels), []
    for piece in mend(tables, wild):
        whole, values = recordings[piece.owner], piece.values
        targets = values[:, width:] if values.shape[1] > width else None
        continues = whole.continues and piece.rows.start == 0
        own = replace(whole, values=values[:, :width], targets=targets, continues=continues)
        mended.append(replace(own, rows=whole.rows[piece.rows]))
    note = wild.describe(
        tables,
        (*dataset.channels, *dataset.targets),
        lambda index, row: f"{recordings[index].file}:{recordings[index].rows[row]}",
    )
    return replace(dataset, recordings=tuple(mended), notes=(*dataset.notes, note))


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
    return [*pieces[:index], before], [replace(after, continues=False), *pieces[index + 1 :]]
