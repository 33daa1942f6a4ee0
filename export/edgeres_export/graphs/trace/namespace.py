"""The `xp` of the step while it is recorded: NumPy's functions, on tensors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from edgeres.core.arrays import Array
from edgeres_export.graphs.trace.tensor import Tensor, binary, cast, constant


def maximum(left: Tensor, right: Any) -> Tensor:
    return binary("maximum", left, right)


def minimum(left: Tensor, right: Any) -> Tensor:
    return binary("minimum", left, right)


def clip(tensor: Tensor, low: Any, high: Any) -> Tensor:
    clipped = minimum(maximum(tensor, low), high)
    return cast(clipped, "int32") if clipped.whole and clipped.fits_int32 else clipped


def abs(tensor: Tensor) -> Tensor:
    reach = max(tensor.high, -tensor.low)
    return Tensor("abs", (tensor,), tensor.shape, tensor.dtype, None, 0, reach)


def tanh(tensor: Tensor) -> Tensor:
    return Tensor("tanh", (tensor,), tensor.shape, tensor.dtype)


def floor(tensor: Tensor) -> Tensor:
    return Tensor("floor", (tensor,), tensor.shape, tensor.dtype)


def reshape(tensor: Tensor, shape: tuple[int, ...]) -> Tensor:
    return Tensor("reshape", (tensor, constant(shape, "int64")), shape, tensor.dtype)


def concatenate(parts: Sequence[Tensor], axis: int) -> Tensor:
    assert axis == 1
    if len(parts) == 1:
        return parts[0]
    shape = (1, sum(part.shape[1] for part in parts))
    low, high = np.min([part.low for part in parts]), np.max([part.high for part in parts])
    return Tensor("concatenate", tuple(parts), shape, parts[0].dtype, None, float(low), float(high))


def take(source: Tensor | Array, indices: Tensor | Array, axis: int = 0) -> Tensor:
    """Fixed columns of a tensor (axis 1), or the entries of a table that a tensor points to."""
    if isinstance(indices, Tensor):
        table = constant(source, "int32")
        return Tensor("take", (table, indices), indices.shape, "int32", axis, table.low, table.high)
    assert isinstance(source, Tensor) and axis == 1
    if (np.diff(indices) == 1).all():
        return source[:, int(indices[0]) : int(indices[-1]) + 1]
    inputs = (source, constant(indices, "int32"))
    return Tensor("take", inputs, (1, len(indices)), source.dtype, axis, source.low, source.high)
