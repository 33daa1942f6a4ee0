"""What differs between float and Q15 in one step, over an array namespace `xp`.

`xp` is NumPy, or a recorder whose tensors add nodes to a graph. Tensors have the shape (batch, n)
and need only Python's arithmetic operators, `[:, a:b]`, and the functions called on `xp` here and
in `step`. Constants are NumPy arrays or Python numbers.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.formats import (
    INT16_MAX,
    ONE,
    TANH_FRACTION_BITS,
    TANH_LIMIT,
    TANH_TABLE,
    round_divide,
    round_shift,
)
from edgeres.core.program import Program

Tensor: TypeAlias = Any


@dataclass(frozen=True)
class FloatArithmetic:
    """Float32 or float64. A pooled mean is kept as the mean itself."""

    xp: Any
    program: Program
    one, half = 1, 0.5

    def encode(self, sample: Tensor) -> Tensor:
        return sample

    def normalise(self, code: Tensor) -> Tensor:
        return self.scale(code - self.program.inputs.centre)

    def scale(self, gap: Tensor) -> Tensor:
        return self.xp.clip(gap * self.program.inputs.gain, -1, 1)

    def activate(self, total: Tensor) -> Tensor:
        return self.xp.tanh(total)

    def multiply(self, left: Tensor, right: Tensor) -> Tensor:
        return left * right

    def accumulate(self, pool: Tensor, value: Tensor, count: Tensor, full: Tensor) -> Tensor:
        return pool + (value - pool) / count

    def average(self, pool: Tensor, count: Tensor) -> Tensor:
        return pool

    def compress(self, change: Tensor) -> Tensor:
        return change / (change + self.program.knees)

    def fade(self, gap: Tensor) -> Tensor:
        return gap * 2.0**-self.program.network.memory_bits

    def project(self, features: Tensor, weights: Array) -> Tensor:
        return features @ weights

    def coarsen(self, part: Tensor) -> Tensor:
        return part

    def decode(self, output: Tensor) -> Tensor:
        return output


@dataclass(frozen=True)
class FixedArithmetic:
    """Q15. A pooled mean is kept as a sum. Only the readout's sum needs more than 32 bits."""

    xp: Any
    program: Program
    one, half = ONE, ONE // 2

    def encode(self, sample: Tensor) -> Tensor:
        """float32 samples to codes. Doubling is exact, where adding a half is not."""
        xp, inputs = self.xp, self.program.inputs
        low, high = ((2 * each).astype(np.float32) for each in (inputs.low, inputs.high))
        doubled = xp.clip((sample - inputs.offset) * (2 * inputs.scale), low, high)
        return round_shift(xp.floor(doubled).astype(np.int64), 1)

    def normalise(self, code: Tensor) -> Tensor:
        return self.scale(code - self.program.inputs.centre)

    def scale(self, gap: Tensor) -> Tensor:
        xp, inputs = self.xp, self.program.inputs
        if inputs.reach is not None:
            gap = xp.clip(gap, -inputs.reach, inputs.reach)
        return xp.clip(round_shift(gap * inputs.gain, inputs.shift), -INT16_MAX, INT16_MAX)

    def activate(self, total: Tensor) -> Tensor:
        return q15_tanh(self.xp, round_shift(total, self.program.shift))

    def multiply(self, left: Tensor, right: Tensor) -> Tensor:
        return round_shift(left * right, 15)

    def accumulate(self, pool: Tensor, value: Tensor, count: Tensor, full: Tensor) -> Tensor:
        """Add `value`; once the memory is full, first take out one average step."""
        return pool - full * round_shift(pool, self.program.network.memory_bits) + value

    def average(self, pool: Tensor, count: Tensor) -> Tensor:
        return self.xp.minimum(round_divide(pool, self.xp.maximum(count, 1)), INT16_MAX)

    def compress(self, change: Tensor) -> Tensor:
        return round_divide(change * INT16_MAX, change + self.program.knees)

    def fade(self, gap: Tensor) -> Tensor:
        """One count more than the gap's share, or a peak would stall above the state."""
        return round_shift(gap, self.program.network.memory_bits) + 1

    def project(self, features: Tensor, weights: Array) -> Tensor:
        return round_shift(features @ weights.astype(np.int64), self.program.readout.shift)

    def coarsen(self, part: Tensor) -> Tensor:
        """Rounded down: a part of a distance has no room for a half to be added."""
        return part >> self.program.readout.shift

    def decode(self, output: Tensor) -> Tensor:
        readout = self.program.readout
        return output.astype(np.float64) * readout.scale + readout.offset


Arithmetic: TypeAlias = FloatArithmetic | FixedArithmetic


def arithmetic_for(program: Program, xp: Any = np) -> Arithmetic:
    return (FixedArithmetic if program.fixed else FloatArithmetic)(xp, program)


def q15_tanh(xp: Any, value: Tensor) -> Tensor:
    """tanh of any integer with 15 fraction bits: monotone, within 0.0007, at most ±32746."""
    position = xp.clip(value, -TANH_LIMIT, TANH_LIMIT - 1) + TANH_LIMIT
    index = (position >> TANH_FRACTION_BITS).astype(np.int32)  # 32-bit NumPy takes no wider index
    fraction = position - index * (1 << TANH_FRACTION_BITS)
    rise = xp.take(_TANH_RISES, index) * fraction
    return xp.take(TANH_TABLE, index) + round_shift(rise, TANH_FRACTION_BITS)


_TANH_RISES = np.diff(TANH_TABLE)
