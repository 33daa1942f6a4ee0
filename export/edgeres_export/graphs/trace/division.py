"""Division that rounds down, from the division towards zero that ONNX and TFLite have."""

import math

from edgeres.core.arrays import Array
from edgeres.core.formats import INT32_MAX
from edgeres_export.graphs.trace import namespace as xp
from edgeres_export.graphs.trace.tensor import Tensor


def floor_divide(value: Tensor, divisor: Tensor) -> Tensor:
    below = xp.clip(value, -1, 0)  # −1 where the value is negative, else 0
    return lifted_divide(value, divisor) or (value - below) / divisor + below


def lifted_divide(value: Tensor, divisor: Tensor) -> Tensor | None:
    """The two agree where `value` is not negative, so lift it there if int32 has the room."""
    if value.low >= 0:
        return value / divisor
    if divisor.value is not None:
        lifts: Array = -(math.floor(value.low) // divisor.value.astype("int64"))
        lift: Array = lifts * divisor.value
        if value.dtype == "int64" or max(value.high, 0) + lift.max() <= INT32_MAX:
            return (value + lift) / divisor - lifts
    return None
