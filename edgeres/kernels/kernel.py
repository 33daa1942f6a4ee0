"""The `Runner` on the Numba kernel: it packs a program into the kernel's two flat arrays."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import DataError
from edgeres.core.formats import ONE
from edgeres.core.normal import SLOTS
from edgeres.core.program import Program, Stage
from edgeres.kernels import compiled as c

_MODES = {"q15": c.Q15, "float32": c.FLOAT32, "float64": c.FLOAT64}
_FEATURES = {
    "state": c.STATE,
    "last": c.STATE,
    "square": c.SQUARE,
    "input": c.INPUT,
    "mean": c.MEAN,
    "change": c.CHANGE,
    "max": c.MAX,
}
_EVERY_STEP = np.zeros(0, np.int64)
_SPARSE_SHARE = 0.15  # below this share of links, gathering beats a dense product
_BATCH_SAMPLES = 2**18  # short sequences are joined up to this length, to spare calls


class Kernel:
    """See `Runner`. It keeps nothing between calls and releases the GIL: threads may share it."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._plan, self._numbers = _pack(program)
        self._channels, self._size = program.network.channels, program.state_size
        self._width, self._outputs = self._plan[[c.FEATURES, c.OUTPUTS]].tolist()

    def features(self, samples: Array, state: Array, ends: Array | None = None) -> Array:
        marks = _EVERY_STEP if ends is None else np.asarray(ends, np.int64)
        if ends is not None and (np.diff(marks, prepend=0).min() < 1 or marks[-1] != len(samples)):
            raise ValueError("ends must rise, up to the number of samples")
        rows = np.empty((len(marks) or len(samples), self._width))
        return self._run(samples, marks, False, c.RAW_FEATURES, state, rows)

    def outputs(self, samples: Array, state: Array) -> Array:
        rows = np.empty((len(samples), self.program.output_count))
        self._run(samples, _EVERY_STEP, False, c.RAW_OUTPUTS, state, rows)
        return rows.astype(self.program.dtype, copy=False)

    def final_features(self, sequences: Sequence[Array]) -> Array:
        lengths = np.array([len(sequence) for sequence in sequences], np.int64)
        if not lengths.all():
            raise DataError("a sequence is empty")
        rows, state = np.empty((len(lengths), self._width)), np.zeros(self._size)
        batches = np.cumsum(lengths) // _BATCH_SAMPLES
        edges = [*np.flatnonzero(np.diff(batches, prepend=-1)).tolist(), len(lengths)]
        for first, stop in pairwise(edges):
            samples = (
                np.concatenate(sequences[first:stop]) if stop > first + 1 else sequences[first]
            )
            ends = np.cumsum(lengths[first:stop])
            self._run(samples, ends, True, c.RAW_FEATURES, state, rows[first:stop])
        return rows

    def stepper(self, state: Array, output: Array) -> Callable[[Array], bool]:
        """A call that advances `state` by one sample if it is finite, and decodes `output`.

        All three must be contiguous float64, and the caller answers for the sample's length.
        """
        if (state.nbytes, output.nbytes) != (8 * self._size, 8 * self._outputs):
            raise ValueError("the state or the output has the wrong size")
        run, want, rows = c.run_unchecked, c.DECODED_OUTPUTS, output[None]
        plan, numbers = self._plan, self._numbers
        return lambda row: run(plan, numbers, row[None], _EVERY_STEP, False, want, state, rows)

    def _run(
        self, samples: Array, ends: Array, restart: bool, want: int, state: Array, rows: Array
    ) -> Array:
        # The kernel checks no index.
        if samples.shape[1:] != (self._channels,) or state.shape != (self._size,):
            raise DataError(f"the model takes {self._channels} channels; got {samples.shape}")
        samples, work = np.ascontiguousarray(samples, np.float64), state.astype(np.float64)
        if not c.run(self._plan, self._numbers, samples, ends, restart, want, work, rows):
            raise DataError("a sample is NaN or infinite")
        state[:] = work
        return rows


class _Heap:
    """A flat array under construction."""

    def __init__(self, start: int = 0) -> None:
        self.parts: list[Array] = []
        self.size = start

    def add(self, *arrays: Array) -> int:
        """Append `arrays`, and say where they start."""
        at = self.size
        self.parts += [array.ravel() for array in arrays]
        self.size += sum(array.size for array in arrays)
        return at


def _pack(program: Program) -> tuple[Array, Array]:
    network, inputs = program.network, program.inputs
    head = np.zeros(c.HEADER_SIZE + len(program.stages) * c.STAGE_SIZE, np.int64)
    lists, numbers = _Heap(len(head)), _Heap()
    head[c.MODE], head[c.MEMORY] = _MODES[program.precision], 1 << network.memory_bits
    head[c.CHANNELS], head[c.UNITS] = network.channels, network.units
    head[c.STAGES], head[c.FEATURES] = len(program.stages), network.feature_count
    head[c.WIDEST] = max(network.channels + network.units, SLOTS)
    head[c.FEATURE_LIST_AT] = lists.add(np.array([_FEATURES[name] for name in network.features]))
    for field, name in enumerate(("input", "mean", "change", "max", "count"), c.INPUT_PART):
        head[field] = program.layout[name].start if name in program.layout else 0
    gain = inputs.gain / 2.0**inputs.shift
    head[c.INPUTS_AT] = numbers.add(inputs.offset, inputs.scale, inputs.centre, gain)
    readout = network.readouts.get(program.precision)
    shifts = np.array([program.shift, readout.shift if readout else 0])
    head[c.SCALES_AT] = numbers.add(0.5**shifts)
    if readout:
        head[c.OUTPUTS] = len(readout.bias)
        head[c.READOUT_AT] = numbers.add(
            readout.weights, readout.bias, readout.low, readout.high, readout.scale, readout.offset
        )
        if readout.prototypes is not None:
            head[c.PROTOTYPES] = len(readout.prototypes)
            head[c.PROTOTYPES_AT] = numbers.add(readout.prototypes.T)
    if program.knees is not None:
        head[c.KNEES_AT] = numbers.add(program.knees)
    records = head[c.HEADER_SIZE :].reshape(-1, c.STAGE_SIZE)
    for stage, record in zip(program.stages, records, strict=True):
        _pack_stage(stage, ONE if program.fixed else 1, record, lists, numbers)
    plan = np.concatenate([head, *lists.parts], dtype=np.int64)
    return plan, np.concatenate(numbers.parts, dtype=np.float64)


def _pack_stage(stage: Stage, one: int, record: Array, lists: _Heap, numbers: _Heap) -> None:
    size, terms = stage.stop - stage.start, {term.source: term for term in stage.terms}
    record[c.START], record[c.STOP], record[c.FEED_AT] = stage.start, stage.stop, numbers.size
    for source, field in (("input", c.INPUT_START), ("current", c.CURRENT_START)):
        for term in stage.terms:
            if term.source == source:
                record[field : field + 2] = term.start, term.stop
                numbers.add(term.matrix)
    # The scan reads each unit's neighbour; the first unit of a ring is served separately.
    first = np.flatnonzero(stage.ring_from != np.arange(stage.start - 1, stage.stop - 1))
    neighbour = stage.ring_weight.copy()
    neighbour[first] = 0
    record[c.VECTORS_AT] = numbers.add(neighbour, stage.bias, stage.leak_rate / one)
    record[c.RINGS] = len(first)
    record[c.RING_LIST_AT] = lists.add(np.stack([first, stage.ring_from[first] - stage.start], 1))
    record[c.RING_WEIGHTS_AT] = numbers.add(stage.ring_weight[first])
    if "previous" not in terms:
        return
    term, matrix = terms["previous"], np.zeros((size, size))
    matrix[:, term.start - stage.start : term.stop - stage.start] = term.matrix.T
    links = int(np.count_nonzero(matrix, axis=1).max())
    if links > _SPARSE_SHARE * size:
        record[c.LINKS], record[c.LINK_WEIGHTS_AT] = c.DENSE, numbers.add(matrix)
        return
    sources = np.argsort(matrix == 0, axis=1, kind="stable")[:, :links]
    record[c.LINKS], record[c.LINK_LIST_AT] = links, lists.add(sources.T)
    record[c.LINK_WEIGHTS_AT] = numbers.add(np.take_along_axis(matrix, sources, axis=1).T)
