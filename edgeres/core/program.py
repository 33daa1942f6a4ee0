"""A network in one precision, laid out for the back ends."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import EdgeresError
from edgeres.core.formats import (
    InputFormat,
    fixed_blocks,
    float_blocks,
    input_format,
    knee_format,
)
from edgeres.core.network import PRECISIONS, Block, Network, Readout, Source


@dataclass(frozen=True, eq=False)
class Term:
    """source[start:stop] @ matrix: all the links of one stage to one source."""

    source: Source
    start: int
    stop: int
    matrix: Array


@dataclass(frozen=True, eq=False)
class Stage:
    """Neighbouring blocks that can be stepped at once, as none reads another's current state.

    The arrays have one entry for each unit in start:stop. `ring_from` indexes the whole state.
    """

    start: int
    stop: int
    terms: tuple[Term, ...]
    ring_from: Array
    ring_weight: Array
    bias: Array
    leak_rate: Array


@dataclass(frozen=True, eq=False)
class Program:
    """What a back end runs. Build it with `lower`.

    `blocks` and `stages` are two views of the same numbers, which are integers in Q15 (see
    `fixed_blocks`). `layout` says where each part lies in the flat state, all zeros at the start.
    """

    network: Network
    precision: str
    dtype: np.dtype[Any]  # int64 in Q15, so that NumPy never wraps where C is wide enough
    inputs: InputFormat
    shift: int
    blocks: tuple[Block, ...]
    stages: tuple[Stage, ...]
    layout: dict[str, slice]
    knees: Array | None

    @property
    def fixed(self) -> bool:
        return self.precision == "q15"

    @property
    def state_size(self) -> int:
        return max(int(part.stop) for part in self.layout.values())

    @property
    def readout(self) -> Readout:
        readouts = self.network.readouts
        if self.precision not in readouts:
            raise EdgeresError(
                f"this model has readouts for {' and '.join(readouts)} only; "
                f"train it with precision {self.precision} to get that one"
            )
        return readouts[self.precision]

    @property
    def output_count(self) -> int:
        return len(self.readout.scale)


def lower(network: Network, precision: str) -> Program:
    """Choose the number formats of `network` for `precision`, and fuse its blocks into stages."""
    if precision not in PRECISIONS:
        raise EdgeresError(f"precision must be one of {', '.join(PRECISIONS)}; got {precision!r}")
    blocks, shift = float_blocks(network.blocks, network.encoding.input_range), 0
    if precision == "q15":
        blocks, shift = fixed_blocks(blocks)
    dtype = np.dtype(np.int64 if precision == "q15" else precision)
    groups: list[tuple[int, list[Block]]] = []
    for start, block in zip(network.starts, blocks, strict=True):
        read = [max(link.indices) for link in block.links if link.source == "current"]
        if not groups or max(read, default=-1) >= groups[-1][0]:
            groups.append((start, []))
        groups[-1][1].append(block)
    stages = tuple(_fuse(start, members, dtype) for start, members in groups)
    inputs = input_format(network.encoding, precision)
    knees = None if network.knees is None else knee_format(network.knees, precision)
    layout = _layout(network)
    return Program(network, precision, dtype, inputs, shift, blocks, stages, layout, knees)


def _fuse(start: int, blocks: list[Block], dtype: np.dtype[Any]) -> Stage:
    sizes = [block.units for block in blocks]
    edges = np.cumsum([0, *sizes]).tolist()
    stop = start + edges[-1]
    terms = []
    sources: tuple[Source, ...] = ("input", "current", "previous")
    for source in sources:
        placed = [
            (edge, block.units, link)
            for edge, block in zip(edges, blocks, strict=False)
            for link in block.links
            if link.source == source
        ]
        if not placed:
            continue
        first = min(min(link.indices) for *_, link in placed)
        last = max(max(link.indices) for *_, link in placed)
        if source == "previous" and not start <= first <= last < stop:
            raise EdgeresError("a block can read previous states only of blocks stepped with it")
        matrix = np.zeros((last + 1 - first, stop - start), dtype)
        for edge, units, link in placed:
            rows = np.array(link.indices) - first
            matrix[rows, edge : edge + units] += link.matrix(units).T.astype(dtype)
        terms.append(Term(source, first, last + 1, matrix))
    ring_from = np.arange(start - 1, stop - 1)
    ring_from[edges[:-1]] += sizes
    return Stage(
        start,
        stop,
        tuple(terms),
        ring_from,
        ring_weight=np.repeat([block.ring_weight for block in blocks], sizes).astype(dtype),
        bias=np.concatenate([block.bias() for block in blocks]).astype(dtype),
        leak_rate=np.repeat([block.leak_rate for block in blocks], sizes).astype(dtype),
    )


def _layout(network: Network) -> dict[str, slice]:
    sizes = {"state": network.units}
    if "input" in network.features:
        sizes["input"] = network.channels
    for name in ("mean", "change", "max"):
        if name in network.features:
            sizes[name] = network.units
    if sizes.keys() & {"mean", "change", "max"}:
        sizes["count"] = 1
    stops = np.cumsum(list(sizes.values())).tolist()
    return {name: slice(stop - sizes[name], stop) for name, stop in zip(sizes, stops, strict=True)}
