"""Random models of every kind, and what their headers really cost."""

from dataclasses import replace

import numpy as np

from edgeres.core.events import EventRule, Trigger
from edgeres.core.network import MAX_MEMORY_BITS, POOLED_FEATURES, STEP_FEATURES
from edgeres.core.reference import encode
from edgeres.training.reservoirs import DEEP_KINDS, DeepReservoir, RoutedReservoir
from edgeres_export.c import header
from edgeres_export.cost.measure import CORE_CALLS, DEFAULT_FLAGS
from edgeres_export.targets.driver import Job, open_driver
from models import make_detector, make_model, wander

DECIDING = ("classify", "label", "listen", "alarm")
LEARNING = ("learn", *(f"normal_{call}" for call in ("init", "clear", "valid", "score", "alarm")))
_COUNTED = 8  # steps
_MOST_COUNTED_DIGITS = 450  # counting a longer start-up is slow


def random_design(seed):
    """A model of 6 to 200 units, and how its signs are kept."""
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    def between(low, high):
        return float(np.exp(random.uniform(np.log(low), np.log(high))))

    units, channels = round(between(6, 200)), pick(1, 1, 2, 3, 3, 3, 4, 6, 6, 9, 12)
    radius, scale, leak = random.uniform(0.5, 0.99), between(0.05, 1.5), between(0.02, 1)
    bias, blocks = pick(0, 0.2, 0.2), pick(1, 1, 2, 2, 3, 4, 6)
    if random.random() < 0.6:
        kind = pick(*["ring-pi"] * 7, *DEEP_KINDS)
        size = max(2, min(units // blocks, 200 if blocks == 1 and "ring" in kind else 48))
        read = pick(None, None, None, (0, channels - 1) if channels > 2 else None)
        onward = between(0.5, 3) / size**0.5
        reservoir = DeepReservoir(blocks, size, radius, scale, onward, leak, bias, kind, read)
    else:
        apart, together = [(channel,) for channel in range(channels)], [tuple(range(channels))]
        groups = pick(apart, apart * 2, together * blocks, apart + together * blocks)
        kind, coupling = pick(*[("ring-pi", 0)] * 6, ("ring-pi", 0.02), ("dense", 0.02))
        size = max(2, min(units, 40 if coupling else 200) // len(groups))
        reservoir = RoutedReservoir(size, radius, scale, coupling, leak, bias, kind, groups)
    task = pick("regress", "regress", "classify", "classify", "classify", "anomaly")
    names = STEP_FEATURES if task == "regress" else POOLED_FEATURES
    features = tuple(name for name in names if random.random() < 0.65) or names[:1]
    bits = pick(3, 5, 6, 7, 8, 9, *[MAX_MEMORY_BITS] * 6)
    if task == "anomaly":
        model = make_detector(reservoir, features, min(bits, 6), channels=channels)
        count = pick(2, 5, 8, 12, 12)
        kept = {
            name: replace(readout, prototypes=readout.prototypes[:count])
            for name, readout in model.network.readouts.items()
        }
        model = replace(model, network=replace(model.network, readouts=kept))
    else:
        outputs = pick(1, 1, 1, 2, 4, 12) if task == "regress" else pick(2, 3, 4, 4, 6, 10, 20)
        model = make_model(reservoir, features, channels, outputs, memory_bits=bits)
    if task == "classify":
        trigger = Trigger(9000, 5, 20, 90, 8) if bits == MAX_MEMORY_BITS else None
        model = replace(model, events=pick(None, *[EventRule(0.1, 4, 3, trigger)] * 3))
    return model, pick("regenerate", "regenerate", "regenerate", "baked")


def measured(model, signs, chip, precision):
    """The figures of a gcc -O2 build, by the names that the cost model gives them."""
    program, network = model.program(precision), model.network
    forgets = "count" in program.layout and network.memory_bits < MAX_MEMORY_BITS
    skipped = 2**network.memory_bits if forgets else 16
    codes = encode(program, wander(skipped + _COUNTED, network.channels))
    onward = np.zeros(len(codes), bool)
    timed = signs == "baked" or chip == "avr" or network.digits <= _MOST_COUNTED_DIGITS
    text = header(model, "model", precision, signs)
    with open_driver(text, "model", program, chip, DEFAULT_FLAGS) as driver:
        start = driver.start(Job.START, timed).result()
        *_, warm = driver.feed(Job.COUNT, start.state, codes[:skipped], onward[:skipped])
        (last,) = driver.feed(Job.COUNT, warm.state, codes[skipped:], onward[skipped:], True)
        core = driver.board.footprint(CORE_CALLS)
        figures = {
            "flash": core.flash,
            "ram": len(start.state) + core.static_ram + max(start.stack, last.stack),
            "step": last.records["step"].mean(),
            "read": last.records["read"].mean(),
            "init stack": start.stack,
            "running stack": last.stack,
        }
        if timed:
            figures["startup"] = int(start.records["init"][0])
        if model.task != "regress":
            figures["whole_flash"] = driver.board.footprint(CORE_CALLS + DECIDING).flash
        if model.task == "anomaly" and program.fixed:
            calls = CORE_CALLS + DECIDING + LEARNING
            figures["learning_flash"] = driver.board.footprint(calls).flash
    return figures
