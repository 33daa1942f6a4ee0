"""What the header's `self_test` must find. Its inputs are generated, so no user data is in it."""

from dataclasses import dataclass

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.program import Program
from edgeres.core.reference import Reference, new_state, readout

MULTIPLIER, INCREMENT = 1664525, 1013904223  # a full-period generator modulo 2^32

# Floats get few steps, so that even a chaotic reservoir cannot grow its rounding errors.
_FIXED_STEPS, _FLOAT_STEPS = 48, 4
_FLOAT_TOLERANCE = 1e-3  # of each feature


@dataclass(frozen=True)
class Expectation:
    """After `steps` inputs: in Q15 a checksum of all results, in float the last outputs."""

    steps: int
    checksum: int = 0
    outputs: tuple[float, ...] = ()
    tolerances: tuple[float, ...] = ()


def expectation(program: Program) -> Expectation:
    reference, state = Reference(program), new_state(program)
    if not program.fixed:
        noise = _noise(_FLOAT_STEPS, program.network.channels).astype(np.float32) / 32768
        samples = program.inputs.centre + noise / program.inputs.gain
        outputs = readout(program, reference.advance(samples, state))[-1]
        reach = np.abs(program.readout.weights).sum(axis=0)
        tolerances = _FLOAT_TOLERANCE * reach + 1e-5 * np.abs(outputs)
        return Expectation(_FLOAT_STEPS, outputs=tuple(outputs), tolerances=tuple(tolerances))
    # From full scale down to a few counts, so that some steps saturate and others do not.
    codes = _noise(_FIXED_STEPS, program.network.channels) >> np.arange(_FIXED_STEPS)[:, None] % 12
    outputs = readout(program, reference.advance(codes, state))
    checksum = 0
    for value in [*outputs.ravel().tolist(), *state[program.layout["state"]].tolist()]:
        checksum = (checksum * MULTIPLIER + value) % 2**32
    return Expectation(_FIXED_STEPS, checksum)


def _noise(steps: int, channels: int) -> Array:
    seed, values = 0, []
    for _ in range(steps * channels):
        seed = (seed * MULTIPLIER + INCREMENT) % 2**32
        values.append((seed >> 16) - 32768)
    return np.array(values, np.int64).reshape(steps, channels)
