"""The readout stage: from features to outputs, in one precision.

In Q15 a raw output is int32, and `output * scale + offset` is in the user's units. In float it
already is.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from edgeres.core.arrays import Array


@dataclass(frozen=True, eq=False)
class LinearReadout:
    """output = clip(features @ weights + bias, low, high) + slopes · levels[anchors].

    In Q15 the weights are int16 or int8, and the product is rounded by `shift` bits before the
    int32 bias is added. An output that follows a trend has that channel as its anchor, whose
    level is its latest code. A slope is 0 for the other outputs, and in Q15 otherwise 1.
    """

    weights: Array  # (features, outputs)
    bias: Array
    low: Array
    high: Array
    shift: int
    scale: Array
    offset: Array
    anchors: Array | None = None
    slopes: Array | None = None


@dataclass(frozen=True, eq=False)
class DistanceReadout:
    """An anomaly score: the distance to the nearest prototype, at most `high`. Above 1 alarms.

    Each channel has a part of a distance: Σ weight · |feature − prototype| over its features,
    in Q15 less its lowest `shift` bits. Features that read several channels make one more part.
    The distance is the sum of the parts and `focus` times the largest, so that one channel's
    evidence is not lost among many. In Q15 the weights are such that none of this leaves int32.
    """

    weights: Array  # (features,)
    prototypes: Array  # (prototypes, features), of the weights' type
    focus: int
    shift: int
    high: Array  # (1,)
    scale: Array  # (1,)

    @property
    def offset(self) -> Array:
        return np.zeros(1)


Readout: TypeAlias = LinearReadout | DistanceReadout
