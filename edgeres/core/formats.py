"""Number formats: the one place that turns real parameters into integers and bounds each sum."""

import math
from dataclasses import replace
from typing import TypeVar

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.blocks import Block, Link
from edgeres.core.errors import EdgeresError

ONE = 2**15  # 1.0 in Q15
INT16_MAX = 2**15 - 1
INT32_MAX = 2**31 - 1

# tanh is read from straight lines between 257 points on [−4, 4]; beyond, it is within 0.0007 of ±1.
TANH_LIMIT = 4 * ONE
TANH_FRACTION_BITS = 10
TANH_TABLE = np.array([round(ONE * math.tanh(point / 32)) for point in range(-128, 129)], np.int64)

Integers = TypeVar("Integers", int, Array)


def round_shift(value: Integers, bits: int | Integers) -> Integers:
    """value / 2^bits to the nearest integer, halves upward: the one rounding rule."""
    rounded: Integers = (value + (1 << bits >> 1)) >> bits
    return rounded


def round_divide(value: Integers, divisor: int | Integers) -> Integers:
    """value / divisor by the same rule, for a positive divisor."""
    rounded: Integers = (value + (divisor >> 1)) // divisor
    return rounded


def to_integers(values: Array | float) -> Array:
    """Real values by the same rule, as int64."""
    return np.asarray(np.floor(np.asarray(values, np.float64) + 0.5), np.int64)


def knee_format(knees: Array, precision: str) -> Array:
    """Knees of 1 to 32,767 counts, the same in every precision."""
    counts = np.clip(to_integers(knees * ONE), 1, INT16_MAX)
    return counts if precision == "q15" else (counts / ONE).astype(precision)


def float_blocks(blocks: tuple[Block, ...], input_range: float) -> tuple[Block, ...]:
    """The blocks as they act on inputs in [−1, 1]."""

    def widen(link: Link) -> Link:
        if link.source != "input":
            return link
        weights = None if link.weights is None else link.weights * input_range
        return replace(link, scale=link.scale * input_range, weights=weights)

    return tuple(replace(block, links=tuple(map(widen, block.links))) for block in blocks)


def fixed_blocks(blocks: tuple[Block, ...]) -> tuple[tuple[Block, ...], int]:
    """The blocks with integer parameters, and their number of fraction bits, from 1 to 15.

    Link and ring weights fit int16 and have `shift` fraction bits; a bias has `shift` + 15; a
    leak is 1 to 32768 in Q15. `shift` is the largest at which no unit's sum, rounding constant
    included, can leave int32, whatever the inputs, the state and the order of the terms.
    """
    reach = max(_reach(block) for block in blocks) / ONE
    for shift in range(min(15, 17 - math.frexp(reach)[1]), 0, -1):
        scaled = tuple(_scale_block(block, shift) for block in blocks)
        if all(_fits(block, shift) for block in scaled):
            return scaled, shift
    raise EdgeresError(
        "a unit's weights are too large for Q15: lower the input or inter-layer scaling, "
        "or let the inputs be normalised"
    )


def _scale_block(block: Block, shift: int) -> Block:
    def stored(weights: Array | None, bits: int) -> Array | None:
        return None if weights is None else to_integers(weights * 2.0**bits)

    def scalar(value: float, bits: int) -> int:
        return math.floor(value * 2.0**bits + 0.5)

    return replace(
        block,
        links=tuple(
            replace(link, scale=scalar(link.scale, shift), weights=stored(link.weights, shift))
            for link in block.links
        ),
        ring_weight=scalar(block.ring_weight, shift),
        leak_rate=max(1, scalar(block.leak_rate, 15)),
        bias_scaling=scalar(block.bias_scaling, shift + 15),
        bias_weights=stored(block.bias_weights, shift + 15),
    )


def _reach(block: Block) -> float:
    """The largest sum that the ring and the links can give one unit from Q15 values."""
    gains = abs(block.ring_weight) + sum(
        abs(link.scale) * len(link.indices)
        if link.weights is None
        else float(np.abs(link.weights).sum(axis=1).max())
        for link in block.links
    )
    return gains * ONE


def accumulator_bound(block: Block, shift: int) -> int:
    """The largest magnitude that a sum in this integer block can have, rounding included."""
    bias = block.bias_scaling if block.bias_weights is None else np.abs(block.bias_weights).max()
    return int(_reach(block)) + abs(int(bias)) + (1 << shift >> 1)


def _fits(block: Block, shift: int) -> bool:
    weights = [link.scale if link.weights is None else link.weights for link in block.links]
    largest = max(float(np.abs(each).max()) for each in [block.ring_weight, *weights])
    return largest <= INT16_MAX and accumulator_bound(block, shift) <= INT32_MAX
