"""The parts of the step that the novelty test adds. See `Novelty`."""

import numpy as np

from edgeres.core.arithmetic import Arithmetic, Tensor
from edgeres.core.formats import INT16_MAX
from edgeres.core.novelty import DISTANCE_BITS

_ANY_CHANGE = 2.0**40  # times a change of a float input is at least 1


def count_still(
    arithmetic: Arithmetic, state: dict[str, Tensor], inputs: Tensor
) -> dict[str, Tensor]:
    """For how many steps each input has not changed."""
    xp, change = arithmetic.xp, arithmetic.xp.abs(inputs - state["seen"])
    same = 1 - xp.minimum(change if arithmetic.program.fixed else change * _ANY_CHANGE, 1)
    return {"still": xp.minimum(state["still"] + 1, INT16_MAX) * same, "seen": inputs}


def familiarity(arithmetic: Arithmetic, values: Tensor, outputs: Tensor, margin: float) -> Tensor:
    """A column that is at least 0 where a class leads by `margin` and passes the novelty test.

    `values` are rows of features, and `outputs` and `margin` are raw. Every class is tested, since
    a graph cannot pick the winner; only a winner has a lead. A tie is never known.
    """
    xp, program = arithmetic.xp, arithmetic.program
    test, numbers, classes = program.network.novelty, program.novelty, program.output_count
    assert test is not None

    def coarse(value: Tensor, bits: int) -> Tensor:
        return value >> bits if program.fixed else value

    def across(reduce: Tensor, rows: Tensor, width: int) -> Tensor:
        each = reduce(xp.reshape(rows, (-1, width)), axis=1, keepdims=True)
        return xp.reshape(each, (-1, classes))

    margin = max(margin, 1 if program.fixed else 1 / _ANY_CHANGE)
    others = np.flatnonzero(1 - np.eye(classes)) % classes
    lead = outputs - across(xp.max, xp.take(outputs, others, axis=1), classes - 1)
    chosen = xp.take(values, test.columns, axis=1)
    gaps = xp.abs(xp.expand_dims(chosen, 1) - numbers.means) * numbers.weights
    distances = coarse(across(xp.sum, gaps, len(test.columns)), DISTANCE_BITS)
    credit = xp.clip(coarse(lead, numbers.lead_shift), 0, numbers.largest_lead) * numbers.slopes
    near = xp.minimum(xp.maximum(lead, -1) - margin, credit + numbers.limits - distances)
    sound = numbers.noise_limit - xp.sum(chosen * numbers.noise_weights, axis=1, keepdims=True)
    moving = (test.stuck - 1).astype(program.dtype) - values[:, program.network.feature_count :]
    alive = xp.min(moving, axis=1, keepdims=True)
    return xp.minimum(xp.minimum(xp.max(near, axis=1, keepdims=True), sound), alive)
