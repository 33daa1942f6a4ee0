"""Parting a data set into what is fitted and what is scored. Nobody is on both sides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import DataError
from edgeres.data.dataset import Dataset, Recording, listing
from edgeres.training.evaluation.folds import group_numbers, interleave_groups
from edgeres.training.evaluation.overlap import found_in, sharing_groups

_PARTS = 5  # one of them is held out
_ENOUGH_SUBJECTS = 5  # fewer are often right by chance, so up to a third are then held out


@dataclass(frozen=True)
class Split:
    """Data to fit and data to score on. `scored` says in words what the second is."""

    train: Dataset
    test: Dataset | None
    scored: str = ""


def subset(dataset: Dataset, kept: Sequence[bool] | Array) -> Dataset:
    """A recording goes on from the one before only if that is kept too."""
    pairs = zip(dataset.recordings, kept, [False, *kept], strict=False)
    recordings = (
        replace(each, continues=each.continues and bool(before))
        for each, own, before in pairs
        if own
    )
    return replace(dataset, recordings=tuple(recordings))


def hold_out(dataset: Dataset, shortest: int, seed: int) -> Split:
    """Set a fifth aside: of the subjects, of each class's recordings, or its only one's end.

    Nothing is set aside where that would leave a piece of fewer than `shortest` steps, or a class
    with nobody to learn it from.
    """
    classes, groups, by_subject = _numbers(dataset)
    places = interleave_groups(groups, classes, seed)  # every fifth is a stratified choice
    held = np.zeros(len(classes), bool)
    if by_subject:
        count, wanted = places.max() + 1, 0
        most = max(1, round(count / _PARTS), min(count // 3, _ENOUGH_SUBJECTS))
        for place in sorted(range(count), key=lambda place: (count - 1 - place) % _PARTS):
            more = held | (places == place)
            if wanted < most and len(set(classes[~more])) > classes.max():
                held, wanted = more, wanted + 1
        if not held.any():
            return Split(dataset, None)
        test = subset(dataset, held)
        people = len(set(test.subjects or ()))
        return Split(subset(dataset, ~held), test, f"{people} held-out subject{'s' * (people > 1)}")
    for members in (classes == each for each in range(classes.max() + 1)):
        own = np.unique(places[members])  # the first of a class always stays for training
        held |= np.isin(places, own[1:][::-_PARTS][: max(1, round(len(own) / _PARTS))])
    return _with_ends(dataset, classes, held, shortest)


def cross_validation(dataset: Dataset, count: int, seed: int) -> Iterator[Split]:
    """`count` splits that each hold out other subjects or, with none, other recordings."""
    classes, groups, by_subject = _numbers(dataset)
    what = "subjects" if by_subject else "separate recordings"
    if groups.max() + 1 < count:
        raise DataError(f"{count} folds need as many {what}, and there are {groups.max() + 1}")
    folds = interleave_groups(groups, classes, seed) % count
    for held in (folds == fold for fold in range(count)):
        yield Split(subset(dataset, ~held), subset(dataset, held), f"{count} folds of {what}")


def check_apart(train: Dataset, test: Dataset) -> None:
    """Refuse test data that the user named if it shares samples or subjects with `train`."""
    if (shared := found_in(test.sequences, train.sequences)).any():
        sources = listing((each.source for each in subset(test, shared).recordings), 3)
        raise DataError(
            f"the test data overlaps the training data, in {sources}; a score on it would be too "
            "high, so give --test other recordings, or leave it out"
        )
    if people := _shared_subjects(train, test):
        raise DataError(
            f"the test data has subjects of the training data: {listing(people)}; test on other "
            "people, or give --subject none if the model is for these very ones"
        )


def without_repeats(train: Dataset, test: Dataset) -> tuple[Dataset | None, list[str]]:
    """The test part that came with the data, less what repeats training data; and notes on it."""
    shared, notes = found_in(test.sequences, train.sequences), []
    if shared.any():
        notes.append(
            f"Left out of the test part, as training holds them too: {shared.sum():,} recordings"
        )
    if people := _shared_subjects(train, test):
        notes.append(f"The split is not used, as {listing(people)} would be on both sides of it")
    return None if people or shared.all() else subset(test, ~shared), notes


def _shared_subjects(train: Dataset, test: Dataset) -> list[str]:
    """A single subject makes a personal model, which is rightly tested on that subject."""
    ours, theirs = set(train.subjects or ()), set(test.subjects or ())
    return sorted(ours & theirs) if len(ours | theirs) > 1 else []


def _numbers(dataset: Dataset) -> tuple[Array, Array, bool]:
    """Each recording's class and group, and whether the groups are subjects."""
    count, subjects = len(dataset.recordings), dataset.subjects or ()
    by_subject = len(set(subjects)) > 1
    groups = group_numbers(subjects if by_subject else dataset.groups, count)
    classes = group_numbers([each.label for each in dataset.recordings], count)
    return classes, sharing_groups(dataset.sequences, groups), by_subject


def _with_ends(dataset: Dataset, classes: Array, held: Array, shortest: int) -> Split:
    """Where `held` is too little or too much of a class, the last fifth of its steps instead."""
    sizes, cuts = np.array([len(each) for each in dataset.sequences]), {}
    ended = np.zeros(len(held), bool)
    for members in (np.flatnonzero(classes == each) for each in range(classes.max() + 1)):
        if 0.02 < sizes[members][held[members]].sum() / sizes[members].sum() <= 0.6:
            continue
        stops = np.cumsum(sizes[members])
        edge = stops[-1] - stops[-1] // _PARTS
        index = int(np.searchsorted(stops, edge))
        at = int(edge - stops[index] + sizes[members[index]])
        if min(at, sizes[members[index]] - at) >= shortest:
            cuts[members[index]] = at
        index += at >= shortest
        held[members] = ended[members] = (np.arange(len(members)) >= index) & (index > 0)
    recordings, sides = [], []
    for index, recording in enumerate(dataset.recordings):
        recordings += _cut(recording, cuts[index]) if index in cuts else [recording]
        sides += [False, True] if index in cuts else [held[index]]
    if not any(sides):
        return Split(dataset, None)
    whole, pieces = int((held & ~ended).sum()), replace(dataset, recordings=tuple(recordings))
    words = [f"{whole:,} held-out recording{'s' * (whole > 1)}"] if whole else []
    words += ["the held-out last fifth of the data"] if cuts or ended.any() else []
    return Split(subset(pieces, ~np.array(sides)), subset(pieces, sides), " and ".join(words))


def _cut(recording: Recording, at: int) -> list[Recording]:
    first, second = (
        replace(
            recording,
            values=recording.values[part],
            targets=None if recording.targets is None else recording.targets[part],
            rows=recording.rows[part],
        )
        for part in (slice(at), slice(at, None))
    )
    return [replace(first, after=None), replace(second, before=None, continues=True)]
