"""The `Runner` on the Numba kernel."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import DataError
from edgeres.core.program import Program
from edgeres.kernels import compiled as c
from edgeres.kernels.lanes import LANES
from edgeres.kernels.packing import aligned_zeros, pack

_EVERY_STEP = np.zeros(0, np.int64)
_CHUNK = 32  # steps that share one pass over a matrix
_SCALES_CHUNK = 64  # longer, since each level of a pyramid gets half of what is left
_BATCH_SAMPLES = 2**18  # short sequences are joined up to this length, to spare calls


class Kernel:
    """See `Runner`. It keeps nothing between calls and releases the GIL: threads may share it."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._plan, self._numbers = pack(program)
        self._channels, self._size = program.network.channels, program.state_size
        self._width, self._outputs = self._plan[[c.WIDTH, c.OUTPUTS]].tolist()
        self._work_a_step, self._work_besides = self._plan[[c.WORK_A_STEP, c.WORK_BESIDES]].tolist()
        self._compiled, self._chunk = c.run, _CHUNK
        if program.network.pyramid:
            from edgeres.kernels import multi_scale

            self._compiled, self._chunk = multi_scale.run, _SCALES_CHUNK

    def features(self, samples: Array, state: Array, ends: Array | None = None) -> Array:
        marks = _EVERY_STEP if ends is None else np.asarray(ends, np.int64)
        if ends is not None and (np.diff(marks, prepend=0).min() < 1 or marks[-1] != len(samples)):
            raise ValueError("ends must rise, up to the number of samples")
        rows = self._rows(len(marks) or len(samples))
        return self._run(samples, marks, False, c.RAW_FEATURES, state, rows)

    def outputs(self, samples: Array, state: Array) -> Array:
        rows = np.empty((len(samples), self.program.output_count))
        self._run(samples, _EVERY_STEP, False, c.RAW_OUTPUTS, state, rows)
        return rows.astype(self.program.dtype, copy=False)

    def final_features(self, sequences: Sequence[Array]) -> Array:
        lengths = np.array([len(sequence) for sequence in sequences], np.int64)
        if not lengths.all():
            raise DataError("a sequence is empty")
        rows, state = self._rows(len(lengths)), np.zeros(self._size)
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
        run = self._compiled.get_overload(self._compiled.signatures[0])  # takes types on trust
        want, rows = c.DECODED_OUTPUTS, output[None]
        plan, numbers, ends, work = self._plan, self._numbers, _EVERY_STEP, self._work(1)
        return lambda row: run(plan, numbers, row[None], ends, False, want, state, work, rows)

    def _rows(self, count: int) -> Array:
        """Room for rows of features, and for the kernel's last vector to run past them."""
        return np.empty(count * self._width + LANES)[:-LANES].reshape(count, self._width)

    def _work(self, steps: int) -> Array:
        return aligned_zeros(
            min(max(steps, 1), self._chunk) * self._work_a_step + self._work_besides
        )

    def _run(
        self, samples: Array, ends: Array, restart: bool, want: int, state: Array, rows: Array
    ) -> Array:
        # The kernel checks no index.
        if samples.shape[1:] != (self._channels,) or state.shape != (self._size,):
            raise DataError(f"the model takes {self._channels} channels; got {samples.shape}")
        samples, wide = np.ascontiguousarray(samples, np.float64), state.astype(np.float64)
        work = self._work(len(samples))
        plan, numbers = self._plan, self._numbers
        if not self._compiled(plan, numbers, samples, ends, restart, want, wide, work, rows):
            raise DataError("a sample is NaN or infinite")
        state[:] = wide
        return rows
