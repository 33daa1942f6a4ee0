"""Linear classifiers on pooled features: ridge to compare reservoirs, a margin for the result."""

from dataclasses import dataclass

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.formats import ONE
from edgeres.core.program import Program

RIDGE_LEVELS = np.arange(-3, 1.6, 0.5)  # log10, on features whose variances sum to 1

# Features are standardised as if each had this much noise, so that one that barely moves cannot
# take a weight that leaves the others no bits, or that magnifies a runtime's rounding.
_NOISE = 16 / ONE
_PICKED_NOISE = 100 / ONE  # more, as int8 weights have fewer bits to spare
_UNEXPLAINED_FLOOR = 0.1  # of a variance


@dataclass(frozen=True)
class Scaling:
    centre: Array
    spread: Array

    @classmethod
    def of(cls, features: Array, program: Program) -> "Scaling":
        noise = _NOISE * (ONE if program.fixed else 1)
        variance = features.var(axis=0, dtype=np.float64) + noise**2
        return cls(features.mean(axis=0, dtype=np.float64), np.sqrt(variance * features.shape[1]))

    @classmethod
    def supervised(cls, features: Array, targets: Array, program: Program) -> "Scaling":
        """The less a feature varies among rows with equal targets, the more room it gets.

        It computes in the precision of `features`.
        """
        noise, centre = _PICKED_NOISE * (ONE if program.fixed else 1), features.mean(axis=0)
        centred = features - centre
        variance = np.einsum("ij,ij->j", centred, centred) / len(features)
        basis = principal_basis(targets - targets.mean(axis=0))[0].astype(features.dtype)
        explained = np.square(basis.T @ centred).sum(axis=0) / len(features) / (variance + noise**2)
        room = 1 / (1 + _UNEXPLAINED_FLOOR - np.minimum(explained, 1))
        return cls(centre, np.sqrt((variance + noise**2) * np.square(room).sum()) / room)

    def __call__(self, features: Array) -> Array:
        rows = features - self.centre
        rows /= self.spread
        return np.asarray(rows)

    def unscaled(self, weights: Array) -> Array:
        """Weights on scaled features as weights on raw ones."""
        return np.asarray(weights / self.spread[:, None])

    def scatter(self, gram: Array, ridge: float) -> Array:
        """What a change of the raw weights costs, by the Gram matrix of the scaled features."""
        return np.asarray((gram + ridge * np.eye(len(gram))) * np.outer(self.spread, self.spread))


def principal_basis(rows: Array) -> tuple[Array, Array]:
    """For centred `rows`: their left singular vectors and squared singular values."""
    if len(rows) <= rows.shape[1]:
        values, basis = np.linalg.eigh(rows @ rows.T)
        kept = values > 1e-10
        return basis[:, kept], values[kept]
    values, right = np.linalg.eigh(rows.T @ rows)
    kept = values > 1e-10
    return rows @ (right[:, kept] / np.sqrt(values[kept])), values[kept]


def relax(scores: Array, targets: Array) -> Array:
    """Targets moved out to the scores that overshoot them, since those are no error."""
    return np.where(targets > 0, np.maximum(scores, 1), np.minimum(scores, 0))


def leave_one_out(rows: Array, targets: Array, groups: Array, ridges: Array) -> Array:
    """(ridges, rows, classes): each row's ridge scores from a fit without its group."""
    basis, values = principal_basis(rows)
    basis = np.concatenate([basis, np.full((len(rows), 1), len(rows) ** -0.5)], axis=1)
    shares = np.concatenate([values / (values + ridges[:, None]), np.ones((len(ridges), 1))], 1)
    residuals = targets - basis @ (shares[:, :, None] * (basis.T @ targets))
    order = np.argsort(groups, kind="stable")
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    for size in np.unique(sizes):
        members = order[starts[sizes == size, None] + np.arange(size)]
        own = basis[members]
        if size == 1:
            residuals[:, members] /= (1 - shares @ (own[:, 0] ** 2).T)[:, :, None, None]
            continue
        for index, share in enumerate(shares):
            rest = np.eye(size) - (own * share) @ own.transpose(0, 2, 1)
            residuals[index, members] = np.linalg.solve(rest, residuals[index, members])
    return np.asarray(targets - residuals)


def fit_margin(rows: Array, targets: Array, ridges: Array, rounds: int) -> tuple[Array, Array]:
    """Weights (ridges, features, classes) and intercepts (ridges, 1, classes).

    Ridge regression onto relaxed targets, repeated, tends to a linear support vector machine with
    a squared hinge loss. All rounds share one decomposition; a single one is plain ridge.
    """
    centre = rows.mean(axis=0)
    rows = rows - centre
    basis, values = principal_basis(rows)
    inverse = 1 / (values + ridges[:, None])[:, :, None]
    relaxed = np.broadcast_to(targets, (len(ridges), *targets.shape))
    for _ in range(rounds):
        level, dual = relaxed.mean(axis=1, keepdims=True), inverse * (basis.T @ relaxed)
        relaxed = relax(basis @ (values[:, None] * dual) + level, targets)
    weights = rows.T @ (basis @ dual)
    return weights, level - (centre @ weights)[:, None]


def fit_sharpness(scores: Array, classes: Array) -> float:
    """The factor that turns held-out `scores` into the best-calibrated log-odds.

    By the rule of succession a little doubt is kept, so that it stays finite with no mistakes.
    """
    doubt = 1 / (len(scores) + 2)
    below = scores - scores.max(axis=1, keepdims=True)
    wanted = (1 - doubt) * below[np.arange(len(below)), classes] + doubt * below.mean(axis=1)
    factors = np.geomspace(0.1, 100, 121)
    losses = [
        (np.log(np.exp(factor * below).sum(axis=1)) - factor * wanted).sum() for factor in factors
    ]
    return float(factors[np.argmin(losses)])
