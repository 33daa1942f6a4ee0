"""Small ONNX files: constants are stored packed, with nodes that a runtime folds as it loads."""

import numpy as np

from edgeres.core.arrays import Array
from edgeres_export.graphs.tensor import Tensor, cast, constant

_LEAST_PACKED = 48  # entries; below this the nodes that unpack take more bytes than they save


def packed(tensor: Tensor) -> Tensor:
    """`tensor` itself, or if it is a large constant, an expression for it that is smaller."""
    values = tensor.value
    if values is None or values.size < _LEAST_PACKED:
        return tensor
    # The signs of π have one magnitude in each column, and zeros where there is no link.
    magnitudes = np.abs(values).max(axis=0)
    if (values.ndim == 1 or len(values) > 1) and _only(np.abs(values), magnitudes):
        signs = 1 - _bits(values < 0) * 2 if tensor.low < 0 else None
        mask = None if values.all() else _bits(values != 0)
        pattern = signs * mask if signs and mask else signs or mask
        if pattern is not None:
            return cast(pattern, tensor.dtype) * magnitudes
    for dtype in ("uint8", "int16") if tensor.whole else ():
        if np.iinfo(dtype).min <= tensor.low and tensor.high <= np.iinfo(dtype).max:
            return cast(constant(values, dtype), tensor.dtype)
    return tensor


def _only(values: Array, allowed: Array) -> bool:
    return bool(((values == allowed) | (values == 0)).all())


def _bits(flags: Array) -> Tensor:
    """An int32 tensor of ones and zeros, stored eight to a byte."""
    octets = cast(constant(np.packbits(flags, bitorder="little")[:, None], "uint8"), "int32")
    shifted = octets / (1 << np.arange(8))
    bits = Tensor("mod", (shifted, constant(2, "int32")), shifted.shape, "int32")
    row = _reshape(bits, (1, bits.shape[0] * 8))
    return _reshape(row[:, : flags.size], flags.shape)


def _reshape(tensor: Tensor, shape: tuple[int, ...]) -> Tensor:
    return Tensor("reshape", (tensor, constant(shape, "int64")), shape, tensor.dtype)
