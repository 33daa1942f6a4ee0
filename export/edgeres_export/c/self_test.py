"""What model/self_test.h must find. Its samples are generated, so no user data is in it."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.events import NO_EVENT, EventRule
from edgeres.core.listener import Listener, is_known, looking
from edgeres.core.program import Program
from edgeres.core.reference import Reference, new_state, readout
from edgeres_export.c.constants import Constants, Table

_MULTIPLIER, _INCREMENT = 1664525, 1013904223  # a full-period generator modulo 2^32

# Floats get few steps, so that even a chaotic reservoir cannot grow its rounding errors.
_FIXED_STEPS, _FLOAT_STEPS = 48, 4
_FLOAT_TOLERANCE = 1e-3  # of each feature
_BURST, _MOST_LISTENS = 8, 256  # steps; `listen` runs until its first event, if that comes by then


def constants(given: Constants) -> str:
    """The macros and tables that the self-test needs."""
    program, events, noise = given.design.program, given.design.events, _noise()
    values = {"MULTIPLIER": f"UINT32_C({_MULTIPLIER})", "INCREMENT": f"INT32_C({_INCREMENT})"}
    tables = []
    if program.fixed:
        # From full scale down to a few counts, so that some steps saturate and others do not.
        samples = _samples(program, noise, np.arange(_FIXED_STEPS) % 12)
        state = new_state(program)
        rows = Reference(program).features(samples, state)
        outputs = readout(program, rows)
        if program.network.novelty:
            outputs = np.c_[outputs, is_known(program, given.design.model.events, rows)]
        results = [outputs, state[program.layout["state"]]]
        if events:
            heard, units = _listen(program, events, noise)
            results += [heard, units]
            values |= {"BURST": str(_BURST), "LISTENS": str(len(heard))}
        checksum = 0
        for value in np.concatenate([each.ravel() for each in results]).tolist():
            checksum = (checksum * _MULTIPLIER + value) % 2**32
        values |= {"STEPS": str(_FIXED_STEPS), "CHECKSUM": f"UINT32_C({checksum})"}
    else:
        samples = _samples(program, noise, np.zeros(_FLOAT_STEPS, int))
        outputs = Reference(program).outputs(samples, new_state(program))[-1]
        reach = np.abs(program.readout.weights).sum(axis=0)
        if given.design.model.alarm:
            reach *= 1 + program.distance.focus
        tolerances = _FLOAT_TOLERANCE * reach + 1e-5 * np.abs(outputs)
        values["STEPS"] = str(_FLOAT_STEPS)
        tables = [
            Table("test_outputs", "float", outputs),
            Table("test_tolerances", "float", tolerances),
        ]
    macros = "\n".join(f"#define EDGERES_TEST_{name} {value}" for name, value in values.items())
    return "\n\n".join([macros, *(table.definition(given.types) for table in tables)])


def _listen(program: Program, rule: EventRule, noise: Iterator[int]) -> tuple[Array, Array]:
    """What `listen` returns for a burst and the rest after it, and the units at the end."""
    samples = _samples(program, noise, np.where(np.arange(_MOST_LISTENS) < _BURST, 0, 15))
    reference, state, heard = Reference(program), new_state(program), []
    listener = Listener(rule, program.network.encoding, program.readout)

    advance = looking(reference, state)
    for start in range(0, len(samples), _BURST):
        events = dict(listener.listen(samples[start : start + _BURST], start, advance))
        heard += [events.get(start + row, NO_EVENT) for row in range(_BURST)]
        if events:
            break
    return np.array(heard), state[program.layout["state"]]


def _samples(program: Program, noise: Iterator[int], quieter: Array) -> Array:
    """As edgeres_make_input computes them, in float32."""
    inputs, channels = program.inputs, program.network.channels
    codes = np.fromiter(islice(noise, len(quieter) * channels), np.int64).reshape(-1, channels)
    codes >>= quieter[:, None]
    if not program.fixed:
        return np.asarray(inputs.centre + codes.astype(np.float32) / 32768 / inputs.gain, float)
    codes += 0 if program.network.encoding.wide else inputs.centre
    return np.asarray(inputs.offset + codes.astype(np.float32) / inputs.scale, float)


def _noise() -> Iterator[int]:
    seed = 0
    while True:
        seed = (seed * _MULTIPLIER + _INCREMENT) % 2**32
        yield (seed >> 16) - 32768
