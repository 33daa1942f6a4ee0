"""What a header costs on a chip: instructions, flash and RAM."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.network import MAX_MEMORY_BITS
from edgeres.core.program import Program
from edgeres_export.c.calls import CORE_CALLS
from edgeres_export.c.inputs import to_inputs
from edgeres_export.targets.driver import DEFAULT_FLAGS, Driver, Job, Reply, join, open_driver

COUNTED_SAMPLES = 64  # counting is slow, and the cost of a step hardly depends on its values


@dataclass(frozen=True)
class Footprint:
    """The bytes that a firmware needs for the core calls and some more."""

    flash: int
    ram: int


@dataclass(frozen=True, eq=False)
class Measurement:
    """Counts are emulated instructions, or cycles on AVR. Sizes are bytes.

    On the host, only `outputs` and `state` are measured, and the rest are 0.
    """

    chip: str
    unit: str | None  # what is counted
    outputs: list[Array]  # raw, (time, outputs) for each sequence
    step: float  # the mean of one call
    read: float
    startup: int  # `init`
    flash: int  # what init, reset, step and read add to an empty image
    state: int
    static: int
    stack: int  # the deepest of those four calls
    encode: float | None = None
    learn: int | None = None  # a detector's slowest call, if any was made
    larger: Mapping[str, Footprint] = field(default_factory=dict)  # by what else is called

    @property
    def ram(self) -> int:
        return self.state + self.static + self.stack

    def as_dict(self) -> dict[str, Any]:
        """The costs as JSON data."""
        sizes = {"flash": self.flash, "ram": self.ram, "static": self.static, "stack": self.stack}
        counts = {"step": self.step, "read": self.read, "startup": self.startup}
        counts |= {"encode": self.encode} if self.encode else {}
        counts |= {"learn": self.learn} if self.learn else {}
        measured = counts | sizes if self.unit else dict.fromkeys(counts | sizes)
        larger = {"with": {calls: asdict(each) for calls, each in self.larger.items()}}
        return {"chip": self.chip, "unit": self.unit, **measured, "state": self.state, **larger}

    def rows(self) -> list[tuple[str, str]]:
        """The costs as titles and texts."""
        if not self.unit:
            return [("state", f"{self.state:,} bytes; verify on a chip for the other costs")]
        parts = f"state {self.state:,}, static {self.static:,}, stack {self.stack:,}"
        return [
            ("step", f"{self.step:,.0f} {self.unit}"),
            ("read", f"{self.read:,.0f} {self.unit}; with a step, {self.step + self.read:,.0f}"),
            *([("encode", f"{self.encode:,.0f} {self.unit}")] if self.encode else []),
            *([("learn", f"{self.learn:,} {self.unit} in its slowest call")] if self.learn else []),
            ("start-up", f"{self.startup:,} {self.unit}"),
            ("flash", f"{self.flash:,} bytes"),
            ("RAM", f"{self.ram:,} bytes ({parts})"),
            *(
                (f"with {calls}", f"{each.flash:,} bytes of flash, {each.ram:,} of RAM")
                for calls, each in self.larger.items()
            ),
        ]


def measure(
    header_text: str,
    name: str,
    program: Program,
    target: str,
    sequences: Sequence[Array],
    *,
    flags: Sequence[str] = DEFAULT_FLAGS,
    counted: int = COUNTED_SAMPLES,
    startup: bool = True,
) -> Measurement:
    """Build a header and run it on `sequences` of encoded inputs, each from a reset state.

    The header needs only the types, the two sizes, `init`, `reset`, `step` and `read`. Calls are
    counted on the first `counted` samples. Without `startup`, `init` is not, which saves time.
    """
    with open_driver(header_text, name, program, target, flags) as driver:
        start = driver.start(Job.START, startup).result()
        return measure_steps(driver, start, sequences, slice(0, counted))[0]


def measure_steady(
    driver: Driver, start: Reply, program: Program, samples: Array
) -> tuple[Measurement, bytes]:
    """`measure_steps` on a stream that repeats `samples`, once pools that forget have filled."""
    bits = program.network.memory_bits
    filling = (
        2**bits if program.layout.keys() & {"count", "filled"} and bits < MAX_MEMORY_BITS else 0
    )
    counted = slice(filling, filling + max(COUNTED_SAMPLES, program.network.period))
    codes = to_inputs(program, samples[np.arange(counted.stop) % len(samples)])
    return measure_steps(driver, start, [codes], counted)


def measure_steps(
    driver: Driver, start: Reply, sequences: Sequence[Array], counted: slice
) -> tuple[Measurement, bytes]:
    """The costs after the START that gave `start`, on the `counted` samples; and the last state."""
    codes, fresh = join(sequences)
    replies = [start]
    for part in (slice(counted.start), counted, slice(counted.stop, None)):
        replies += driver.feed(
            Job.COUNT, replies[-1].state, codes[part], fresh[part], part is counted
        )
    records = np.concatenate([reply.records for reply in replies[1:]])
    footprint = driver.board.footprint(CORE_CALLS)
    cost = Measurement(
        chip=driver.board.chip,
        unit=driver.board.unit,
        outputs=np.split(records["output"], np.flatnonzero(fresh)[1:]),
        step=float(records["step"][counted].mean()),
        read=float(records["read"][counted].mean()),
        startup=int(start.records["init"][0]),
        flash=footprint.flash if footprint else 0,
        state=len(start.state),
        static=footprint.static_ram if footprint else 0,
        stack=max(reply.stack for reply in replies),
    )
    return cost, replies[-1].state


def count_intake(driver: Driver, state: bytes, samples: Array) -> dict[str, float]:
    """The mean count of `encode`, `decode` and `listen` on `samples`, from a reset."""
    fresh = np.arange(len(samples)) == 0
    replies = driver.feed(Job.INTAKE, state, samples, fresh, counted=True)
    records = np.concatenate([reply.records for reply in replies])
    return {call: float(records[call].mean()) for call in records.dtype.names or ()}


def footprint_with(
    cost: Measurement, driver: Driver, calls: Sequence[str], stack: int
) -> Footprint | None:
    """The footprint of a firmware that also makes `calls`, which use `stack`; None on the host."""
    image = driver.board.footprint([*CORE_CALLS, *calls])
    if image is None:
        return None
    return Footprint(image.flash, cost.state + image.static_ram + max(cost.stack, stack))
