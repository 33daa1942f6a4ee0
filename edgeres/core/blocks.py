"""The reservoir stage: blocks of leaky tanh units, and the links that feed them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.pi import pi_signs

Source = Literal["input", "current", "previous"]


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

    On a `Pyramid`, a block steps with its `level`, and reads that level's signals as its input.
    """

    units: int
    links: tuple[Link, ...]
    ring_weight: float
    leak_rate: float
    bias_scaling: float = 0.0
    bias_weights: Array | None = None
    level: int = 0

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
