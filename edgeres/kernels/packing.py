"""A program as the kernel's two flat arrays. `compiled` names the fields."""

import math
from collections.abc import Sequence

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.formats import INT16_MAX, ONE
from edgeres.core.network import OVERRANGE
from edgeres.core.program import Layer, Program, Term
from edgeres.core.readouts import DistanceReadout, LinearReadout
from edgeres.core.scales import GAIN_BITS, PICKED_FEATURES
from edgeres.kernels import compiled as c
from edgeres.kernels.lanes import LANES

_MODES = {"q15": c.Q15, "float32": c.FLOAT32, "float64": c.FLOAT64}
_KINDS = {
    "state": c.STATE,
    "last": c.STATE,
    "square": c.SQUARE,
    "input": c.INPUT,
    OVERRANGE: c.OVERRANGE,
    "level": c.LEVEL,
    "mean": c.MEAN,
    "change": c.CHANGE,
    "max": c.MAX,
}
_SPARSE_SHARE = 0.1  # below this share of links, gathering beats a dense product


def aligned_zeros(size: int) -> Array:
    """Float64 zeros that start on a cache line, so that no vector straddles two needlessly."""
    spare = np.zeros(size + 8)
    return spare[-spare.ctypes.data % 64 // 8 :][:size]


def pack(program: Program) -> tuple[Array, Array]:
    """The plan, of int64, and the numbers, of float64."""
    network, inputs = program.network, program.inputs
    channels, units, features = network.channels, network.units, network.feature_count
    head = [0] * c.HEADER_SIZE
    layers: Sequence[Layer | None] = program.layers
    if network.pyramid:
        layers = [program.level_layer(level) for level in range(network.pyramid.levels)]
    lists, numbers = _Heap(c.HEADER_SIZE + len(layers) * c.LAYER_SIZE), _Heap(0)
    head[c.MODE], head[c.MEMORY] = _MODES[program.precision], 1 << network.memory_bits
    head[c.CHANNELS], head[c.UNITS], head[c.FEATURES] = channels, units, features
    kinds = network.features + ("level",) * program.anchored
    head[c.LAYERS], head[c.KINDS], head[c.WIDTH] = len(layers), len(kinds), program.row_width
    parts = ("input", "mean", "change", "max", "count", OVERRANGE, "level", "still")
    for field, name in enumerate(parts, c.INPUT_PART):
        head[field] = program.layout[name].start if name in program.layout else 0
    formats = np.array(
        [inputs.offset, inputs.scale, inputs.centre, inputs.gain / 2.0**inputs.shift]
    )
    head[c.INPUTS_AT] = numbers.add(formats.repeat(LANES, axis=0))
    if network.encoding.wide or inputs.segments is not None:
        reach = np.full(channels, np.inf) if inputs.reach is None else inputs.reach
        rows = [*formats[:2], inputs.low, inputs.high, inputs.centre, reach, formats[3]]
        segments = np.ones(channels) if inputs.segments is None else inputs.segments
        head[c.WIDE_AT] = numbers.add(np.array([*rows, network.encoding.trending, segments]).T)
    readout = network.readouts.get(program.precision)
    shifts = (program.shift, readout.shift if readout else 0)
    head[c.SCALES_AT] = numbers.add(np.array([0.5**shift for shift in shifts]))
    # A layer or a kind of feature may start anywhere in its row, and run on for a whole vector.
    head[c.STATE_ROW], head[c.FEATURE_ROW] = _whole(units) + LANES, _whole(head[c.WIDTH]) + LANES
    if isinstance(readout, DistanceReadout):
        _pack_distance(program, head, lists, numbers)
    elif readout:
        _pack_linear(readout, head, lists, numbers)
    head[c.INPUT_ROW], head[c.SUM_ROW] = _whole(channels), _whole(max(units, head[c.OUTPUTS]))
    if program.knees is not None:
        head[c.KNEES_AT] = numbers.add(program.knees)
    if network.pyramid:
        widest = _whole(max(layer.stop - layer.start for layer in layers if layer))
        head[c.STATE_ROW], head[c.SUM_ROW] = widest + LANES, max(widest, _whole(head[c.OUTPUTS]))
        head[c.WORK_A_STEP] = 5 * head[c.INPUT_ROW] + head[c.STATE_ROW] + head[c.SUM_ROW]
        head[c.WORK_BESIDES] = head[c.FEATURE_ROW] + head[c.STATE_ROW] + program.state_size + LANES
        head[c.PYRAMID_LIST_AT] = lists.add(_pyramid_records(program, lists, numbers))
    else:
        head[c.KIND_LIST_AT] = lists.add(np.array([_KINDS[name] for name in kinds]))
        # There is a row of levels beside each row of inputs.
        head[c.WORK_A_STEP] = sum(head[c.INPUT_ROW : c.FEATURE_ROW + 1]) + head[c.INPUT_ROW]
        head[c.WORK_BESIDES] = 4 * head[c.STATE_ROW]
    one = ONE if program.fixed else 1
    for layer in layers:
        head += _pack_layer(layer, one, lists, numbers) if layer else [0] * c.LAYER_SIZE
    plan = lists.fill(np.zeros(lists.size, np.int64))
    plan[: len(head)] = head
    return plan, numbers.fill(aligned_zeros(numbers.size))


class _Heap:
    """A flat array under construction. Zeros pad each part to whole vectors."""

    def __init__(self, start: int) -> None:
        self.parts: list[tuple[int, Array]] = []
        self.size = start

    def add(self, *arrays: Array) -> int:
        """Append `arrays`, and say where they start."""
        start = self.size
        for array in arrays:
            self.parts.append((self.size, array))
            self.size += _whole(array.size)
        return start

    def fill(self, zeros: Array) -> Array:
        for start, array in self.parts:
            zeros[start : start + array.size] = array.ravel()
        return zeros


def _whole(count: int) -> int:
    return -(-count // LANES) * LANES


def _widened(matrix: Array, width: int) -> Array:
    wide = np.zeros((len(matrix), width), matrix.dtype)
    wide[:, : matrix.shape[1]] = matrix
    return wide


def _panels(matrix: Array) -> Array:
    """(panels, rows, LANES): the columns in strips, each of which a product reads end to end."""
    width = _whole(matrix.shape[1])
    return _widened(matrix, width).reshape(len(matrix), width // LANES, LANES).transpose(1, 0, 2)


def _pack_linear(readout: LinearReadout, head: list[int], lists: _Heap, numbers: _Heap) -> None:
    head[c.OUTPUTS], stride = len(readout.bias), head[c.FEATURE_ROW]
    few = head[c.OUTPUTS] <= c.FEW_OUTPUTS
    weights = _widened(readout.weights.T, stride) if few else _panels(readout.weights)
    head[c.WEIGHTS_AT] = numbers.add(weights)
    limits = [readout.bias, readout.low, readout.high, readout.scale, readout.offset]
    if readout.anchors is not None and readout.slopes is not None:
        head[c.ANCHOR_LIST_AT] = lists.add(readout.anchors)
        limits.append(readout.slopes)
    head[c.LIMITS_AT] = numbers.add(np.array(limits))


def _pack_distance(program: Program, head: list[int], lists: _Heap, numbers: _Heap) -> None:
    readout, parts = program.distance, program.parts
    head[c.OUTPUTS], head[c.PROTOTYPES], head[c.FOCUS] = 1, len(readout.prototypes), readout.focus
    head[c.PARTS], head[c.PART_LENGTH] = len(parts.channels), parts.length
    head[c.ORDER_LIST_AT], head[c.WEIGHTS_AT] = lists.add(parts.order), numbers.add(parts.weights)
    head[c.PROTOTYPES_AT] = numbers.add(_panels(readout.prototypes.T[parts.order]))
    head[c.LIMITS_AT] = numbers.add(np.array([0, 0, readout.high[0], readout.scale[0], 0]))


def _pyramid_records(program: Program, lists: _Heap, numbers: _Heap) -> Array:
    """In the order of the fields that `multi_scale` names."""
    scales = program.scales
    pyramid, parts = scales.pyramid, {name: part.start for name, part in program.layout.items()}
    records = [pyramid.levels, len(pyramid.channels), lists.add(np.array(pyramid.channels))]
    records += [parts[name] for name in ("latest", "earlier", "filled", "clock")]
    gains = scales.gains / 2**GAIN_BITS if program.fixed else scales.gains
    for level in range(pyramid.levels):
        records += [int(scales.weights[level]), numbers.add(gains[level])]
        edges, feature = np.searchsorted(scales.levels, [level, level + 1]), 0
        for name in PICKED_FEATURES:
            units = scales.units.get(name, np.zeros(0, int))
            first, stop = np.searchsorted(units, edges).tolist()
            listed = lists.add(units[first:stop] - edges[0])
            thresholds = numbers.add(scales.thresholds[first:stop]) if name == "above" else 0
            pool = parts.get(name, 0) + first
            records += [stop - first, listed, thresholds, pool, feature + first]
            feature += len(units)
    return np.array(records)


def _pack_layer(layer: Layer, one: int, lists: _Heap, numbers: _Heap) -> list[int]:
    record = [0] * c.LAYER_SIZE
    record[c.START], record[c.SIZE] = layer.start, layer.stop - layer.start
    for term in layer.terms:
        if term.source == "previous":
            _pack_recurrence(layer, term, record, lists, numbers)
            continue
        field = c.INPUT_START if term.source == "input" else c.CURRENT_START
        record[field : field + 3] = term.start, len(term.matrix), numbers.add(_panels(term.matrix))
    # The scan reads each unit's neighbour; the first unit of a ring is served separately.
    neighbours = np.arange(layer.start - 1, layer.stop - 1) == layer.ring_from
    first = np.flatnonzero(~neighbours & (layer.ring_weight != 0))
    vectors = layer.ring_weight * neighbours, layer.bias, layer.leak_rate / one
    record[c.VECTORS_AT], record[c.RINGS] = numbers.add(*vectors), len(first)
    record[c.RING_LIST_AT] = lists.add(np.array([first, layer.ring_from[first] - layer.start]).T)
    record[c.RING_WEIGHTS_AT] = numbers.add(layer.ring_weight[first])
    return record


def _pack_recurrence(
    layer: Layer, term: Term, record: list[int], lists: _Heap, numbers: _Heap
) -> None:
    size = layer.stop - layer.start
    matrix = np.zeros((size, size))
    matrix[term.start - layer.start : term.stop - layer.start] = term.matrix
    links = int(np.count_nonzero(matrix, axis=0).max())
    if links <= _SPARSE_SHARE * size:
        sources = np.argsort(matrix == 0, axis=0, kind="stable")[:links]
        record[c.LINKS], record[c.LINK_LIST_AT] = links, lists.add(_panels(sources))
        record[c.LINK_WEIGHTS_AT] = numbers.add(_panels(np.take_along_axis(matrix, sources, 0)))
        return
    # A large matrix is bound by the memory's speed, so where int16 holds it exactly, as in Q15,
    # it is read four times as fast.
    unit = math.ldexp(1, math.frexp(max(matrix.max(), -matrix.min()) / (INT16_MAX + 1))[1])
    counts = (matrix / unit).astype(np.int16)
    exact = np.array_equal(counts * unit, matrix)
    weights = _panels(counts).ravel().view(np.float64) if exact else _panels(matrix)
    record[c.LINKS] = c.DENSE_INT16 if exact else c.DENSE
    record[c.LINK_WEIGHTS_AT] = numbers.add(np.array([unit]), weights)
