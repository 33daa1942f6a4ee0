"""What a header will cost on a chip, with no compiler: counts of its parts, times their prices.

The prices in prices.json are fitted to gcc -O2 builds by tests/c/calibrate.py.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from edgeres.core.errors import EdgeresError
from edgeres.core.events import EventRule
from edgeres.core.program import Program
from edgeres_export.c.plan import make_plan
from edgeres_export.cost.counts import Job, Tally, tallies

CHIPS = ("cortex-m0", "cortex-m4", "rv32", "avr")
STACKS = ("init stack", "step stack", "read stack")

Prices = Mapping[str, Mapping[str, float]]

# At most what `listen` adds to the stack of the calls that it makes, beside the scores.
_LISTENING_STACK = 56
_LEARNING_STACK = 256


@dataclass(frozen=True)
class Cost:
    """Upper bounds. Sizes are bytes; counts are instructions, or cycles on AVR.

    `flash` and `ram` are for a firmware that calls init, reset, step and read. The `whole_` ones
    add whichever of classify, label, listen and alarm the model has, and are what a budget should
    hold. The `learning_` ones are for a detector that also learns. RAM includes state and stack.
    """

    flash: int
    ram: int
    step: int  # once the pools are full, if their memory is shorter than the longest
    read: int
    startup: int
    whole_flash: int
    whole_ram: int
    learning_flash: int | None = None
    learning_ram: int | None = None


def estimate(
    program: Program,
    target: str,
    signs: str = "regenerate",
    events: EventRule | None = None,
    labels: Sequence[object] = (),
    outputs: int | None = None,
    prototypes: int = 0,
) -> Cost:
    """The cost of the header for `program`, which needs no readout if `outputs` is given.

    `prototypes` is then the number that a detector will have.
    """
    if target not in CHIPS:
        raise EdgeresError(f"costs are known for {', '.join(CHIPS)}; got {target!r}")
    job = describe(program, target, signs, events, labels, outputs, prototypes)
    prices, parts = _prices()[f"{target} {program.precision}"], tallies(job)
    figure = {name: price(tally, prices.get(name, {})) for name, tally in parts.items()}
    init, step, read = (figure[name] for name in STACKS)
    if job.labels or job.prototypes:
        step, read = step + _LISTENING_STACK, read + _LISTENING_STACK + 4 * job.outputs
    texts = job.label_bytes if target == "avr" else 0  # an AVR copies strings to RAM
    whole_flash = figure["flash"] + figure["deciding flash"]
    whole_ram = job.state_bytes + texts + max(init, step, read)
    learning_ram = job.state_bytes + job.normal_bytes + max(init, step, _LEARNING_STACK)
    return Cost(
        flash=figure["flash"],
        ram=job.state_bytes + max(figure[name] for name in STACKS),
        step=figure["step"],
        read=figure["read"],
        startup=figure["startup"],
        whole_flash=whole_flash,
        whole_ram=whole_ram,
        learning_flash=whole_flash + figure["learning flash"] if job.learns else None,
        learning_ram=learning_ram if job.learns else None,
    )


def describe(
    program: Program,
    target: str,
    signs: str,
    events: EventRule | None,
    labels: Sequence[object],
    outputs: int | None = None,
    prototypes: int = 0,
) -> Job:
    plan = make_plan(program, signs)
    if outputs is None or program.precision in program.network.readouts:
        points = program.readout.prototypes
        outputs, prototypes = program.output_count, 0 if points is None else len(points)
    texts = tuple(map(str, labels))
    return Job(plan, target, events if program.fixed else None, texts, outputs, prototypes)


def price(tally: Tally, prices: Mapping[str, float]) -> int:
    parts = sum(count * prices.get(part, 0) for part, count in tally.counts.items())
    return math.ceil(tally.exact + parts)


@cache
def _prices() -> Mapping[str, Prices]:
    prices: Mapping[str, Prices] = json.loads((files(__package__) / "prices.json").read_bytes())
    return prices
