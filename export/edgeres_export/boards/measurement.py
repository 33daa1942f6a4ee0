"""What a header costs on a chip: instructions, flash and RAM."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.program import Program
from edgeres_export.boards.driver import Driver, Job, join, open_driver

DEFAULT_FLAGS = ("-O2",)
COUNTED_SAMPLES = 64  # counting is slow, and the cost of a step hardly depends on the sample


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

    @property
    def ram(self) -> int:
        return self.state + self.static + self.stack

    def as_dict(self) -> dict[str, Any]:
        """The costs as JSON data."""
        sizes = {"flash": self.flash, "ram": self.ram, "static": self.static, "stack": self.stack}
        counts = {"step": self.step, "read": self.read, "startup": self.startup}
        measured = counts | sizes if self.unit else dict.fromkeys(counts | sizes)
        return {"chip": self.chip, "unit": self.unit, **measured, "state": self.state}

    def rows(self) -> list[tuple[str, str]]:
        """The costs as titles and texts."""
        if not self.unit:
            return [("state", f"{self.state:,} bytes; verify on a chip for the other costs")]
        parts = f"state {self.state:,}, static {self.static:,}, stack {self.stack:,}"
        return [
            ("step", f"{self.step:,.0f} {self.unit}"),
            ("read", f"{self.read:,.0f} {self.unit}; with a step, {self.step + self.read:,.0f}"),
            ("start-up", f"{self.startup:,} {self.unit}"),
            ("flash", f"{self.flash:,} bytes"),
            ("RAM", f"{self.ram:,} bytes ({parts})"),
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
        start = driver.call(Job.START, counted=startup)
        return measure_steps(driver, start, sequences, counted)


def measure_steps(
    driver: Driver, startup: int, sequences: Sequence[Array], counted: int = COUNTED_SAMPLES
) -> Measurement:
    """Measure on a driver that has done nothing but its START, which took `startup`."""
    codes, fresh = join(sequences)
    first = np.concatenate(list(driver.feed(Job.COUNT, codes[:counted], fresh[:counted], True)))
    records = np.concatenate([first, *driver.feed(Job.COUNT, codes[counted:], fresh[counted:])])
    footprint = driver.board.footprint
    return Measurement(
        chip=driver.board.chip,
        unit=driver.board.unit,
        outputs=np.split(records["output"], np.flatnonzero(fresh)),
        step=float(first["step"].mean()),
        read=float(first["read"].mean()),
        startup=startup,
        flash=footprint.flash if footprint else 0,
        state=len(driver.state),
        static=footprint.static_ram if footprint else 0,
        stack=driver.stack,
    )
