"""Dividing recordings for validation. What came from one recording always stays together."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import DataError

FOLDS = 5


def group_numbers(groups: Sequence[Any] | None, count: int, what: str = "groups") -> Array:
    """A number from 0 for each of `count` sequences: equal where `groups` are, else distinct."""
    if groups is None:
        return np.arange(count)
    if len(groups) != count:
        raise DataError(f"there are {count} sequences but {len(groups)} {what}")
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(group, len(numbers)) for group in groups])


def separable_groups(groups: Array, classes: Array, merge: Callable[[Array], Array]) -> Array:
    """A class that lies in one group could not be validated, so it is split.

    Its recordings then count alone, except for those that `merge` joins; or if that joins them
    all, as it does windows that overlap, in consecutive fifths.
    """

    def lonely(numbers: Array) -> Array:
        return np.asarray((np.bincount(np.unique([classes, numbers], axis=1)[0]) == 1)[classes])

    count = len(classes)
    if lonely(groups).any():
        groups = np.where(lonely(groups), count + merge(np.arange(count)), groups)
    order = np.argsort(classes, kind="stable")
    ranks = np.argsort(order) - np.searchsorted(classes[order], classes)
    fifths = classes * FOLDS + ranks * FOLDS // np.bincount(classes)[classes]
    return np.asarray(
        np.unique(np.where(lonely(groups), 2 * count + fifths, groups), return_inverse=True)[1]
    )


def assign_folds(groups: Array, sizes: Array) -> Array:
    """A fold for each sequence. The largest groups go first, each to the emptiest fold."""
    weights = np.bincount(groups, sizes)
    loads, folds = [0.0] * FOLDS, np.zeros(len(weights), int)
    for group in np.argsort(-weights, kind="stable"):
        folds[group] = fold = loads.index(min(loads))
        loads[fold] += weights[group]
    return np.asarray(folds[groups])


def interleave_groups(groups: Array, classes: Array, seed: int) -> Array:
    """For each row, its group's place in a shuffled order that runs class by class.

    Every k-th place is then a stratified choice of whole groups.
    """
    _, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
    shuffled = np.random.default_rng(seed).permutation(len(first))
    return np.asarray(np.argsort(np.lexsort((shuffled, classes[first])))[inverse])


def spread_sample(classes: Array, count: int, seed: int) -> Array:
    """The sorted indices of `count` rows, taken from the classes in turn."""
    order = np.random.default_rng(seed).permutation(len(classes))
    order = order[np.argsort(classes[order], kind="stable")]
    turn = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    return np.sort(order[np.argsort(turn, kind="stable")[:count]])
