"""Driving the event layer's state machines with chunks of samples."""

from collections.abc import Callable
from dataclasses import asdict
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from edgeres.core.arithmetic import arithmetic_for
from edgeres.core.arrays import Array
from edgeres.core.events import NO_EVENT, Debouncer, EventRule, Gate, Phase, decide
from edgeres.core.model import Label
from edgeres.core.network import Block, Encoding, Link, Network, Readout
from edgeres.core.program import Program, lower
from edgeres.core.reference import encode


class Event(NamedTuple):
    step: int  # the sample that settled it, from 0 at the reset
    label: Label | None  # None for "unknown"


# Advances the network over samples, from a zero state if told to, and gives their outputs.
Advance = Callable[[Array, bool], Array]


class Listener:
    """The event state of one stream. `fixed` is the scale and offset of a Q15 readout."""

    def __init__(
        self, rule: EventRule, encoding: Encoding, fixed: tuple[Array, Array] | None
    ) -> None:
        self.rule, self._encoding, self._fixed = rule, encoding, fixed
        self._margin = rule.margin
        if fixed:
            unused = np.zeros(0)
            self._margin = rule.raw_margin(Readout(unused, unused, unused, unused, 0, *fixed))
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
            scale, offset = self._fixed
            outputs = np.rint((outputs - offset) / scale)
        return outputs.tolist()
