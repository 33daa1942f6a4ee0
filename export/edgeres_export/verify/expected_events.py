"""What a header's `listen` must return."""

import numpy as np

from edgeres.core.arithmetic import arithmetic_for
from edgeres.core.arrays import Array
from edgeres.core.events import NO_EVENT, Debouncer, EventRule, Gate, Phase, decide
from edgeres.core.reference import Runner, encode, new_state


def expected_events(runner: Runner, rule: EventRule, samples: Array) -> Array:
    """The event at each sample of one stream, in Q15."""
    program = runner.program
    margin = rule.raw_margin(program.readout)
    events = np.full(len(samples), NO_EVENT)
    if rule.trigger is None:
        debouncer, scores = Debouncer(rule.debounce), runner.outputs(samples, new_state(program))
        for time in range(rule.stride - 1, len(samples), rule.stride):
            events[time] = debouncer.update(decide(scores[time].tolist(), margin))
        return events
    gate = Gate(rule.trigger)
    for time, inputs in enumerate(arithmetic_for(program).normalise(encode(program, samples))):
        length = gate.update(inputs.tolist())
        if length and gate.phase is Phase.SETTLING:
            scores = runner.outputs(samples[time + 1 - length : time + 1], new_state(program))
            events[time] = decide(scores[-1].tolist(), margin)
    return events
