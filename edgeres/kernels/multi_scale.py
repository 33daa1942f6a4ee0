"""The Numba kernel of multi-scale networks, which steps each level only when it is due.

A chunk of samples goes up the pyramid level by level, and is half as long after each. The rings
and the readout are those of `compiled`, and so are the rules on rounding and padding.

Numba renews its cache only when this file changes: after editing `compiled`, touch this one.
"""

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.formats import INT16_MAX, ONE
from edgeres.core.scales import FORGET_BITS, RAMP
from edgeres.kernels import compiled as c
from edgeres.kernels import lanes as v
from edgeres.kernels.compiled import copy, inner
from edgeres.kernels.lanes import LANES, Lanes, Pointer, at, floor, load, store

# The pyramid's record, at PYRAMID_LIST_AT. Fields that end in _PART are places in the state.
(
    LEVELS, READ, CHANNEL_LIST_AT, LATEST_PART, EARLIER_PART, FILLED_PART, CLOCK_PART,
    PYRAMID_SIZE,
) = range(8)  # fmt: skip
# One record for each level follows, and in that, one for each kind of feature.
COUNT, UNIT_LIST_AT, THRESHOLDS_AT, POOL_PART, FEATURE, PICKS_SIZE = range(6)
ABOVE, MAX, MIN, LAST, KINDS = range(5)
WEIGHT, GAINS_AT, PICKS = range(3)
LEVEL_SIZE = PICKS + KINDS * PICKS_SIZE

_EIGHTH = 2.0**-FORGET_BITS


@inner
def _stored(mode: int, value: float) -> float:
    """As a device holds it."""
    if mode == c.Q15:
        return float(np.floor(value + 0.5))
    return float(np.float64(np.float32(value))) if mode == c.FLOAT32 else value


@inner
def _step_signals(
    mode: int, values: Pointer, count: int, width: int, gains: Pointer, latest: Pointer,
    earlier: Pointer, phase: int, signals: Pointer,
) -> int:  # fmt: skip
    """Fill `count` rows of signals, and replace `values` by the next level's. Says how many."""
    limit, passed = INT16_MAX if mode == c.Q15 else 1.0, 0
    for time in range(count):
        row, onward = at(signals, 3 * width * time), (phase + time) & 1 == 0
        for i in range(width):
            value, before = values[time * width + i], latest[i]
            row[2 * width + i] = min(max(_stored(mode, value * gains[i]), -limit), limit)
            slope = min(max(_stored(mode, (value - before) * gains[width + i]), -limit), limit)
            row[i], row[width + i] = slope, abs(slope)
            if onward:
                smooth = (value + (2 * before + earlier[i])) * 0.25
                values[passed * width + i] = _stored(mode, smooth)
            latest[i], earlier[i] = value, before
        passed += onward
    return passed


@inner
def _eighth(mode: int, value: Lanes) -> Lanes:
    return floor(value * _EIGHTH) if mode == c.Q15 else value * _EIGHTH


@inner
def _pool(
    plan: Pointer, numbers: Pointer, level: Pointer, rows: Pointer, count: int, forget: bool,
    state: Pointer,
) -> None:  # fmt: skip
    """Take `count` rows of states into a level's pools, which first `forget` if told to."""
    mode, stride, weight = plan[c.MODE], plan[c.STATE_ROW], float(level[WEIGHT])
    largest, ramp = (float(INT16_MAX), 1.0) if mode == c.Q15 else (1.0, RAMP)
    for kind in range(LAST):
        picks = at(level, PICKS + kind * PICKS_SIZE)
        pools, sign = at(state, picks[POOL_PART]), -1.0 if kind == MIN else 1.0
        beyond = load(pools, picks[COUNT])  # the last vector runs into it
        for i in range(0, picks[COUNT], LANES):
            units, pool = at(plan, picks[UNIT_LIST_AT] + i), load(pools, i)
            if kind == ABOVE:
                threshold = load(numbers, picks[THRESHOLDS_AT] + i)
                pool = pool - _eighth(mode, pool) if forget else pool
                for time in range(count):
                    gap = (v.gather(at(rows, time * stride), units) - threshold) * ramp
                    pool += v.smaller(v.larger(gap, 0.0), 1.0) * weight
                    pool = v.single(pool) if mode == c.FLOAT32 else pool
            else:
                if forget:
                    pool = pool - _eighth(mode, pool - (v.gather(rows, units) * sign + largest))
                for time in range(count):
                    pool = v.larger(pool, v.gather(at(rows, time * stride), units) * sign + largest)
                pool = v.single(pool) if mode == c.FLOAT32 else pool
            store(pools, i, pool)
        store(pools, picks[COUNT], beyond)


@inner
def _step_level(
    plan: Pointer, numbers: Pointer, index: int, signals: Pointer, count: int, state: Pointer,
    rows: Pointer, sums: Pointer,
) -> None:  # fmt: skip
    """Step a level's rings and pools over `count` rows of its signals."""
    pyramid = at(plan, plan[c.PYRAMID_LIST_AT])
    level = at(pyramid, PYRAMID_SIZE + index * LEVEL_SIZE)
    layer = at(plan, c.HEADER_SIZE + index * c.LAYER_SIZE)
    start, size, stride = layer[c.START], layer[c.SIZE], plan[c.STATE_ROW]
    if size:
        copy(at(state, start), rows, size)
        read, matrix = at(signals, layer[c.INPUT_START]), at(numbers, layer[c.INPUT_AT])
        length, width = layer[c.INPUT_COUNT], (size + LANES - 1) & -LANES
        c.multiply(read, 3 * pyramid[READ], count, length, matrix, width, sums, size < 0, 0.0)
        c.scan(plan, numbers, layer, sums, at(rows, -start), count)
        copy(at(rows, count * stride), at(state, start), size)
    filled, done = int(state[pyramid[FILLED_PART] + index]), 0
    while done < count:
        forget = filled >= ONE
        filled = ONE - (ONE >> FORGET_BITS) if forget else filled
        span = max(min(count - done, (ONE - filled) // level[WEIGHT]), 1)
        _pool(plan, numbers, level, at(rows, (done + 1) * stride), span, forget, state)
        filled, done = filled + span * level[WEIGHT], done + span
    state[pyramid[FILLED_PART] + index] = filled


@inner
def _features(plan: Pointer, state: Pointer, row: Pointer) -> None:
    pyramid, fixed = at(plan, plan[c.PYRAMID_LIST_AT]), plan[c.MODE] == c.Q15
    largest = float(INT16_MAX) if fixed else 1.0
    for kind in range(KINDS):
        for index in range(pyramid[LEVELS]):
            picks = at(pyramid, PYRAMID_SIZE + index * LEVEL_SIZE + PICKS + kind * PICKS_SIZE)
            pools, out = at(state, picks[POOL_PART]), at(row, picks[FEATURE])
            share = 1 / max(state[pyramid[FILLED_PART] + index], 1.0)
            if fixed and kind == ABOVE:
                share = INT16_MAX * ONE // max(int(state[pyramid[FILLED_PART] + index]), 1) / ONE
            for i in range(0, picks[COUNT], LANES):
                if kind == LAST:
                    own = at(state, plan[c.HEADER_SIZE + index * c.LAYER_SIZE + c.START])
                    value = v.gather(own, at(plan, picks[UNIT_LIST_AT] + i))
                elif kind == ABOVE:
                    value = floor(load(pools, i) * share) if fixed else load(pools, i) * share
                else:
                    value = (load(pools, i) - largest) * (1.0 if kind == MAX else -1.0)
                store(out, i, value)


def _run(
    program: Array, constants: Array, series: Array, ends: Array, restart: bool, want: int,
    flat_state: Array, work: Array, results: Array,
) -> bool:  # fmt: skip
    """As `compiled.run`."""
    plan, numbers, samples = v.pointer(program), v.pointer(constants), v.pointer(series)
    pyramid, result = at(plan, plan[c.PYRAMID_LIST_AT]), v.pointer(results)
    channels, width, steps, size = plan[c.CHANNELS], pyramid[READ], len(series), len(flat_state)
    if not c.all_finite(samples, steps * channels):
        return False
    stride, inputs_row = plan[c.STATE_ROW], plan[c.INPUT_ROW]
    chunk = (len(work) - plan[c.WORK_BESIDES]) // plan[c.WORK_A_STEP]
    row = v.pointer(work)
    rows = at(row, plan[c.FEATURE_ROW])
    sums = at(rows, (chunk + 1) * stride)
    inputs = at(sums, chunk * plan[c.SUM_ROW])
    values = at(inputs, chunk * inputs_row)
    signals = at(values, chunk * inputs_row)
    state = at(signals, 3 * chunk * inputs_row)  # a copy, with room for vectors to run past it
    copy(v.pointer(flat_state), state, size)
    done, segment, each_step = 0, 0, len(ends) == 0
    while done < steps:
        stop = done + 1 if each_step else v.pointer(ends)[segment]
        taken = count = min(chunk, stop - done)
        copy(at(samples, done * channels), inputs, count * channels)
        c.take_in(plan, numbers, inputs, count, state, values)
        if plan[c.STILL_PART]:
            c.count_still(plan, inputs, count, state)
        for i in range(width):
            for time in range(count):
                values[time * width + i] = inputs[
                    time * channels + plan[pyramid[CHANNEL_LIST_AT] + i]
                ]
        clock = int(state[pyramid[CLOCK_PART]])
        latest, earlier = at(state, pyramid[LATEST_PART]), at(state, pyramid[EARLIER_PART])
        if clock == 0:
            for i in range(pyramid[LEVELS] * width):
                latest[i] = earlier[i] = values[i % width]
        for index in range(pyramid[LEVELS]):
            if count == 0:
                break
            gains = at(numbers, pyramid[PYRAMID_SIZE + index * LEVEL_SIZE + GAINS_AT])
            phase = (clock + (1 << index) - 1) >> index  # its steps so far
            passed = _step_signals(
                plan[c.MODE], values, count, width, gains, at(latest, index * width),
                at(earlier, index * width), phase, signals,
            )  # fmt: skip
            _step_level(plan, numbers, index, signals, count, state, rows, sums)
            count = passed
        state[pyramid[CLOCK_PART]] = ((clock + taken - 1) & ((1 << pyramid[LEVELS] >> 1) - 1)) + 1
        done += taken
        if done < stop:
            continue
        segment += 1
        _features(plan, state, result if want == c.RAW_FEATURES else row)
        if want == c.RAW_FEATURES and plan[c.STILL_PART]:
            copy(at(state, plan[c.STILL_PART]), at(result, plan[c.FEATURES]), channels)
        if want != c.RAW_FEATURES:
            c.project(plan, numbers, row, min(taken, 1), sums)
            c.finish(plan, numbers, sums, values, want == c.DECODED_OUTPUTS, result)
        result = at(result, plan[c.WIDTH] if want == c.RAW_FEATURES else plan[c.OUTPUTS])
        if restart:
            for i in range(size):
                state[i] = 0.0
    copy(state, v.pointer(flat_state), size)
    return True


run = c.compile_run(_run)
