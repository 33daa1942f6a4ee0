"""The Numba kernel: `core.step` for many steps at a time.

One compiled function serves all precisions, which keeps the first run's compilation short. It
computes in float64. That holds every Q15 sum exactly, so Q15 is bit-equal to the reference; in
float32 each value that a device would store is rounded to float32.

Time goes by in chunks. A stage's links to the input and to earlier stages are one matrix product
for the whole chunk, and only its recurrence is then scanned step by step.

Numba renews its cache only when this file changes, so all compiled code lives here.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from numba import types

from edgeres.core.arrays import Array
from edgeres.core.formats import INT16_MAX, ONE, TANH_FRACTION_BITS, TANH_LIMIT, TANH_TABLE

# A program comes as two flat arrays, since each further argument slows a one-sample call. `plan`
# starts with these fields. Those ending in _AT point into `numbers`, or into `plan` for LIST_AT.
(
    MODE, CHANNELS, UNITS, STAGES, FEATURES, FEATURE_LIST_AT, OUTPUTS, MEMORY, WIDEST,
    SCALES_AT, INPUTS_AT, READOUT_AT, KNEES_AT, PROTOTYPES, PROTOTYPES_AT,  # the last 3: or 0
    INPUT_PART, MEAN_PART, CHANGE_PART, MAX_PART, COUNT_PART,  # places in the state; 0 if absent
    HEADER_SIZE,
) = range(21)  # fmt: skip
# One record for each stage follows.
(
    START, STOP, INPUT_START, INPUT_STOP, CURRENT_START, CURRENT_STOP, FEED_AT, VECTORS_AT,
    RINGS, RING_LIST_AT, RING_WEIGHTS_AT, LINKS, LINK_LIST_AT, LINK_WEIGHTS_AT,
    STAGE_SIZE,
) = range(15)  # fmt: skip
Q15, FLOAT32, FLOAT64 = range(3)
DENSE = -1  # in LINKS: the recurrence is a full matrix, not a list of links for each unit
STATE, SQUARE, INPUT, MEAN, CHANGE, MAX = range(6)
RAW_FEATURES, RAW_OUTPUTS, DECODED_OUTPUTS = range(3)

_CHUNK = 32
_SMALL_PRODUCT = 2000  # weights; for one row, calling BLAS takes longer than so few sums
_EXPONENT_BIAS = 2.0**52 + 1023  # adding it leaves n's float64 exponent field in the low bits

# Segment k of the Q15 tanh is the line slope[k] · position + intercept[k], rounding included.
_SLOPES = np.diff(TANH_TABLE) / 2**TANH_FRACTION_BITS
_INTERCEPTS = TANH_TABLE[:-1] - np.arange(len(_SLOPES)) * np.diff(TANH_TABLE) + 0.5

_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def _inner(function: _Function) -> _Function:
    """A helper that allocates nothing, compiled without reference counts on its array views."""
    options = {
        "_nrt": False,
        "forceinline": True,
        "no_cpython_wrapper": True,
        "fastmath": {"contract", "nnan", "nsz"},
    }
    compiled: _Function = numba.njit(**options, **_OPTIONS)(function)
    return compiled


@_inner
def _single(value: float) -> float:
    return np.float64(np.float32(value))


@_inner
def _normalise(mode: int, formats: Array, samples: Array, inputs: Array) -> None:
    width = samples.shape[1]
    for channel in range(width):
        offset, scale = formats[channel], formats[width + channel]
        centre, gain = formats[2 * width + channel], formats[3 * width + channel]
        for time in range(len(samples)):
            value = samples[time, channel]
            if mode == Q15:
                value = np.floor(_single(_single(_single(value) - offset) * scale) + 0.5)
                value = np.floor((min(max(value, -ONE), INT16_MAX) - centre) * gain + 0.5)
                value = min(max(value, -INT16_MAX), INT16_MAX)
            elif mode == FLOAT32:
                value = min(max(_single(_single(_single(value) - centre) * gain), -1.0), 1.0)
            else:
                value = min(max((value - centre) * gain, -1.0), 1.0)
            inputs[time, channel] = value


@_inner
def _update_fixed(
    unit: float, vectors: Array, drive: Array, index: Array, old: Array, new: Array
) -> None:
    """One Q15 step of one stage. `old` starts one place early, so old[i] is unit i's neighbour.

    The look-up has a loop of its own, so that the two around it vectorise.
    """
    count = len(new)
    ring, bias, leak, own = vectors, vectors[count:], vectors[2 * count :], old[1:]
    for i in range(count):
        total = np.floor((drive[i] + bias[i] + ring[i] * old[i]) * unit + (TANH_LIMIT + 0.5))
        drive[i] = position = min(max(total, 0.0), 2.0 * TANH_LIMIT - 1)
        index[i] = np.int32(position) >> TANH_FRACTION_BITS
    for i in range(count):
        segment = np.uint32(index[i])
        drive[i] = drive[i] * _SLOPES[segment] + _INTERCEPTS[segment]
    for i in range(count):
        new[i] = own[i] + np.floor((np.floor(drive[i]) - own[i]) * leak[i] + 0.5)


@_inner
def _update_float(vectors: Array, drive: Array, old: Array, new: Array) -> None:
    """The same in float, with a tanh that vectorises and is good to a few units in the last place.

    With total = n · ln(2)/2 + r, the addition rule joins 2^n and a Padé form of tanh(r). Short
    loops let the processor overlap more units than one long chain would.
    """
    count = len(new)
    ring, bias, leak, own = vectors, vectors[count:], vectors[2 * count :], old[1:]
    for i in range(count):
        total = min(max(drive[i] + bias[i] + ring[i] * old[i], -20.0), 20.0)
        n = np.rint(total * (2 / math.log(2)))
        drive[i] = total - n * (math.log(2) / 2)
        new[i] = np.int64(np.float64(n + _EXPONENT_BIAS).view(np.int64) << 52).view(np.float64)
    for i in range(count):
        square = drive[i] * drive[i]
        top = drive[i] * (10395 + square * (1260 + square * 21))
        bottom = 10395 + square * (4725 + square * (210 + square))
        below, above = new[i] - 1, new[i] + 1
        drive[i], new[i] = below * bottom + above * top, above * bottom + below * top
    for i in range(count):
        new[i] = own[i] + (drive[i] / new[i] - own[i]) * leak[i]


@_inner
def _add_links(stage: Array, plan: Array, numbers: Array, old: Array, drive: Array) -> None:
    """Add the links that close each ring, and a sparse recurrence."""
    ends, weights = plan[stage[RING_LIST_AT] :], numbers[stage[RING_WEIGHTS_AT] :]
    for ring in range(stage[RINGS]):
        drive[np.uint64(ends[2 * ring])] += weights[ring] * old[np.uint64(ends[2 * ring + 1])]
    count = len(drive)
    for link in range(stage[LINKS]):
        sources = plan[stage[LINK_LIST_AT] + link * count :]
        weights = numbers[stage[LINK_WEIGHTS_AT] + link * count :]
        for i in range(count):
            drive[i] += weights[i] * old[np.uint64(sources[i])]


@_inner
def _pool(plan: Array, old: Array, new: Array, state: Array) -> None:
    fixed, memory = plan[MODE] == Q15, plan[MEMORY]
    fade = 1 / memory if state[plan[COUNT_PART]] == memory else 0.0
    count = state[plan[COUNT_PART]] = min(state[plan[COUNT_PART]] + 1, memory)
    share = 1 / count
    for part in range(MEAN_PART, CHANGE_PART + 1):
        if not plan[part]:
            continue
        pool, changes = state[plan[part] :], part == CHANGE_PART
        if fixed and fade:
            for i in range(len(new)):
                pool[i] -= np.floor(pool[i] * fade + 0.5)
        weight, keep = (1.0, 1.0) if fixed else (share, 1 - share)
        for i in range(len(new)):
            pool[i] = keep * pool[i] + weight * (abs(new[i] - old[i]) if changes else new[i])
    if plan[MAX_PART]:
        peak, one = state[plan[MAX_PART] :], ONE if fixed else 1.0
        if fade:
            for i in range(len(new)):
                gap = (peak[i] - (new[i] + one)) * fade
                peak[i] -= np.floor(gap + 1.5) if fixed else gap
        for i in range(len(new)):
            peak[i] = max(peak[i], new[i] + one)
    if plan[MODE] == FLOAT32:
        pools = state[len(new) :]
        for i in range(len(pools)):
            pools[i] = _single(pools[i])


@_inner
def _copy(source: Array, target: Array, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


@_inner
def _features(
    plan: Array, numbers: Array, inputs: Array, current: Array, state: Array, row: Array
) -> None:
    fixed, units, kinds = plan[MODE] == Q15, len(current), plan[plan[FEATURE_LIST_AT] :]
    index = 0
    while len(row):
        kind = kinds[index]
        if kind == STATE or kind == INPUT:  # noqa: SIM109 (a tuple would slow the compilation)
            source = current if kind == STATE else inputs
            _copy(source, row, len(source))
        elif kind == SQUARE:
            for i in range(units):
                square = current[i] * current[i]
                row[i] = np.floor(square * (1 / ONE) + 0.5) if fixed else square
        else:
            pool = state[plan[MEAN_PART + kind - MEAN] :]
            count = state[plan[COUNT_PART]]
            if kind == MAX or not fixed:
                floor = (ONE if fixed else 1.0) if kind == MAX else 0.0
                for i in range(units):
                    row[i] = pool[i] - floor
            else:
                for i in range(units):
                    row[i] = min(np.floor(pool[i] / count + 0.5), INT16_MAX)
        if kind == CHANGE and plan[KNEES_AT]:
            knees = numbers[plan[KNEES_AT] :]
            for i in range(units):
                share = row[i] * (INT16_MAX if fixed else 1.0) / (row[i] + knees[i])
                row[i] = np.floor(share + 0.5) if fixed else share
        row = row[len(inputs) if kind == INPUT else units :]
        index += 1


@_inner
def _nearest(plan: Array, numbers: Array, rows: Array, work: Array, outputs: Array) -> None:
    """A detector's least weighted distances. Prototypes lie side by side, so the sums vectorise."""
    weights, count = numbers[plan[READOUT_AT] :], plan[PROTOTYPES]
    for time in range(len(outputs)):
        for k in range(count):
            work[k] = 0.0
        for i in range(plan[FEATURES]):
            value, weight, own = (
                rows[time, i],
                weights[i],
                numbers[plan[PROTOTYPES_AT] + i * count :],
            )
            for k in range(count):
                work[k] += weight * abs(value - own[k])
        outputs[time, 0] = work[0]
        for k in range(count):
            outputs[time, 0] = min(outputs[time, 0], work[k])


@_inner
def _finish(plan: Array, numbers: Array, decoded: bool, outputs: Array) -> None:
    """From the readout's sums to its outputs, in place."""
    width = plan[OUTPUTS]
    vectors = numbers[plan[READOUT_AT] + plan[FEATURES] * width :]
    for time in range(len(outputs)):
        for i in range(width):
            value = outputs[time, i]
            if plan[MODE] == Q15:
                value = np.floor(value * numbers[plan[SCALES_AT] + 1] + 0.5)
            value = min(max(value + vectors[i], vectors[width + i]), vectors[2 * width + i])
            if plan[MODE] == FLOAT32:
                value = _single(value)
            outputs[time, i] = value * vectors[3 * width + i] if decoded else value
        if decoded:  # a loop of its own, or it would fuse with the product and round differently
            for i in range(width):
                outputs[time, i] += vectors[4 * width + i]


def _run(
    plan: Array,
    numbers: Array,
    samples: Array,
    ends: Array,
    restart: bool,
    want: int,
    state: Array,
    results: Array,
) -> bool:
    """Advance `state` over `samples`, and write what is wanted to the rows of `results`.

    With no `ends` there is a row for each sample. Otherwise there is a row of features after each
    of those counts of samples, and then, if `restart`, the state is zeroed. If a sample is not
    finite, nothing is done and the answer is False.
    """
    for value in samples.flat:
        if not math.isfinite(value):
            return False
    mode, units, width = plan[MODE], plan[UNITS], plan[FEATURES]
    chunk = max(1, min(_CHUNK, len(samples)))
    inputs = np.empty((chunk, plan[CHANNELS]))
    states = np.empty((chunk + 1, units + 1))  # row 0 is the step before; column 0 is padding
    rows = np.empty((0 if want == RAW_FEATURES else chunk, width))
    work = np.empty((3, chunk * plan[WIDEST]))
    spare = np.empty(units, np.int32)
    for time in range(chunk + 1):
        states[time, 0] = 0.0
    done = segment = 0
    while done < len(samples):
        count = min(chunk, (ends[segment] if len(ends) else len(samples)) - done)
        _normalise(mode, numbers[plan[INPUTS_AT] :], samples[done : done + count], inputs)
        _copy(state, states[0, 1:], units)
        for index in range(plan[STAGES]):
            stage = plan[HEADER_SIZE + index * STAGE_SIZE :]
            size = stage[STOP] - stage[START]
            sources = _gather(stage, inputs, states, count, work[0])
            feed = numbers[stage[FEED_AT] : stage[FEED_AT] + sources * size].reshape(sources, size)
            drive = work[1, : count * size].reshape(count, size)
            if count == 1 and feed.size < _SMALL_PRODUCT:
                _row_product(work[0], feed, drive[0])
            else:
                np.dot(work[0, : count * sources].reshape(count, sources), feed, drive)
            if stage[LINKS] != DENSE:
                _scan(plan, numbers, stage, drive, states, spare)
                continue
            at, product = stage[LINK_WEIGHTS_AT], work[2, :size]
            matrix = numbers[at : at + size * size].reshape(size, size)
            for time in range(count):
                np.dot(matrix, states[time, 1 + stage[START] : 1 + stage[STOP]], product)
                for i in range(size):
                    drive[time, i] += product[i]
                _scan(plan, numbers, stage, drive[time : time + 1], states[time:], spare)
        features = rows if len(rows) else results[done:]
        _observe(plan, numbers, inputs[:count], states, state, not len(ends), features)
        if len(rows):
            at, outputs = plan[READOUT_AT], results[done : done + count]
            weights = numbers[at : at + width * plan[OUTPUTS]].reshape(width, plan[OUTPUTS])
            if plan[PROTOTYPES]:
                _nearest(plan, numbers, rows, work[0], outputs)
            else:
                np.dot(rows[:count], weights, outputs)
            _finish(plan, numbers, want == DECODED_OUTPUTS, outputs)
        done += count
        if len(ends) and done == ends[segment]:
            _features(plan, numbers, inputs[count - 1], states[count, 1:], state, results[segment])
            segment += 1
            for i in range(len(state) if restart else 0):
                state[i] = 0.0
    return True


@_inner
def _row_product(row: Array, matrix: Array, result: Array) -> None:
    for i in range(len(result)):
        result[i] = 0.0
    for j in range(len(matrix)):
        value, weights = row[j], matrix[j]
        for i in range(len(result)):
            result[i] += value * weights[i]


@_inner
def _gather(stage: Array, inputs: Array, states: Array, count: int, work: Array) -> int:
    """Lay what a stage reads in each step side by side in `work`; return the length of a row."""
    channels = stage[INPUT_STOP] - stage[INPUT_START]
    units = stage[CURRENT_STOP] - stage[CURRENT_START]
    for time in range(count):
        row = work[time * (channels + units) :]
        _copy(inputs[time, stage[INPUT_START] :], row, channels)
        _copy(states[time + 1, 1 + stage[CURRENT_START] :], row[channels:], units)
    return int(channels + units)


@_inner
def _scan(
    plan: Array, numbers: Array, stage: Array, drive: Array, states: Array, spare: Array
) -> None:
    start, stop, vectors = stage[START], stage[STOP], numbers[stage[VECTORS_AT] :]
    for time in range(len(drive)):
        old, new = states[time, start:], states[time + 1, 1 + start : 1 + stop]
        _add_links(stage, plan, numbers, old[1:], drive[time])
        if plan[MODE] == Q15:
            _update_fixed(numbers[plan[SCALES_AT]], vectors, drive[time], spare, old, new)
        else:
            _update_float(vectors, drive[time], old, new)
        for i in range(len(new) if plan[MODE] == FLOAT32 else 0):
            new[i] = _single(new[i])


@_inner
def _observe(
    plan: Array,
    numbers: Array,
    inputs: Array,
    states: Array,
    state: Array,
    each_step: bool,
    rows: Array,
) -> None:
    """Take a chunk's states into `state`, and if `each_step`, write their features."""
    for time in range(len(inputs)):
        if plan[COUNT_PART]:
            _pool(plan, states[time, 1:], states[time + 1, 1:], state)
        if each_step:
            _features(plan, numbers, inputs[time], states[time + 1, 1:], state, rows[time])
    _copy(states[len(inputs), 1:], state, plan[UNITS])
    if plan[INPUT_PART]:
        _copy(inputs[len(inputs) - 1], state[plan[INPUT_PART] :], plan[CHANNELS])


def _compile() -> Any:
    whole, real = types.int64[::1], types.float64[::1]
    samples = types.Array(types.float64, 2, "C", readonly=True)
    signature = types.boolean(
        whole, real, samples, whole, types.boolean, types.int64, real, types.float64[:, ::1]
    )
    try:
        return numba.njit(signature, cache=True, nogil=True, **_OPTIONS)(_run)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        return numba.njit(signature, nogil=True, **_OPTIONS)(_run)


run = _compile()
run_unchecked: Callable[..., bool] = run.get_overload(run.signatures[0])  # takes types on trust
