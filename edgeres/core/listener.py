"""The event loop: a classifier's decision stage, driven by chunks of samples."""

from collections.abc import Callable
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np

from edgeres.core.arithmetic import arithmetic_for
from edgeres.core.arrays import Array
from edgeres.core.events import NO_EVENT, Debouncer, EventRule, Gate, Phase, Scaled, decide
from edgeres.core.network import Block, Encoding, Link, Network
from edgeres.core.program import Program, lower
from edgeres.core.reference import Runner, decode, encode, new_state

# Advances the network over samples, from a zero state if told to, and gives their outputs.
Advance = Callable[[Array, bool], Array]


class Listener:
    """The event state of one stream. `fixed` is the readout, if that is in Q15."""

    def __init__(self, rule: EventRule, encoding: Encoding, fixed: Scaled | None) -> None:
        self.rule, self._encoding, self._fixed = rule, encoding, fixed
        self._margin = rule.raw_margin(fixed) if fixed else rule.margin
        self.reset()

    def reset(self) -> None:
        self._debouncer = Debouncer(self.rule.debounce)
        self._gate = self.rule.trigger and Gate(self.rule.trigger)

    def listen(self, samples: Array, steps: int, advance: Advance) -> list[tuple[int, int]]:
        """(row, decision) for each event in `samples`, which come after `steps` others."""
        if self._gate:
            return self._find_gestures(self._gate, samples, advance)
        stride = self.rule.stride
        first = (-steps - 1) % stride
        looks = self._comparable(advance(samples, False)[first::stride])
        decisions = (self._debouncer.update(decide(scores, self._margin)) for scores in looks)
        rows = range(first, len(samples), stride)
        return [pair for pair in zip(rows, decisions, strict=True) if pair[1] != NO_EVENT]

    def conclude(self, outputs: Array) -> int:
        """The decision on a gesture that is still going on, given its latest outputs."""
        if self._gate and self._gate.phase is Phase.MOVING:
            return decide(self._comparable(outputs), self._margin)
        return NO_EVENT

    def describe(self) -> dict[str, Any]:
        """The state as JSON data."""
        if not (gate := self._gate):
            return asdict(self._debouncer)
        counters = {"age": gate.age, "calm": gate.calm}
        return {"baseline": list(gate.baseline), "phase": gate.phase.value, **counters}

    def restore(self, saved: dict[str, Any]) -> None:
        if self._gate:
            self._gate = Gate(self._gate.trigger, **saved)
            self._gate.phase = Phase(saved["phase"])
        else:
            self._debouncer = Debouncer(**saved)

    def _find_gestures(self, gate: Gate, samples: Array, advance: Advance) -> list[tuple[int, int]]:
        """The network rests between gestures, and takes each one's samples in a single call."""
        program, found = self._inputs, []
        inputs = arithmetic_for(program).normalise(encode(program, samples)).tolist()
        for stop, values in enumerate(inputs, 1):
            age = gate.update(values)
            ended = age > 0 and gate.phase is Phase.SETTLING
            if ended or (age and stop == len(inputs)):
                outputs = advance(samples[max(stop - age, 0) : stop], age <= stop)
                if ended:
                    found.append((stop - 1, decide(self._comparable(outputs[-1]), self._margin)))
        return found

    @cached_property
    def _inputs(self) -> Program:
        """A program for the Q15 inputs alone, which the gate watches in every precision."""
        return lower(Network(self._encoding, (Block(1, (Link("input", (0,), 0),), 0, 1),)), "q15")

    def _comparable(self, outputs: Array) -> Any:
        """Lists of scores. In Q15 they are the raw outputs, which float64 gives back exactly."""
        if self._fixed:
            outputs = np.rint((outputs - self._fixed.offset) / self._fixed.scale)
        return outputs.tolist()


def events_at_each_sample(runner: Runner, rule: EventRule, samples: Array) -> Array:
    """What the C header's `listen` returns for each sample of one stream, from a reset."""
    program = runner.program
    state, events = new_state(program), np.full(len(samples), NO_EVENT)

    def advance(part: Array, restart: bool) -> Array:
        if restart:
            state[:] = 0
        return decode(program, runner.outputs(part, state))

    listener = Listener(rule, program.network.encoding, program.readout if program.fixed else None)
    for row, decision in listener.listen(samples, 0, advance):
        events[row] = decision
    return events
