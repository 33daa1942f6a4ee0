"""Ridge regression over any number of rows, in memory that depends on the columns alone.

NumPy's `@` and `solve` keep the GIL unless their result has over 500 values, however long they
take, and threads then wait for each other. So this uses `dot`, and solves all folds in one call.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Self

import numpy as np

from edgeres.core.arrays import Array


@dataclass(frozen=True)
class Moments:
    """The Gram matrix of rows [1, features, targets]."""

    width: int
    gram: Array

    @classmethod
    def of(cls, features: Array, targets: Array) -> Self:
        width = features.shape[1]
        rest = np.concatenate([np.ones((1, len(targets))), targets.T])
        gram = np.empty((1 + width + targets.shape[1],) * 2)
        inner, outer = slice(1, 1 + width), np.r_[0, 1 + width : len(gram)]
        # For a matrix product BLAS first repacks all the features, which a few rows do not repay.
        few = len(rest) <= 3
        cross = np.array([np.dot(row, features) for row in rest]) if few else np.dot(rest, features)
        gram[inner, inner] = features.T @ features
        gram[outer, inner], gram[inner, outer] = cross, cross.T
        gram[np.ix_(outer, outer)] = np.dot(rest, rest.T)
        return cls(width, gram)

    def __add__(self, other: Self) -> "Moments":
        return Moments(self.width, self.gram + other.gram)

    @property
    def count(self) -> float:
        return float(self.gram[0, 0])

    @property
    def means(self) -> Array:
        """Of the features, then of the targets."""
        return np.asarray(self.gram[0, 1:] / self.count)

    @property
    def scatter(self) -> Array:
        """The Gram matrix of the centred features."""
        inner = slice(1, 1 + self.width)
        sums = self.gram[0, inner]
        return np.asarray(self.gram[inner, inner] - np.outer(sums, sums / self.count))

    def select(self, features: Array, targets: Array) -> "Moments":
        kept = np.r_[0, 1 + features, 1 + self.width + targets]
        return Moments(len(features), self.gram[np.ix_(kept, kept)])

    def solve(self, ridge: float) -> Array:
        """(1 + features, targets): the intercepts, which are not penalised, above the weights."""
        return np.asarray(_solve_each(self.gram[None], self.width, np.array([ridge]))[0])

    def squared_errors(self, solution: Array) -> Array:
        """Each target's sum of squared errors. It is never less than the sum's own rounding."""
        split = 1 + self.width
        cross, own = self.gram[:split, split:], self.gram.diagonal()[split:]
        errors = own + (solution * (self.gram[:split, :split] @ solution - 2 * cross)).sum(axis=0)
        rounding = np.finfo(float).eps * (own + self.gram.diagonal()[:split] @ solution**2)
        return np.asarray(np.maximum(errors, rounding))


@dataclass(frozen=True)
class Rotation:
    """Centres features and turns them onto their principal axes, which leaves a ridge as it is.

    Moments of the features themselves lose whatever lies below 1e-8 of the largest direction.
    Turned, each direction has a column of its own size, and their moments are as accurate as a QR
    decomposition, down to 1e-15, at a third of its cost.
    """

    centre: Array
    axes: Array

    @classmethod
    def of(cls, moments: Moments) -> "Rotation":
        return cls(
            moments.means[: moments.width], np.linalg.eigh(moments.scatter)[1][:, ::-1].copy()
        )

    def __call__(self, features: Array) -> Array:
        return np.asarray((features - self.centre) @ self.axes)

    def undo(self, solution: Array) -> Array:
        """A solution on turned features, as one on the features themselves."""
        weights = self.axes @ solution[1:]
        return np.vstack([solution[0] - self.centre @ weights, weights])


def _solve_each(grams: Array, width: int, ridges: Array) -> Array:
    """The ridges stand in `grams` meanwhile, since a copy could take gigabytes."""
    split, weights = 1 + width, np.arange(1, 1 + width)
    diagonals = grams[:, weights, weights]
    grams[:, weights, weights] += ridges[:, None]
    try:
        return np.linalg.solve(grams[:, :split, :split], grams[:, :split, split:])
    finally:
        grams[:, weights, weights] = diagonals


def total(parts: Sequence[Moments]) -> Moments:
    return sum(parts[1:], parts[0])


@dataclass(frozen=True)
class Validated:
    """Ridge fits, and how they did. `level` is the ridge that suits the targets on the whole."""

    level: int
    errors: Array  # each target's mean squared error over all held-out rows
    solutions: Array  # for each fold, the fit that never saw it; last, the fit on all

    @property
    def loss(self) -> float:
        return float(self.errors.mean())


def choose_ridge(
    folds: Sequence[Moments], unit: float, levels: range, start: int, slack: float
) -> Validated:
    """Cross-validate ridges of `unit` · 10^level a row, from `start` outward while that pays.

    Each target then takes the best that was tried. A lighter ridge must lower an error by the
    share `slack` to be preferred.
    """
    rests = np.zeros((len(folds), *folds[0].gram.shape))
    for left_out, kept in permutations(range(len(folds)), 2):
        rests[left_out] += folds[kept].gram
    whole = Moments(folds[0].width, rests[0]) + folds[0]
    tried: dict[int, tuple[Array, Array]] = {}

    def costs(level: int) -> Array:
        if level not in tried:
            fits = _solve_each(rests, whole.width, unit * 10.0**level * rests[:, 0, 0])
            errors = [fold.squared_errors(fit) for fold, fit in zip(folds, fits, strict=True)]
            tried[level] = np.sum(errors, axis=0) / whole.count, fits
        return np.asarray(np.log(tried[level][0] + 1e-300) - level * np.log1p(slack))

    best = min(max(start, levels[0]), levels[-1])
    for direction in (1, -1):
        while best + direction in levels and costs(best + direction).mean() <= costs(best).mean():
            best += direction
    costs(best)
    chosen = np.array(list(tried))[np.argmin([costs(level) for level in tried], axis=0)]
    errors, solutions = (
        np.empty(len(chosen)),
        np.empty((len(folds) + 1, 1 + whole.width, len(chosen))),
    )
    for level in np.unique(chosen).tolist():
        own, final = chosen == level, whole.solve(unit * 10.0**level * whole.count)
        errors[own] = tried[level][0][own]
        solutions[:, :, own] = np.concatenate([tried[level][1], final[None]])[:, :, own]
    return Validated(best, errors, solutions)
