"""The back ends, each behind the same two calls. Each imports what it needs when it is built."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import MissingToolError
from edgeres.core.model import Model
from edgeres.core.program import Program
from edgeres.core.reference import Reference, decode, new_state, readout

if TYPE_CHECKING:
    from edgeres_export.graphs import Graph

_CHUNK = 1024  # samples whose features NumPy holds at once


@dataclass(frozen=True, eq=False)
class Engine:
    """Turns finite float64 samples into outputs in the user's units, advancing a state in place.

    `run(samples, state)` gives (time, outputs). `step(sample, state, output)` fills `output`, or
    returns False and does nothing if the sample is not finite. Engines of one `layout` can take
    over each other's states.
    """

    name: str
    layout: str
    start: Array  # the state after a reset
    run: Callable[[Array, Array], Array]
    step: Callable[[Array, Array, Array], bool]


def numpy_engine(program: Program) -> Engine:
    reference = Reference(program)

    def run(samples: Array, state: Array) -> Array:
        outputs = np.empty((len(samples), program.output_count))
        for start in range(0, len(samples), _CHUNK):
            rows = reference.features(samples[start : start + _CHUNK], state)
            # One product a row: BLAS would round a float product differently for each chunk size.
            outputs[start : start + _CHUNK] = decode(program, readout(program, rows[:, None])[:, 0])
        return outputs

    return Engine("numpy", "flat", new_state(program), run, _step_by(run))


def numba_engine(program: Program) -> Engine:
    try:
        from edgeres.kernels.kernel import Kernel
    except ImportError as error:
        raise MissingToolError(
            f"the numba back end cannot load ({error}): pip install numba, or choose another"
        ) from None
    kernel = Kernel(program)

    def run(samples: Array, state: Array) -> Array:
        return decode(program, kernel.outputs(samples, state))

    # The kernel computes in float64, so a state of that type needs no conversion in each step.
    return Engine("numba", "flat", new_state(program).astype(np.float64), run, kernel.step)


def c_engine(model: Model, precision: str) -> Engine:
    from edgeres_export.boards import HostLibrary

    library = HostLibrary(model, precision)

    def run(samples: Array, state: Array) -> Array:
        return decode(library.program, library.outputs(samples, state.data))  # type: ignore[arg-type]

    return Engine("c", "c", np.frombuffer(library.new_state(), np.uint8), run, library.step)


def graph_engine(graph: "Graph") -> Engine:
    def run(samples: Array, state: Array) -> Array:
        outputs, state[:] = graph.run(samples, state)
        return outputs

    return Engine(graph.format, graph.format, graph.new_state(), run, _step_by(run))


def _step_by(run: Callable[[Array, Array], Array]) -> Callable[[Array, Array, Array], bool]:
    def step(sample: Array, state: Array, output: Array) -> bool:
        if not np.isfinite(sample).all():
            return False
        output[:] = run(sample[None], state)[0]
        return True

    return step
