"""The Numba kernel: `core.step` for many steps at a time.

One compiled function serves all precisions, which keeps the first run's compilation short. It
computes in float64. That holds every Q15 sum exactly, so Q15 is bit-equal to the reference; in
float32 each value that a device would store is rounded to float32. No sum's order depends on how
the samples were divided among calls.

Time goes by in chunks. A layer's links to the input and to earlier layers are one matrix product
for the whole chunk, and only its recurrence is then scanned step by step.

Loops take whole vectors, so they run up to LANES − 1 places past their end. Constants are padded
with zeros for that, and what is written there is finite and is either overwritten or never used.

Numba renews its cache only when this file changes: after editing `lanes`, touch this one.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numba
import numpy as np
from numba import types

from edgeres.core.arrays import Array
from edgeres.core.encoding import SEGMENT_RATIO
from edgeres.core.formats import INT16_MAX, ONE, TANH_FRACTION_BITS, TANH_LIMIT, TANH_TABLE
from edgeres.kernels import lanes as v
from edgeres.kernels.lanes import LANES, Lanes, Pointer, at, floor, load, store

# A program comes as two flat arrays, since each further argument slows a one-sample call. `plan`
# starts with these fields. Those ending in _AT point into `numbers`, or into `plan` for LIST_AT.
(
    MODE, CHANNELS, UNITS, LAYERS, FEATURES, KINDS, KIND_LIST_AT, OUTPUTS, MEMORY,
    SCALES_AT, INPUTS_AT, WEIGHTS_AT, LIMITS_AT,
    KNEES_AT, WIDE_AT, ANCHOR_LIST_AT, PROTOTYPES, PROTOTYPES_AT,  # or 0
    PARTS, PART_LENGTH, ORDER_LIST_AT, FOCUS,  # of a detector's distance
    INPUT_PART, MEAN_PART, CHANGE_PART, MAX_PART, COUNT_PART,  # places in the state; 0 if absent
    OVERRANGE_PART, LEVEL_PART, STILL_PART,
    WIDTH,  # of a row of features, with the program's extras
    INPUT_ROW, STATE_ROW, SUM_ROW, FEATURE_ROW,  # the lengths of padded rows in `work`
    WORK_A_STEP, WORK_BESIDES,  # how long `work` is for each step of a chunk, and besides
    PYRAMID_LIST_AT,  # see `multi_scale`
    HEADER_SIZE,
) = range(39)  # fmt: skip
# One record for each layer follows.
(
    START, SIZE, INPUT_START, INPUT_COUNT, INPUT_AT, CURRENT_START, CURRENT_COUNT, CURRENT_AT,
    VECTORS_AT, RINGS, RING_LIST_AT, RING_WEIGHTS_AT, LINKS, LINK_LIST_AT, LINK_WEIGHTS_AT,
    LAYER_SIZE,
) = range(16)  # fmt: skip
Q15, FLOAT32, FLOAT64 = range(3)
DENSE, DENSE_INT16 = -1, -2  # in LINKS: the recurrence is a matrix, not a list for each unit
STATE, SQUARE, INPUT, OVERRANGE, LEVEL, MEAN, CHANGE, MAX = range(8)
RAW_FEATURES, RAW_OUTPUTS, DECODED_OUTPUTS = range(3)
FEW_OUTPUTS = 4  # up to so many, a sum along the features beats a matrix product

# One look-up gives both ends of a segment of the Q15 tanh: its rise, below 2048, is the fraction.
_SEGMENTS = TANH_TABLE[:-1] + np.diff(TANH_TABLE) / 2048
_SEGMENT = 2.0**-TANH_FRACTION_BITS
_LARGEST = float(np.finfo(np.float64).max)

_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def inner(function: _Function, inline: bool = True) -> _Function:
    options = {"forceinline": inline, "no_cpython_wrapper": True}
    compiled: _Function = numba.njit(**options, **_OPTIONS)(function)
    return compiled


@inner
def copy(source: Pointer, target: Pointer, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


@inner
def all_finite(samples: Pointer, count: int) -> bool:
    finite = True
    for i in range(count):
        finite &= abs(samples[i]) <= _LARGEST
    return finite


@inner
def _normalise(plan: Pointer, numbers: Pointer, inputs: Pointer, count: int) -> None:
    """In place. The constants repeat LANES times, so the samples can be taken as one long row."""
    period, formats, place = LANES * plan[CHANNELS], at(numbers, plan[INPUTS_AT]), 0
    for i in range(0, count * plan[CHANNELS], LANES):
        value, limit = load(inputs, i), 1.0
        centre, gain = load(formats, 2 * period + place), load(formats, 3 * period + place)
        if plan[MODE] == Q15:
            value = v.single(v.single(value) - load(formats, place))
            value = floor(v.single(value * load(formats, period + place)) + 0.5)
            value = floor((v.smaller(v.larger(value, -ONE), INT16_MAX) - centre) * gain + 0.5)
            limit = INT16_MAX
        elif plan[MODE] == FLOAT32:
            value = v.single(v.single(v.single(value) - centre) * gain)
        else:
            value = (value - centre) * gain
        store(inputs, i, v.smaller(v.larger(value, -limit), limit))
        place = place + LANES if place + LANES < period else 0


@inner
def _compand(value: float, segments: float, limit: float, whole: bool) -> float:
    total = 0.0
    for _ in range(int(segments)):
        value = min(max(value, -limit), limit)
        total += np.floor(value + 0.5) if whole else value
        value *= SEGMENT_RATIO
    return total


@inner
def _normalise_wide(
    plan: Pointer, numbers: Pointer, inputs: Pointer, count: int, state: Pointer, levels: Pointer
) -> None:
    """The same a value at a time, for a wide or companded encoding. `levels` are kept too."""
    channels, mode, last = plan[CHANNELS], plan[MODE], at(state, plan[LEVEL_PART])
    for i in range(count * channels):
        channel = i % channels
        own = at(numbers, plan[WIDE_AT] + 9 * channel)
        offset, scale, low, high, centre = own[0], own[1], own[2], own[3], own[4]
        reach, gain, trends, code = own[5], own[6], own[7] > 0, inputs[i]
        if mode != FLOAT64:
            code = np.float64(np.float32(code))
        if mode == Q15:
            code = np.float64(np.float32(np.float32(code - offset) * scale))
            code = min(max(_compand(code, own[8], -np.floor(low / own[8]), True), low), high)
        gap, levels[i] = code - centre, code if trends else 0.0
        if trends:
            gap = code - last[channel] - centre if i >= channels or last[channels] else 0.0
            last[channel] = code
        value = min(max(gap, -reach), reach) * gain
        if mode == Q15:
            inputs[i] = min(max(np.floor(value + 0.5), -INT16_MAX), INT16_MAX)
        else:
            inputs[i] = _compand(value, own[8], 1.0, False) / own[8]
    if plan[LEVEL_PART]:
        last[channels] = 1.0


@inner
def take_in(
    plan: Pointer, numbers: Pointer, inputs: Pointer, count: int, state: Pointer, levels: Pointer
) -> None:
    """Turn `count` samples into the reservoir's inputs, in place."""
    if plan[WIDE_AT]:
        _normalise_wide(plan, numbers, inputs, count, state, levels)
    else:
        _normalise(plan, numbers, inputs, count)


@inner
def _product(
    rows: Pointer, stride: int, count: int, length: int, matrix: Pointer, width: int,
    sums: Pointer, add: bool,
) -> None:  # fmt: skip
    """rows (count, length) @ matrix (length, width), written or added to sums (count, width).

    The matrix lies in panels of LANES columns. Four rows share each load from a panel.
    """
    for column in range(0, width, LANES):
        panel = at(matrix, column * length)
        for time in range(0, count, 4):
            last, row = count - 1 - time, at(rows, time * stride)
            second, third = at(row, min(1, last) * stride), at(row, min(2, last) * stride)
            fourth = at(row, min(3, last) * stride)
            a = b = c = d = v.spread(0.0)
            for j in range(length):
                weights = load(panel, j * LANES)
                a, b = a + weights * row[j], b + weights * second[j]
                c, d = c + weights * third[j], d + weights * fourth[j]
            _put(at(sums, time * width + column), width, last, add, a, b, c, d)


@inner
def _row_product(
    row: Pointer, length: int, matrix: Pointer, width: int, sums: Pointer, add: bool, unit: float
) -> None:
    """The same for one row, four panels at a time. Weights with a `unit` are int16 counts of it."""
    for column in range(0, width, 4 * LANES):
        last, size, first = (width - column) // LANES - 1, length * LANES, column * length
        second, third, fourth = min(1, last) * size, min(2, last) * size, min(3, last) * size
        a = b = c = d = v.spread(0.0)
        if unit:
            for j in range(length):
                i, value = first + j * LANES, row[j]
                a += v.load_int16(matrix, i) * value
                b += v.load_int16(matrix, i + second) * value
                c += v.load_int16(matrix, i + third) * value
                d += v.load_int16(matrix, i + fourth) * value
            a, b, c, d = a * unit, b * unit, c * unit, d * unit
        else:
            for j in range(length):
                i, value = first + j * LANES, row[j]
                a, b = a + load(matrix, i) * value, b + load(matrix, i + second) * value
                c, d = c + load(matrix, i + third) * value, d + load(matrix, i + fourth) * value
        _put(at(sums, column), LANES, last, add, a, b, c, d)


@inner
def _put(
    sums: Pointer, stride: int, last: int, add: bool, a: Lanes, b: Lanes, c: Lanes, d: Lanes
) -> None:
    """Store a tile's four vectors, or as many as there is room for."""
    store(sums, 0, a + load(sums, 0) if add else a)
    if last > 0:
        store(sums, stride, b + load(sums, stride) if add else b)
    if last > 1:
        store(sums, 2 * stride, c + load(sums, 2 * stride) if add else c)
    if last > 2:
        store(sums, 3 * stride, d + load(sums, 3 * stride) if add else d)


@partial(inner, inline=False)
def multiply(
    rows: Pointer, stride: int, count: int, length: int, matrix: Pointer, width: int,
    sums: Pointer, add: bool, unit: float,
) -> None:  # fmt: skip
    """Numba compiles this again for each literal argument, so callers pass no whole constants."""
    if count == 1:
        _row_product(rows, length, matrix, width, sums, add, unit)
    else:
        _product(rows, stride, count, length, matrix, width, sums, add)


@inner
def _fixed_tanh(value: Lanes) -> Lanes:
    position = floor(value + (TANH_LIMIT + 0.5))
    position = v.smaller(v.larger(position, 0.0), 2.0 * TANH_LIMIT - 1) * _SEGMENT
    entry = v.look_up(v.pointer(_SEGMENTS), position)
    start = floor(entry)
    return floor((entry - start) * ((position - floor(position)) * 2048.0) + (start + 0.5))


@inner
def _float_tanh(value: Lanes) -> Lanes:
    """Good to a few units in the last place.

    With value = n · ln(2)/2 + r, the addition rule joins 2^n and a Padé form of tanh(r).
    """
    value = v.smaller(v.larger(value, -20.0), 20.0)
    n = v.nearest(value * (2 / math.log(2)))
    rest, power = value - n * (math.log(2) / 2), v.power_of_two(n)
    square, below, above = rest * rest, power - 1.0, power + 1.0
    top = rest * (10395.0 + square * (1260.0 + square * 21.0))
    bottom = 10395.0 + square * (4725.0 + square * (210.0 + square))
    return (below * bottom + above * top) / (above * bottom + below * top)


@inner
def scan(
    plan: Pointer, numbers: Pointer, layer: Pointer, sums: Pointer, states: Pointer, count: int
) -> None:
    """Step one layer `count` times. `sums` holds what its feeding links give in each step."""
    mode, unit, stride, links = plan[MODE], numbers[plan[SCALES_AT]], plan[STATE_ROW], layer[LINKS]
    size, ring = layer[SIZE], at(numbers, layer[VECTORS_AT])
    width = (size + LANES - 1) & -LANES
    bias, leak = at(ring, width), at(ring, 2 * width)
    ends, closing = at(plan, layer[RING_LIST_AT]), at(numbers, layer[RING_WEIGHTS_AT])
    sources, weights = at(plan, layer[LINK_LIST_AT]), at(numbers, layer[LINK_WEIGHTS_AT])
    for time in range(count):
        old, drive = at(states, time * stride + layer[START]), at(sums, time * width)
        if links < 0:
            scale = weights[0] if links == DENSE_INT16 else 0.0
            multiply(
                old, stride, min(count, 1), size, at(weights, LANES), width, drive, size > 0, scale
            )
        for k in range(layer[RINGS]):
            drive[ends[2 * k]] += closing[k] * old[ends[2 * k + 1]]
        before = v.spread(0.0)
        for i in range(0, size, LANES):
            own = load(old, i)
            total = load(drive, i) + load(bias, i) + load(ring, i) * v.shifted(before, own)
            for k in range(i * links, (i + LANES) * links, LANES):
                total += load(weights, k) * v.gather(old, at(sources, k))
            if mode == Q15:
                new = own + floor((_fixed_tanh(total * unit) - own) * load(leak, i) + 0.5)
            else:
                new = own + (_float_tanh(total) - own) * load(leak, i)
                new = v.single(new) if mode == FLOAT32 else new
            store(old, stride + i, new)
            before = own


@inner
def _advance(
    plan: Pointer, numbers: Pointer, inputs: Pointer, states: Pointer, sums: Pointer, count: int
) -> None:
    """From the state in row 0 of `states` and `count` inputs, fill the next `count` rows."""
    stride = plan[STATE_ROW]
    for index in range(plan[LAYERS]):
        layer = at(plan, HEADER_SIZE + index * LAYER_SIZE)
        width, fed = (layer[SIZE] + LANES - 1) & -LANES, layer[INPUT_COUNT] > 0
        if fed:
            rows, matrix = at(inputs, layer[INPUT_START]), at(numbers, layer[INPUT_AT])
            length = layer[INPUT_COUNT]
            multiply(rows, plan[CHANNELS], count, length, matrix, width, sums, not fed, 0.0)
        if layer[CURRENT_COUNT] or not fed:
            rows, matrix = at(states, stride + layer[CURRENT_START]), at(numbers, layer[CURRENT_AT])
            multiply(rows, stride, count, layer[CURRENT_COUNT], matrix, width, sums, fed, 0.0)
        scan(plan, numbers, layer, sums, states, count)


@inner
def _pool(plan: Pointer, states: Pointer, count: int, pools: Pointer, seen: float) -> None:
    """Take `count` steps into the mean, the change and the peak, which have `seen` so many."""
    mode, stride, memory = plan[MODE], plan[STATE_ROW], float(plan[MEMORY])
    fade = 1 / memory
    for i in range(0, plan[UNITS], LANES):
        mean, change, peak = load(pools, i), load(pools, stride + i), load(pools, 2 * stride + i)
        old = load(states, i)
        for time in range(1, count + 1):
            new, full = load(states, time * stride + i), seen + time > memory
            step, old = v.magnitude(new - old), new
            if mode == Q15:
                level = new + ONE
                if full:
                    mean = mean - floor(mean * fade + 0.5)
                    change = change - floor(change * fade + 0.5)
                    peak = peak - floor((peak - level) * fade + 1.5)
                mean, change, peak = mean + new, change + step, v.larger(peak, level)
            else:
                level, share = new + 1.0, fade if full else 1 / (seen + time)
                mean, change = mean + (new - mean) * share, change + (step - change) * share
                peak = v.larger(peak - (peak - level) * fade if full else peak, level)
                if mode == FLOAT32:
                    mean, change, peak = v.single(mean), v.single(change), v.single(peak)
        store(pools, i, mean)
        store(pools, stride + i, change)
        store(pools, 2 * stride + i, peak)


@inner
def _pool_overrange(plan: Pointer, inputs: Pointer, count: int, peaks: Pointer) -> None:
    fixed, fade = plan[MODE] == Q15, 1 / plan[MEMORY]
    for time in range(count):
        for i in range(plan[CHANNELS]):
            faded = peaks[i] - (np.floor(peaks[i] * fade + 1.5) if fixed else peaks[i] * fade)
            excess = abs(inputs[time * plan[CHANNELS] + i]) - (ONE / 2 if fixed else 0.5)
            peak = max(faded, excess, 0.0)
            peaks[i] = np.float64(np.float32(peak)) if plan[MODE] == FLOAT32 else peak


@inner
def count_still(plan: Pointer, inputs: Pointer, count: int, state: Pointer) -> None:
    """The inputs that were last seen lie after the counts."""
    channels, still = plan[CHANNELS], at(state, plan[STILL_PART])
    for i in range(channels):
        steps, seen = still[i], still[channels + i]
        for time in range(count):
            steps = steps + 1 if inputs[time * channels + i] == seen else 0.0
            seen = inputs[time * channels + i]
        still[i], still[channels + i] = min(steps, INT16_MAX), seen


@inner
def _features(
    plan: Pointer, numbers: Pointer, inputs: Pointer, levels: Pointer, state: Pointer,
    current: Pointer, pools: Pointer, seen: float, row: Pointer,
) -> None:  # fmt: skip
    fixed, knees = plan[MODE] == Q15, at(numbers, plan[KNEES_AT])
    for index in range(plan[KINDS]):
        kind = plan[plan[KIND_LIST_AT] + index]
        size, source = plan[UNITS], current
        if kind == OVERRANGE:  # no whole vectors here: the state has no room after its end
            copy(at(state, plan[OVERRANGE_PART]), row, plan[CHANNELS])
            row = at(row, plan[CHANNELS])
            continue
        if kind in (INPUT, LEVEL):
            size, source = plan[CHANNELS], inputs if kind == INPUT else levels
        elif kind >= MEAN:
            source = at(pools, (kind - MEAN) * plan[STATE_ROW])
        compressed = kind == CHANGE and plan[KNEES_AT] > 0
        for i in range(0, size, LANES):
            value = load(source, i)
            if kind == SQUARE:
                value = floor(value * value * (1 / ONE) + 0.5) if fixed else value * value
            elif kind == MAX:
                value = value - (ONE if fixed else 1)
            elif kind >= MEAN and fixed:
                value = v.smaller(floor(value / seen + 0.5), INT16_MAX)
            if compressed:
                value = value * (INT16_MAX if fixed else 1) / v.larger(value + load(knees, i), 1e-9)
                value = floor(value + 0.5) if fixed else value
            store(row, i, value)
        row = at(row, size)


@inner
def _least_distance(plan: Pointer, numbers: Pointer, row: Pointer, scratch: Pointer) -> float:
    """A lane for each prototype. `scratch` has room for one vector."""
    order, weights = at(plan, plan[ORDER_LIST_AT]), at(numbers, plan[WEIGHTS_AT])
    length, least, unit = plan[PART_LENGTH], np.inf, numbers[plan[SCALES_AT] + 1]
    for first in range(0, plan[PROTOTYPES], LANES):
        panel = at(numbers, plan[PROTOTYPES_AT] + first * plan[PARTS] * length)
        total = worst = v.spread(0.0)
        for start in range(0, plan[PARTS] * length, length):
            part = v.spread(0.0)
            for i in range(start, start + length):
                part += v.magnitude(load(panel, i * LANES) - row[order[i]]) * weights[i]
            part = floor(part * unit) if plan[MODE] == Q15 else part
            total, worst = total + part, v.larger(worst, part)
        store(scratch, 0, total + worst * plan[FOCUS])
        for lane in range(min(LANES, plan[PROTOTYPES] - first)):
            least = min(least, scratch[lane])
    return least


@inner
def project(plan: Pointer, numbers: Pointer, rows: Pointer, count: int, sums: Pointer) -> int:
    """The readout's sums, or a detector's least distance; returns the length of their rows."""
    length, stride, weights = plan[FEATURES], plan[FEATURE_ROW], at(numbers, plan[WEIGHTS_AT])
    width = (plan[OUTPUTS] + LANES - 1) & -LANES
    if plan[OUTPUTS] > FEW_OUTPUTS:
        multiply(rows, stride, count, length, weights, width, sums, length == 0, 0.0)
        return int(width)
    for time in range(count):
        row = at(rows, time * stride)
        if plan[PROTOTYPES]:
            sums[time * width] = _least_distance(plan, numbers, row, at(sums, time * width))
            continue
        for k in range(plan[OUTPUTS]):
            part = v.spread(0.0)
            for i in range(0, length, LANES):
                part += load(row, i) * load(weights, k * stride + i)
            sums[time * width + k] = v.total(part)
    return int(width)


@inner
def finish(
    plan: Pointer, numbers: Pointer, sums: Pointer, levels: Pointer, decoded: bool, row: Pointer
) -> None:
    """From one step's sums to its outputs. Plain numbers do not fuse, so they round as NumPy's."""
    count, vectors = plan[OUTPUTS], at(numbers, plan[LIMITS_AT])
    for i in range(count):
        value = sums[i]
        if plan[MODE] == Q15 and not plan[PROTOTYPES]:
            value = np.floor(value * numbers[plan[SCALES_AT] + 1] + 0.5)
        value = min(max(value + vectors[i], vectors[count + i]), vectors[2 * count + i])
        if plan[ANCHOR_LIST_AT]:
            value += levels[plan[plan[ANCHOR_LIST_AT] + i]] * vectors[5 * count + i]
        if plan[MODE] == FLOAT32:
            value = np.float64(np.float32(value))
        row[i] = value * vectors[3 * count + i] + vectors[4 * count + i] if decoded else value


def _run(
    program: Array, constants: Array, series: Array, ends: Array, restart: bool, want: int,
    flat_state: Array, work: Array, results: Array,
) -> bool:  # fmt: skip
    """Advance `flat_state` over `series`, and write what is wanted to the rows of `results`.

    With no `ends` there is a row for each sample. Otherwise there is a row of features after each
    of those counts of samples, and then, if `restart`, the state is zeroed. Rows of features need
    LANES spare places after the last. If a sample is not finite, nothing is done and the answer
    is False. `work` is finite scratch, whose size sets how many steps make a chunk.
    """
    plan, numbers, samples = v.pointer(program), v.pointer(constants), v.pointer(series)
    state, result = v.pointer(flat_state), v.pointer(results)
    channels, units, stride, steps = plan[CHANNELS], plan[UNITS], plan[STATE_ROW], len(series)
    if not all_finite(samples, steps * channels):
        return False
    chunk = (len(work) - plan[WORK_BESIDES]) // plan[WORK_A_STEP]
    pools = v.pointer(work)
    states = at(pools, 3 * stride)  # row 0 is the step before the chunk
    inputs = at(states, (chunk + 1) * stride)
    levels = at(inputs, chunk * plan[INPUT_ROW])
    rows = at(levels, chunk * plan[INPUT_ROW])
    sums = at(rows, chunk * plan[FEATURE_ROW])
    copy(state, states, units)
    for part in range(3):
        if plan[MEAN_PART + part]:
            copy(at(state, plan[MEAN_PART + part]), at(pools, part * stride), units)
    seen = state[plan[COUNT_PART]] if plan[COUNT_PART] else 0.0
    done = segment = count = 0
    each_step = len(ends) == 0
    while done < steps:
        stop = steps if each_step else v.pointer(ends)[segment]
        count = min(chunk, stop - done)
        copy(at(samples, done * channels), inputs, count * channels)
        take_in(plan, numbers, inputs, count, state, levels)
        _advance(plan, numbers, inputs, states, sums, count)
        done += count
        span = 1 if each_step else count
        for time in range(span, count + 1, span):
            if plan[COUNT_PART]:
                _pool(plan, at(states, (time - span) * stride), span, pools, seen)
                seen = min(seen + span, plan[MEMORY])
            if plan[OVERRANGE_PART]:
                taken = at(inputs, (time - span) * channels)
                _pool_overrange(plan, taken, span, at(state, plan[OVERRANGE_PART]))
            if plan[STILL_PART]:
                count_still(plan, at(inputs, (time - span) * channels), span, state)
            if each_step or done == stop:
                row = result if want == RAW_FEATURES else at(rows, (time - 1) * plan[FEATURE_ROW])
                sample, current = at(inputs, (time - 1) * channels), at(states, time * stride)
                level = at(levels, (time - 1) * channels)
                _features(plan, numbers, sample, level, state, current, pools, seen, row)
                if plan[STILL_PART]:
                    copy(at(state, plan[STILL_PART]), at(row, plan[FEATURES]), channels)
                result = at(result, plan[WIDTH] if want == RAW_FEATURES else 0)
        if want != RAW_FEATURES:
            width = project(plan, numbers, rows, count, sums)
            for time in range(count):
                own, level = at(sums, time * width), at(levels, time * channels)
                finish(plan, numbers, own, level, want == DECODED_OUTPUTS, result)
                result = at(result, plan[OUTPUTS])
        copy(at(states, count * stride), states, units)
        segment += done == stop
        if restart and done == stop:
            seen = 0.0
            for i in range(4 * stride):
                pools[i] = 0.0
            for i in range(len(flat_state)):
                state[i] = 0.0
    copy(states, state, units)
    for part in range(3):
        if plan[MEAN_PART + part]:
            copy(at(pools, part * stride), at(state, plan[MEAN_PART + part]), units)
    if plan[COUNT_PART]:
        state[plan[COUNT_PART]] = seen
    if plan[INPUT_PART] and count:
        copy(at(inputs, (count - 1) * channels), at(state, plan[INPUT_PART]), channels)
    return True


def compile_run(function: Callable[..., bool]) -> Any:
    whole, real, table = types.int64[::1], types.float64[::1], types.float64[:, ::1]
    series, flag = types.Array(types.float64, 2, "C", readonly=True), types.boolean
    signature = flag(whole, real, series, whole, flag, types.int64, real, real, table)
    try:
        return numba.njit(signature, cache=True, nogil=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        return numba.njit(signature, nogil=True, **_OPTIONS)(function)


run = compile_run(_run)
