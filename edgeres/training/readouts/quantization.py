"""From a solved linear map to the `Readout` of one precision."""

from dataclasses import dataclass

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.formats import INT16_MAX, ONE, to_integers
from edgeres.core.network import Readout

_LARGEST_WEIGHT = 30_000  # leaves room for the corrections of `_round_together`
_OUTPUT_BITS = 30


@dataclass(frozen=True)
class LinearMap:
    """outputs = clip((raw features − centre) @ weights + level, low, high), in the user's units.

    Written around the features' centre, so that rounding a weight cannot shift the outputs.
    """

    weights: Array
    centre: Array
    level: Array
    low: Array
    high: Array


def make_readout(
    solved: LinearMap, precision: str, *, comparable: bool = False, scatter: Array | None = None
) -> Readout:
    """`comparable` outputs share one scale and no offset, so their raw values can be compared.

    `scatter` is the Gram matrix of the centred features. With it, the weights are rounded so
    that their errors cancel on the training states.
    """
    ones = np.ones(len(solved.level))
    if precision != "q15":
        weights = solved.weights.astype(precision)
        rest = (solved.level - solved.centre @ weights, solved.low, solved.high)
        bias, low, high = (each.astype(precision) for each in rest)
        return Readout(weights, bias, low, high, 0, ones, 0 * ones)
    # The floor matters only for weights so small that they could not move an output at all.
    step = np.abs(solved.weights).max(axis=0) / _LARGEST_WEIGHT
    step = np.maximum(step, (solved.high - solved.low) * 2.0**-46)
    step, offset = (step.max() * ones, 0 * ones) if comparable else (step, solved.level)
    exact = solved.weights / step
    weights = to_integers(exact) if scatter is None else _round_together(exact, scatter)
    bias = (solved.level - offset) / step - solved.centre @ weights
    low, high = (solved.low - offset) / step, (solved.high - offset) / step
    reach = np.max([np.abs(weights).sum(axis=0) * ONE + np.abs(bias), np.abs(low), np.abs(high)])
    shift = max(1, int(reach).bit_length() - _OUTPUT_BITS)
    bias, low, high = (to_integers(each / 2**shift).astype(np.int32) for each in (bias, low, high))
    return Readout(weights.astype(np.int16), bias, low, high, shift, step * 2**shift, offset)


def _round_together(exact: Array, scatter: Array) -> Array:
    """Babai's nearest plane: each weight in turn also makes up for those already rounded.

    Reservoir states are nearly collinear, so almost all of the rounding error can be absorbed.
    """
    # Damping keeps the corrections to a few counts, and the factorisation safe.
    damped = scatter + np.eye(len(exact)) * (1e-6 * scatter.trace() / len(exact) + 1)
    factor = np.linalg.cholesky(damped).T
    factor /= factor.diagonal()[:, None].copy()
    errors = np.zeros_like(exact)
    for row in reversed(range(len(exact))):
        errors[row] = np.rint(exact[row] - factor[row] @ errors) - exact[row]
    rounded = to_integers(exact + errors)
    return rounded if np.abs(rounded).max() <= INT16_MAX else to_integers(exact)
