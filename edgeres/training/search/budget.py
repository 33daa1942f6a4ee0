"""Keeping a model within a chip's flash, RAM and time, by a cost model that needs no compiler."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from edgeres.core.errors import EdgeresError
from edgeres.core.events import EventRule
from edgeres.core.model import Model
from edgeres.core.program import lower
from edgeres.training.search.trial import Design, FixedParts
from edgeres.training.settings import Settings

if TYPE_CHECKING:
    from edgeres_export.cost.estimate import Cost

# Common clocks in Hz: a SAMD21, an nRF52840, an ESP32-C3 and an Arduino Uno.
CLOCKS = {"cortex-m0": 48e6, "cortex-m4": 64e6, "rv32": 160e6, "avr": 16e6}
_UNO_RAM, _UNO_FLASH = 1536, 28_000  # of 2,048 and 32,768, which leaves room for a sketch
_STEPS_A_READ = 8  # for a classifier, which is not read after every step


def model_cost(model: Model, chip: str) -> "Cost":
    """The estimate for the Q15 header with regenerated signs."""
    from edgeres_export.cost.estimate import estimate

    return estimate(model.program("q15"), chip, events=model.events, labels=model.labels)


def seconds(count: float, chip: str) -> float:
    """How long `count` takes: cycles on AVR, elsewhere instructions, taken as 1.5 cycles each."""
    return count * (1 if chip == "avr" else 1.5) / CLOCKS[chip]


def top_rate(cost: "Cost", chip: str, classifier: bool) -> float:
    """The most samples a second that the chip keeps up with."""
    return 1 / seconds(cost.step + cost.read / (_STEPS_A_READ if classifier else 1), chip)


@dataclass(frozen=True)
class Budget:
    """The limits, and all else beside the design that the cost depends on."""

    chip: str
    ram: int | None
    flash: int | None
    rate: float | None
    frame: FixedParts
    outputs: int
    events: EventRule | None
    labels: Sequence[str]
    prototypes: int

    def largest(self, build: Callable[[int], Design], units: int) -> Design | None:
        """The design that `build` gives for the most units, up to `units`, that fit."""
        best, low, high, middle = None, 1, units, units
        while low <= high:
            if self.overruns(design := build(middle)):
                high = middle - 1
            else:
                best, low = design, middle + 1
            middle = (low + high) // 2
        return best

    def require(self, design: Design, what: str) -> None:
        if overruns := self.overruns(design):
            raise EdgeresError(
                f"no model fits on {self.chip}: {what} needs {' and '.join(overruns)}; "
                "raise the limit, or use fewer channels or outputs"
            )

    def overruns(self, design: Design) -> list[str]:
        """Each limit that the design breaks, in a firmware that also listens for its events."""
        from edgeres_export.cost.estimate import estimate

        network = self.frame.network(design)
        if self.prototypes and "change" in network.features:
            network = replace(network, knees=np.ones(network.units))
        rest = (self.events, self.labels, self.outputs, self.prototypes)
        cost = estimate(lower(network, "q15"), self.chip, "regenerate", *rest)
        pace = top_rate(cost, self.chip, self.events is not None)
        startup, found = seconds(cost.startup, self.chip), []
        sizes = ((cost.whole_ram, self.ram, "RAM"), (cost.whole_flash, self.flash, "flash"))
        for need, limit, what in sizes:
            if limit and need > limit:
                found.append(f"{need:,} bytes of {what} (the limit is {limit:,})")
        if self.rate and pace < self.rate:
            found.append(f"a rate of at most {pace:,.0f} Hz (the data has {self.rate:,.6g})")
        return found + [f"{startup:.1f} s to start"] * (startup > 1)


def budget_for(
    settings: Settings,
    frame: FixedParts,
    outputs: int,
    events: EventRule | None = None,
    labels: Sequence[str] = (),
    prototypes: int = 0,
) -> Budget | None:
    """None if the user set no limit. A limit with no target holds on a Cortex-M4."""
    ram, flash, chip = settings.max_ram, settings.max_flash, settings.target or "cortex-m4"
    if not (settings.target or ram or flash):
        return None
    if chip not in CLOCKS:
        raise EdgeresError(f"target must be one of {', '.join(CLOCKS)}; got {chip!r}")
    if chip == "avr":
        ram, flash = ram or _UNO_RAM, flash or _UNO_FLASH
    rate = settings.sample_rate
    return Budget(chip, ram, flash, rate, frame, outputs, events, labels, prototypes)
