"""Ridge regression over any number of rows, in memory that depends on the columns alone.

Rows are [1, features, targets]. Two summaries of them answer the same questions: `Moments` is
several times faster, and `Factor` stays accurate however ill-conditioned the features are.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from edgeres.core.arrays import Array


@dataclass(frozen=True)
class Moments:
    """The Gram matrix of the rows. It squares the condition number, so it needs some ridge."""

    width: int
    gram: Array

    @classmethod
    def of(cls, features: Array, targets: Array) -> Self:
        width = features.shape[1]
        rest = np.concatenate([np.ones((len(targets), 1)), targets], axis=1)
        gram = np.empty((1 + width + targets.shape[1],) * 2)
        inner, outer = slice(1, 1 + width), np.r_[0, 1 + width : len(gram)]
        cross = rest.T @ features
        gram[inner, inner] = features.T @ features
        gram[outer, inner], gram[inner, outer] = cross, cross.T
        gram[np.ix_(outer, outer)] = rest.T @ rest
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

    def penalised(self, ridge: float) -> Array:
        """The matrix of the normal equations. The intercept, in row 0, is not penalised."""
        matrix = self.gram[: 1 + self.width, : 1 + self.width].copy()
        matrix.flat[len(matrix) + 1 :: len(matrix) + 1] += ridge
        return matrix

    def solve(self, ridge: float) -> Array:
        """(1 + features, targets): the intercepts above the weights."""
        return np.linalg.solve(self.penalised(ridge), self.gram[: 1 + self.width, 1 + self.width :])

    def squared_errors(self, solution: Array) -> Array:
        """Each target's sum of squared errors. It is never less than the sum's own rounding."""
        split = 1 + self.width
        cross, own = self.gram[:split, split:], self.gram.diagonal()[split:]
        errors = own + (solution * (self.gram[:split, :split] @ solution - 2 * cross)).sum(axis=0)
        rounding = np.finfo(float).eps * (own + self.gram.diagonal()[:split] @ solution**2)
        return np.asarray(np.maximum(errors, rounding))


@dataclass(frozen=True)
class Factor:
    """The triangle R of the rows' QR decomposition. With no ridge it gives the pseudo-inverse."""

    width: int
    triangle: Array

    @classmethod
    def of(cls, features: Array, targets: Array) -> Self:
        rows = np.concatenate([np.ones((len(targets), 1)), features, targets], axis=1)
        return cls(features.shape[1], np.linalg.qr(rows, "r"))

    def __add__(self, other: Self) -> "Factor":
        return Factor(self.width, np.linalg.qr(np.vstack([self.triangle, other.triangle]), "r"))

    @property
    def count(self) -> float:
        return float(self.triangle[0, 0] ** 2)

    @property
    def means(self) -> Array:
        return np.asarray(self.triangle[0, 1:] / self.triangle[0, 0])

    @cached_property
    def _singular(self) -> tuple[Array, Array, Array]:
        centred = self.triangle[1:, 1:]  # the first reflection took out the means
        left, values, right = np.linalg.svd(centred[:, : self.width], full_matrices=False)
        kept = values > values.max(initial=0) * 1e-15
        return (left.T @ centred[:, self.width :])[kept], values[kept], right[kept]

    def solve(self, ridge: float) -> Array:
        targets, values, right = self._singular
        weights = right.T @ (targets * (values / (values**2 + ridge))[:, None])
        return np.vstack([self.means[self.width :] - self.means[: self.width] @ weights, weights])

    def squared_errors(self, solution: Array) -> Array:
        split = 1 + self.width
        residuals = self.triangle[:, :split] @ solution - self.triangle[:, split:]
        return np.asarray((residuals**2).sum(axis=0))


Summary = TypeVar("Summary", Moments, Factor)


def total(parts: Sequence[Summary]) -> Summary:
    return sum(parts[1:], parts[0])


@dataclass(frozen=True)
class Validated:
    """A ridge of `unit` · 10^`level` a row, and how it did."""

    level: int
    loss: float  # the mean squared error over all held-out rows and all targets
    solutions: list[Array]  # for each fold, the fit that never saw it


def choose_ridge(
    folds: Sequence[Summary], unit: float, levels: range, start: int, slack: float
) -> Validated:
    """Cross-validate ridges from `start` outward, for as long as that pays.

    A lighter ridge must lower the loss by the share `slack` to be preferred.
    """
    rests = [total([*folds[:index], *folds[index + 1 :]]) for index in range(len(folds))]
    rows = sum(fold.count for fold in folds)

    def validate(level: int) -> Validated:
        solutions = [rest.solve(unit * 10.0**level * rest.count) for rest in rests]
        errors = sum(fold.squared_errors(each) for fold, each in zip(folds, solutions, strict=True))
        return Validated(level, float(np.mean(errors)) / rows, solutions)

    first = best = validate(min(max(start, levels[0]), levels[-1]))
    for direction in (1, -1):
        while best.level + direction in levels:
            tried = validate(best.level + direction)
            if tried.loss * (1 + slack) ** -direction > best.loss:
                break
            best = tried
        if best is not first:
            break
    return best
