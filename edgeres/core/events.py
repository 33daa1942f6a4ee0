"""The event layer: from a classifier's scores on an endless stream to a few decisions.

These small state machines are the reference for `listen` in the C header. They count in integers
that never grow, so they can run for ever.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Protocol

from edgeres.core.arrays import Array
from edgeres.core.formats import round_shift

NO_EVENT = -2
UNKNOWN = -1


class Scaled(Protocol):
    """A readout, or what a graph's metadata keeps of one."""

    @property
    def scale(self) -> Array: ...

    @property
    def offset(self) -> Array: ...


@dataclass(frozen=True)
class Trigger:
    """When a gesture starts and ends.

    Motion is the summed distance of the Q15 inputs from a baseline that follows them with a time
    constant of 2^`baseline_bits` steps. A gesture starts when motion reaches `level`. It ends
    after `longest` steps, or after `shortest` once motion has been below `level` for `quiet`
    steps. The next one can start after `quiet` more steps below `level`.
    """

    level: int
    baseline_bits: int
    shortest: int
    longest: int
    quiet: int


@dataclass(frozen=True)
class EventRule:
    """How scores become events.

    A decision is UNKNOWN unless the best score leads the next by `margin`, in log-odds. With a
    `trigger`, each gesture gives one event. Without, the scores are looked at on every `stride`th
    step, and a decision is an event once `debounce` looks in a row gave it and the last event
    was another.
    """

    margin: float
    stride: int = 1
    debounce: int = 1
    trigger: Trigger | None = None

    @property
    def mode(self) -> str:
        return "triggered" if self.trigger else "continuous"

    @property
    def period(self) -> int:
        """The fewest samples between two looks at the scores."""
        return (
            max(min(self.trigger.shortest, self.trigger.longest), 1)
            if self.trigger
            else self.stride
        )

    def raw_margin(self, readout: Scaled) -> int:
        """`margin` in the counts of a Q15 readout, whose classes share one scale."""
        return min(int(self.margin / readout.scale[0] + 0.5), 2**31 - 1)


def decide(scores: Sequence[float], margin: float) -> int:
    """The first class with the best score, or UNKNOWN if it leads by less than `margin`."""
    second, best = sorted(scores)[-2:]
    return scores.index(best) if best - second >= margin else UNKNOWN


@dataclass
class Debouncer:
    """Passes on a decision once it has held for `looks` looks and is news."""

    looks: int
    pending: int = NO_EVENT
    held: int = 0
    current: int = NO_EVENT

    def update(self, decision: int) -> int:
        self.held = min(self.held + 1, self.looks) if decision == self.pending else 1
        self.pending = decision
        if self.held < self.looks or decision == self.current:
            return NO_EVENT
        self.current = decision
        return decision


class Phase(Enum):
    FRESH = 0  # no sample yet; the first becomes the baseline
    ARMED = 1
    MOVING = 2
    SETTLING = 3


@dataclass
class Gate:
    """Finds the gestures in a stream of Q15 inputs."""

    trigger: Trigger
    baseline: Sequence[int] = ()
    phase: Phase = Phase.FRESH
    age: int = 0
    calm: int = 0

    def update(self, inputs: Sequence[int]) -> int:
        """This sample's place in a gesture, from 1, or 0 if it is in none.

        The network is reset before sample 1 and stepped on each. If the phase is SETTLING after
        a sample of a gesture, that sample was its last, and the decision is due.
        """
        trigger = self.trigger
        if self.phase is Phase.FRESH:
            self.baseline, self.phase = inputs, Phase.ARMED
        gaps = [value - base for value, base in zip(inputs, self.baseline, strict=True)]
        self.baseline = [
            base + round_shift(gap, trigger.baseline_bits)
            for base, gap in zip(self.baseline, gaps, strict=True)
        ]
        moving = sum(map(abs, gaps)) >= trigger.level
        self.calm = 0 if moving else min(self.calm + 1, trigger.quiet)
        rested = self.calm == trigger.quiet
        if self.phase is Phase.ARMED and moving:
            self.phase, self.age = Phase.MOVING, 0
        if self.phase is Phase.MOVING:
            self.age += 1
            if self.age >= trigger.longest or (self.age >= trigger.shortest and rested):
                self.phase, self.calm = Phase.SETTLING, 0
            return self.age
        if rested:
            self.phase = Phase.ARMED
        return 0
