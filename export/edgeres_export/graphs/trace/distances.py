"""A detector's distances to all its prototypes at once, as the rows of one tensor."""

import numpy as np

from edgeres.core.arrays import Array
from edgeres_export.graphs.trace import namespace as xp
from edgeres_export.graphs.trace.tensor import Tensor


def stack_distances(tensor: Tensor) -> Tensor:
    """The lesser of two |values + offsets| @ weights, as the "least" row of one such product."""
    if tensor.operation != "minimum":
        return tensor
    left, right = map(_distance, tensor.inputs)
    if not left or not right or left[0] is not right[0] or not np.array_equal(left[2], right[2]):
        return tensor
    rows = xp.abs(left[0] + np.vstack([left[1], right[1]])) @ left[2]
    return Tensor("least", (rows,), tensor.shape, tensor.dtype)


def _distance(tensor: Tensor) -> tuple[Tensor, Array, Array] | None:
    product = tensor.inputs[0] if tensor.operation == "least" else tensor
    if product.operation != "matmul" or product.inputs[0].operation != "abs":
        return None
    gaps = product.inputs[0].inputs[0]
    if gaps.operation != "add" or (offsets := gaps.inputs[1].value) is None:
        return None
    return gaps.inputs[0], np.broadcast_to(offsets, gaps.shape), product.inputs[1].setting
