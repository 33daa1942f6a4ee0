"""Fewer, larger ONNX nodes. At these sizes starting a node costs more than computing it."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from edgeres_export.graphs.tensor import Tensor, merge_repeats, ordered, rewrite

# Up to this many units, one product with a mostly empty matrix beats two or three sparse nodes.
DENSE_UNITS = 64


def fuse(outputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return _split(merge_repeats(rewrite(outputs, _fuse_real)))


def _fuse_real(tensor: Tensor) -> Tensor:
    if tensor.whole:
        return tensor
    if tensor.operation == "multiply":
        return _ring(*tensor.inputs) or tensor
    if tensor.operation == "add":
        return _leak(*tensor.inputs) or _add(*tensor.inputs)
    return tensor


def _ring(taken: Tensor, weights: Tensor) -> Tensor | None:
    """take(x, indices) · weights, as one product."""
    if taken.operation != "take" or weights.value is None:
        return None
    source, indices = taken.inputs[0], taken.inputs[1].setting
    first, stop = int(indices.min()), int(indices.max()) + 1
    if stop - first > DENSE_UNITS:
        return None
    return source[:, first:stop] @ (np.eye(stop - first)[:, indices - first] * weights.value)


def _leak(old: Tensor, change: Tensor) -> Tensor | None:
    """old + (new − old) · rate, as new @ diagonal + old · (1 − rate)."""
    if change.operation != "multiply" or old.shape[1] > DENSE_UNITS:
        return None
    gap, rate = change.inputs
    if gap.operation != "subtract" or gap.inputs[1] is not old or rate.value is None:
        return None
    keep = 1 - rate.value
    # Taken back from the rounded `keep`, so that the two shares still sum to exactly 1.
    return _add(gap.inputs[0] @ (np.eye(old.shape[1]) * (1 - keep)), old * keep)


def _add(left: Tensor, right: Tensor) -> Tensor:
    """left + right, inside a Gemm if either is a product: A @ B + setting · C."""
    for product, rest in ((left, right), (right, left)):
        if product.operation == "gemm":
            rest = _add(product.inputs[2] * product.setting, rest)
        elif product.operation != "matmul":
            continue
        factor = 1.0
        if rest.operation == "multiply" and rest.inputs[1].shape == ():
            rest, factor = rest.inputs[0], rest.inputs[1].low
        return Tensor("gemm", (*product.inputs[:2], rest), product.shape, product.dtype, factor)
    return right + left if left.value is not None else left + right


def _split(outputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The slices of a graph input that do not overlap, as the parts of one Split."""
    chosen: dict[Tensor, list[tuple[int, int]]] = defaultdict(list)
    slices = [each for each in ordered(outputs.values()) if each.operation == "slice"]
    for each in sorted(slices, key=lambda each: each.shape[1]):
        source, (_, start, stop) = each.inputs[0], each.setting
        free = all(stop <= first or last <= start for first, last in chosen[source])
        if free and source.operation == "input":
            chosen[source].append((start, stop))

    def rule(tensor: Tensor) -> Tensor:
        source = tensor.inputs[0]
        spans = chosen.get(source, [])
        if tensor.operation != "slice" or len(spans) < 2 or tensor.setting[1:] not in spans:
            return tensor
        edges = sorted({0, source.shape[1]}.union(*spans))
        sizes = tuple(stop - start for start, stop in pairwise(edges))
        split = Tensor("split", (source,), source.shape, source.dtype, sizes)
        return Tensor("part", (split,), tensor.shape, tensor.dtype, edges.index(tensor.setting[1]))

    return merge_repeats(rewrite(outputs, rule))
