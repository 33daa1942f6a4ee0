"""Two ways to write the Q15 tanh, both recorded from the core's own."""

from edgeres.core.arithmetic import q15_tanh
from edgeres.core.formats import TANH_LIMIT
from edgeres_export.graphs.trace import namespace as xp
from edgeres_export.graphs.trace.tensor import Tensor, constant


def interpolated(tensor: Tensor) -> Tensor:
    """As a device computes it."""
    if tensor.operation != "tanh" or not tensor.whole:
        return tensor
    result: Tensor = q15_tanh(xp, tensor.inputs[0])
    return result


def looked_up(tensor: Tensor) -> Tensor:
    """One ONNX Gather from a table of every result: 1 MB that a runtime works out as it loads."""
    if tensor.operation != "tanh" or not tensor.whole:
        return tensor
    # A negative index counts from the end.
    arguments = xp.concatenate([_count(0, TANH_LIMIT), _count(-TANH_LIMIT, 0)], axis=1)
    table = xp.reshape(q15_tanh(xp, arguments), arguments.shape[1:])
    index = xp.clip(tensor.inputs[0], -TANH_LIMIT, TANH_LIMIT - 1)
    return Tensor("take", (table, index), index.shape, "int32", 0)


def _count(start: int, stop: int) -> Tensor:
    limits = tuple(constant(each, "int32") for each in (start, stop, 1))
    numbers = Tensor("range", limits, (stop - start,), "int32")
    return xp.reshape(numbers, (1, stop - start)).within(start, stop - 1)
