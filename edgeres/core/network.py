"""The one description that every reservoir family builds and every back end reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import EdgeresError
from edgeres.core.limits import MAX_CHANNELS, MAX_UNITS, check_limit
from edgeres.core.pi import pi_signs

PRECISIONS = ("q15", "float32", "float64")
STEP_FEATURES = ("state", "square", "input")
POOLED_FEATURES = ("last", "mean", "change", "max")

# 2^15 steps of the largest change, 65,534 counts, just fit a signed 32-bit sum.
MAX_MEMORY_BITS = 15

Source = Literal["input", "current", "previous"]


@dataclass(frozen=True, eq=False)
class Encoding:
    """How samples become the reservoir's input: (sample − centre) / spread, channel by channel.

    That quotient saturates at ±`input_range` in every precision. A `whole` channel held only
    16-bit whole numbers in training, and its fixed-point code is the sample itself.
    """

    centre: Array
    spread: Array
    whole: Array
    input_range: float

    @classmethod
    def unchanged(cls, channels: int, input_range: float) -> "Encoding":
        """Samples are neither centred nor scaled, only clipped at ±`input_range`."""
        return cls(np.zeros(channels), np.ones(channels), np.zeros(channels, bool), input_range)


@dataclass(frozen=True, eq=False)
class Link:
    """What a block reads: `indices` of the input, or of the state in this or the previous step.

    The weights, of shape (units, indices), are `weights` if stored. Otherwise they are `scale`
    times the signs of π, from the first digit, filled unit by unit.
    """

    source: Source
    indices: tuple[int, ...]
    scale: float = 1.0
    weights: Array | None = None

    def matrix(self, units: int) -> Array:
        if self.weights is not None:
            return self.weights
        return float(self.scale) * pi_signs(units * len(self.indices)).reshape(units, -1)


@dataclass(frozen=True, eq=False)
class Block:
    """Leaky tanh units: x ← x + leak_rate · (tanh(links + ring + bias) − x).

    In the ring, unit i reads `ring_weight` times the previous state of unit i − 1, and unit 0
    that of the last unit. The bias is `bias_weights` if stored. Otherwise it is `bias_scaling`
    times the `units` signs of π that follow the matrix of the first link.
    """

    units: int
    links: tuple[Link, ...]
    ring_weight: float
    leak_rate: float
    bias_scaling: float = 0.0
    bias_weights: Array | None = None

    @property
    def bias_offset(self) -> int:
        """Where the signs of the bias start among the digits."""
        return self.units * len(self.links[0].indices)

    @property
    def digits(self) -> int:
        """How many digits of π this block needs."""
        counts = [self.units * len(link.indices) for link in self.links if link.weights is None]
        if self.bias_weights is None and self.bias_scaling:
            counts.append(self.bias_offset + self.units)
        return max(counts, default=0)

    def bias(self) -> Array:
        if self.bias_weights is not None:
            return self.bias_weights
        if not self.bias_scaling:
            return np.zeros(self.units)
        signs = pi_signs(self.bias_offset + self.units)[self.bias_offset :]
        return float(self.bias_scaling) * signs


@dataclass(frozen=True, eq=False)
class Readout:
    """output = clip(features @ weights + bias, low, high), for one precision.

    In Q15 the weights are int16, the product is rounded by `shift` bits before the int32 bias is
    added, and `output * scale + offset` is in the user's units. In float the output is already.

    An anomaly detector has `prototypes` and one output. Its product is a weighted distance: the
    least of |features − prototype| @ weights. Its bias and shift are 0, and a score above 1 in
    the user's units is an alarm.
    """

    weights: Array  # (features, outputs)
    bias: Array
    low: Array
    high: Array
    shift: int
    scale: Array
    offset: Array
    prototypes: Array | None = None  # (prototypes, features), of the weights' type


@dataclass(frozen=True, eq=False)
class Network:
    """An input encoding, ordered blocks, the features taken from them, and the readouts.

    Features are laid side by side in the order of `features`. Pooled ones cover every step since
    the reset for 2^`memory_bits` steps; from then on they forget with that time constant.
    With `knees`, one for each unit, the feature `change` becomes change / (change + knee), which
    tells small movements apart as well as large ones.
    """

    encoding: Encoding
    blocks: tuple[Block, ...]
    features: tuple[str, ...] = ("state",)
    memory_bits: int = MAX_MEMORY_BITS
    readouts: Mapping[str, Readout] = field(default_factory=dict)
    knees: Array | None = None

    def __post_init__(self) -> None:
        check_limit(self.units, MAX_UNITS, "units")
        check_limit(self.channels, MAX_CHANNELS, "channels")
        chosen = set(self.features)
        known = chosen <= set(STEP_FEATURES) or chosen <= set(POOLED_FEATURES)
        if not known or not chosen or len(chosen) < len(self.features):
            raise EdgeresError(
                f"features must be some of {STEP_FEATURES} or some of {POOLED_FEATURES}, "
                f"each at most once; got {self.features}"
            )
        if not 1 <= self.memory_bits <= MAX_MEMORY_BITS:
            raise EdgeresError(f"pooling can remember 2 to {2**MAX_MEMORY_BITS:,} steps")
        for start, block in zip(self.starts, self.blocks, strict=True):
            sizes = {"input": self.channels, "current": start, "previous": self.units}
            for link in block.links:
                if not 0 <= min(link.indices) <= max(link.indices) < sizes[link.source]:
                    raise EdgeresError(
                        f"a block reads {link.source} values {link.indices}, "
                        f"but there are only {sizes[link.source]}"
                    )

    @property
    def channels(self) -> int:
        return len(self.encoding.centre)

    @property
    def units(self) -> int:
        return sum(block.units for block in self.blocks)

    @property
    def starts(self) -> tuple[int, ...]:
        """The index of each block's first unit in the state."""
        return tuple(np.cumsum([0] + [block.units for block in self.blocks[:-1]]).tolist())

    @property
    def digits(self) -> int:
        """How many digits of π a device must compute. Every matrix starts at the first."""
        return max(block.digits for block in self.blocks)

    @property
    def feature_count(self) -> int:
        return sum(self.channels if name == "input" else self.units for name in self.features)
