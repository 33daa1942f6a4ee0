"""What a multi-scale network adds: signals at halving rates, and pools on chosen units only."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.blocks import Block
from edgeres.core.errors import EdgeresError
from edgeres.core.formats import INT16_MAX, ONE, to_integers

SIGNALS = ("slope", "size", "value")  # of each channel at each level; a size is a |slope|
PICKED_FEATURES = ("above", "max", "min", "last")
MAX_LEVELS = 12
GAIN_BITS = 8
FORGET_BITS = 3  # a full pool forgets an eighth at once
# In float, "above" rises from 0 to 1 over 1 / RAMP, so that runtimes that round differently agree.
RAMP = 2048.0


@dataclass(frozen=True, eq=False)
class Pyramid:
    """The inputs `channels` at halving rates. Level k steps on every 2^k-th sample from the first.

    A level's value is that of the level below, smoothed by (1, 2, 1) / 4, and its slope is the
    change since its own last step. The input links of a block index the signals of its level:
    all slopes, then all sizes, then all values, each multiplied by its gain.
    """

    channels: tuple[int, ...]
    gains: Array  # (levels, 2, channels): of values, and of slopes

    @property
    def levels(self) -> int:
        return len(self.gains)

    @property
    def width(self) -> int:
        """How many signals a level has."""
        return len(SIGNALS) * len(self.channels)


@dataclass(frozen=True, eq=False)
class Picks:
    """For each kind of feature, the units that it is taken from, in rising order.

    "above" is the share of its steps that a unit spent above a threshold. A unit may have several.
    """

    units: Mapping[str, Array]
    thresholds: Array


@dataclass(frozen=True, eq=False)
class ScaleFormat:
    """A pyramid and its picks in one precision.

    Each step adds its level's `weights` to that level's tallies and to their total, `filled`. The
    memory is full when that reaches 32,768, so that a tally fits 16 bits and still has fractions.
    """

    pyramid: Pyramid
    units: Mapping[str, Array]  # of the picks
    levels: Array  # of each unit
    gains: Array  # in Q15 with GAIN_BITS fraction bits
    thresholds: Array
    weights: Array  # for each level


def scale_format(
    pyramid: Pyramid, picks: Picks, blocks: tuple[Block, ...], memory_bits: int, precision: str
) -> ScaleFormat:
    """Gains and thresholds are rounded alike in every precision."""
    gains = np.clip(to_integers(pyramid.gains * 2**GAIN_BITS), 1, INT16_MAX)
    thresholds = np.clip(to_integers(picks.thresholds * ONE), -INT16_MAX, INT16_MAX)
    weights = ONE >> np.maximum(memory_bits - np.arange(pyramid.levels), FORGET_BITS)
    if precision != "q15":
        numbers = (gains / 2**GAIN_BITS, thresholds / ONE, weights)
        gains, thresholds, weights = (each.astype(precision) for each in numbers)
    levels = np.repeat([block.level for block in blocks], [block.units for block in blocks])
    return ScaleFormat(pyramid, picks.units, levels, gains, thresholds, weights)


def check_scales(pyramid: Pyramid, picks: Picks, blocks: tuple[Block, ...], channels: int) -> None:
    """Refuse any index that a kernel could not follow safely."""
    read, levels = pyramid.channels, [block.level for block in blocks]
    sound = 1 <= pyramid.levels <= MAX_LEVELS and pyramid.gains.shape[1:] == (2, len(read))
    if not (sound and 0 <= min(read) <= max(read) < channels):
        raise EdgeresError(f"a pyramid has 1 to {MAX_LEVELS} levels of the model's channels")
    if levels != sorted(levels) or levels[0] < 0 or levels[-1] != pyramid.levels - 1:
        raise EdgeresError("blocks must come level by level, up to the pyramid's last")
    if any(link.source != "input" for block in blocks for link in block.links):
        raise EdgeresError("blocks on a pyramid read nothing but its signals")
    count = sum(block.units for block in blocks)
    for units in picks.units.values():
        listed = units.ndim == 1 and units.size and units.dtype.kind == "i"
        if not listed or units[0] < 0 or units[-1] >= count or (np.diff(units) < 0).any():
            raise EdgeresError("picked units must exist, and come in rising order")
    if picks.thresholds.shape != (len(picks.units.get("above", ())),):
        raise EdgeresError('each feature "above" needs one threshold')
