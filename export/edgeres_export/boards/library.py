"""A model's C header, compiled for this computer and loaded into Python."""

import ctypes
import tempfile
from pathlib import Path

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import DataError
from edgeres.core.model import Model
from edgeres_export.boards.building import start_build
from edgeres_export.boards.tools import TARGETS

# No fused multiply-add, so that float results do not depend on the processor.
_FLAGS = ("-O3", "-ffp-contract=off", "-fPIC")


class HostLibrary:
    """The very code that a device runs. It keeps nothing between calls, so streams may share it.

    A state is the header's struct as a `bytearray`: copy it to save it. Raises MissingToolError
    if there is no C compiler.
    """

    def __init__(self, model: Model, precision: str = "q15") -> None:
        from edgeres_export.c import header

        self.program = model.program(precision)
        self._channels, self._outputs = len(model.channels), self.program.output_count
        TARGETS["host"].command()  # fail before the header is generated
        text = header(model, "model", precision)
        # Windows cannot delete a library that is loaded.
        with tempfile.TemporaryDirectory(prefix="edgeres-", ignore_cleanup_errors=True) as folder:
            build = start_build(Path(folder), text, "model", TARGETS["host"], _FLAGS)
            build.run("-shared", "-o", "library.so", "library.c", "model.c", "-lm")
            self._library = ctypes.CDLL(str(Path(folder) / "library.so"))
        self._library.edgeres_host_state_size.restype = ctypes.c_size_t
        self.state_size: int = self._library.edgeres_host_state_size()
        self._struct = ctypes.c_char * self.state_size
        self._run = self._library.edgeres_host_run
        self._run.argtypes = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p)

    def new_state(self) -> bytearray:
        """A state that `init` has prepared."""
        state = bytearray(self.state_size)
        self._library.edgeres_host_start(self._struct.from_buffer(state))
        return state

    def reset(self, state: bytearray) -> None:
        self._library.edgeres_host_restart(self._struct.from_buffer(state))

    def outputs(self, samples: Array, state: bytearray) -> Array:
        """(time, outputs): the raw outputs after each sample, as `Runner.outputs` gives them."""
        samples = np.ascontiguousarray(samples, np.float64)
        if samples.shape[1:] != (self._channels,):
            raise DataError(f"the model takes {self._channels} channels; got {samples.shape}")
        rows = np.empty((len(samples), self._outputs))
        struct = self._struct.from_buffer(state)
        if not self._run(struct, samples.tobytes(), len(samples), rows.ctypes.data):
            raise DataError("a sample is NaN or infinite")
        return rows.astype(self.program.dtype, copy=False)
