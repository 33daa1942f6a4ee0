"""The parts of the step that only a multi-scale network has.

A graph cannot skip work, so every level is computed for every sample, and `due`, which is 1 or 0
for each level, decides whether the result is kept. The tuned kernels skip what is not due.
"""

from typing import TypeAlias

import numpy as np

from edgeres.core.arithmetic import Arithmetic, Tensor
from edgeres.core.formats import ONE
from edgeres.core.scales import FORGET_BITS

State: TypeAlias = dict[str, Tensor]


def step_pyramid(
    arithmetic: Arithmetic, state: State, inputs: Tensor
) -> tuple[Tensor, Tensor, State]:
    """The signals, kind by kind and then level by level; `due`; and the pyramid's new state.

    The clock is 0 after a reset, and from then on runs from 1 to the slowest level's period.
    """
    xp, scales = arithmetic.xp, arithmetic.program.scales
    levels, width = scales.pyramid.levels, len(scales.pyramid.channels)
    value = xp.take(inputs, np.array(scales.pyramid.channels), axis=1)
    phases = arithmetic.remainder(state["clock"], 1 << np.arange(levels))
    due = 1 - xp.minimum(phases, 1)
    # The first sample stands in for those before it, so that it has no slope.
    first = xp.take(value * (1 - xp.minimum(state["clock"], 1)), np.tile(range(width), levels), 1)
    latest, earlier = state["latest"] + first, state["earlier"] + first
    past, values = latest * 2 + earlier, [value]
    for start in range(0, (levels - 1) * width, width):
        values.append(arithmetic.quarter(values[-1] + past[:, start : start + width]))
    value = xp.concatenate(values, axis=1)
    scaled = arithmetic.amplify(value, scales.gains[:, 0].ravel())
    slopes = arithmetic.amplify(value - latest, scales.gains[:, 1].ravel())
    moved = xp.take(due, np.repeat(range(levels), width), axis=1)
    held = 1 - moved
    after = {
        "clock": phases[:, levels - 1 : levels] + 1,
        "latest": value * moved + latest * held,
        "earlier": latest * moved + earlier * held,
    }
    return xp.concatenate([slopes, xp.abs(slopes), scaled], axis=1), due, after


def pool_picks(arithmetic: Arithmetic, state: State, current: Tensor, due: Tensor) -> State:
    """The pools after a step. A level whose memory is full first forgets an eighth of it."""
    xp, scales = arithmetic.xp, arithmetic.program.scales
    forgets = xp.maximum(state["filled"] - (ONE - 1), 0) * due
    weights = due * scales.weights
    pooled = {"filled": state["filled"] - forgets * (ONE >> FORGET_BITS) + weights}
    for name, units in scales.units.items():
        if name not in state:
            continue
        pool, value = state[name], xp.take(current, units, axis=1)
        forget = xp.take(forgets, scales.levels[units], axis=1)
        if name == "above":
            added = xp.take(weights, scales.levels[units], axis=1)
            added = added * arithmetic.exceeds(value - scales.thresholds)
            pooled[name] = pool - forget * arithmetic.eighth(pool) + added
        else:  # counted from the far end of the range, so that it can start from zero
            reach = value + arithmetic.largest if name == "max" else arithmetic.largest - value
            pooled[name] = xp.maximum(pool - forget * arithmetic.eighth(pool - reach), reach)
    return pooled


def picked_feature(arithmetic: Arithmetic, state: State, name: str) -> Tensor:
    xp, scales = arithmetic.xp, arithmetic.program.scales
    units = scales.units[name]
    if name == "last":
        return xp.take(state["state"], units, axis=1)
    if name == "above":
        return arithmetic.share(state[name], xp.maximum(state["filled"], 1), scales.levels[units])
    return state[name] - arithmetic.largest if name == "max" else arithmetic.largest - state[name]
