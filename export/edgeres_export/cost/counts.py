"""What a planned header holds and does, counted in parts that each have a price on a chip."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from edgeres.core.events import EventRule
from edgeres.core.network import MAX_MEMORY_BITS
from edgeres.core.normal import SLOTS
from edgeres_export.c.adders import adders
from edgeres_export.c.plan import GROUP, Kernel, Plan, Shape, counter_bytes, padded


@dataclass(frozen=True)
class Tally:
    """One figure: `exact` bytes that need no price, and how many there are of each part."""

    counts: dict[str, float] = field(default_factory=dict)
    exact: int = 0


@dataclass(frozen=True)
class Job:
    """A plan, and all else that its cost depends on."""

    plan: Plan
    chip: str
    events: EventRule | None
    labels: tuple[str, ...]
    outputs: int
    prototypes: int

    @property
    def value_bytes(self) -> int:
        return 2 if self.plan.program.fixed else 4

    @property
    def learns(self) -> bool:
        return self.plan.program.fixed and self.prototypes > 0

    @property
    def feature_sizes(self) -> dict[str, int]:
        network = self.plan.program.network
        return {n: network.channels if n == "input" else network.units for n in network.features}

    @property
    def normal_bytes(self) -> int:
        return 4 + SLOTS * (6 + 2 * self.plan.program.network.feature_count)

    @property
    def label_bytes(self) -> int:
        """The texts and the table of their addresses."""
        sizes = [len(label.encode(errors="replace")) + 1 for label in (*self.labels, "")]
        if not self.labels:
            return 0
        return sum(size + 2 if self.chip == "avr" else padded(size) + 4 for size in sizes)

    @cached_property
    def state_bytes(self) -> int:
        program, sizes = self.plan.program, self.feature_sizes
        held = [program.network.units, sizes.get("input", 0), sizes.get("max", 0)]
        total = self.value_bytes * sum(map(padded, held))
        total += 4 * (sizes.get("mean", 0) + sizes.get("change", 0))
        total += 2 * ("count" in program.layout) + 2 * (self.prototypes > 0)
        if self.events:
            counter = counter_bytes(self.events)
            listener = 2 * counter + (
                2 + 2 * program.network.channels if self.events.trigger else 4
            )
            if counter > 2 and self.chip != "avr":
                total, listener = padded(total), padded(listener)
            total += listener
        total += 0 if self.plan.baked else self.plan.sign_bytes
        return total if self.chip == "avr" else padded(total)


def tallies(job: Job) -> dict[str, Tally]:
    events, trigger = job.events is not None, bool(job.events and job.events.trigger)
    deciding = {
        "classify": bool(job.labels),
        "alarm": job.prototypes > 0,
        "debounce": events and not trigger,
        "trigger": trigger,
        "trigger on counts": trigger and job.plan.scales_inputs,
    }
    learning = {"base": job.learns, "division": job.learns and not job.plan.averages}
    return {
        "flash": Tally(_code(job), _constants(job)),
        "deciding flash": Tally(dict(deciding), job.label_bytes),
        "learning flash": Tally(dict(learning)),
        "step": Tally(_step(job)),
        "read": Tally(_read(job)),
        "startup": Tally(_startup(job)),
        **_stacks(job),
    }


def _constants(job: Job) -> int:
    """The bytes of the tables that grow with the model."""
    plan, program, size = job.plan, job.plan.program, job.value_bytes
    total = 514 * program.fixed + 12 * len(plan.patches) * (not plan.baked)
    total += plan.sign_bytes * plan.baked + 8 * program.network.channels * plan.scales_inputs
    for shared, each in ((plan.weights, size), (plan.biases, 4), (plan.columns, 2)):
        total += each * sum(map(len, shared))
    if job.prototypes:
        values = program.network.feature_count * (1 + job.prototypes)
        return total + size * (values + program.network.units * plan.compresses)
    return total + job.outputs * (12 + size * sum(map(padded, job.feature_sizes.values())))


def _code(job: Job) -> dict[str, float]:
    plan, network = job.plan, job.plan.program.network
    kernels, features, detector = plan.kernels, network.features, job.prototypes > 0
    routes = Counter(route.method for kernel in kernels for route in kernel.routes)
    links = len(plan.blocks) * max(len(block.links) for block in plan.blocks)
    return {
        "base": 1,
        "signs": plan.series is not None,
        "division": bool(plan.series or plan.averages),
        "scaling": plan.scales_inputs,
        "channels": network.channels > 1,
        "outputs": job.outputs > 1,
        "block": len(plan.blocks),
        "link": links,
        "biased link": links * plan.signed_bias,
        "call": min(len(plan.blocks), 4),
        "kernel": len(kernels),
        "shared kernel": sum(uses > 1 for uses in Counter(b.kernel for b in plan.blocks).values()),
        "clamp": plan.clamps * len(kernels),
        "shift": plan.program.shift < 14,
        "unrolled": plan.unrolled,
        "look-up": sum(kernel.groups for kernel in kernels),
        "far look-up": sum(max(0, kernel.groups - 8) for kernel in kernels),
        "stored bias": sum(kernel.stored_bias for kernel in kernels),
        "previous": "previous" in plan.sources,
        **{f"{method} route": count for method, count in routes.items()},
        "tabulate": routes["tables"] > 0,
        "tabulate for any link": routes["tables"] > 0 and not _one_table_link(plan),
        "whole tables": plan.whole_tables,
        "scattered": plan.scattered,
        "signed bias": plan.signed_bias,
        "adder network": len(plan.networks),
        "addition": sum(adders(*shape).operations for shape in plan.networks),
        "far addition": sum(map(_far_additions, plan.networks)),
        "addition past 64 bytes": sum(map(_additions_past_64_bytes, plan.networks)),
        "added sum": sum(units for units, _ in plan.networks),
        "added value": sum(len(columns) for _, columns in plan.networks),
        "pools": "count" in plan.program.layout,
        "averages": bool(plan.averages),
        "projected averages": bool(plan.averages) and not detector,
        "change in kernel": len(kernels) * ("change" in features),
        **dict.fromkeys(features, 1),
        "second feature": len(features) > 1,
        "detector": detector,
        "compress": plan.compresses,
        "trigger": bool(job.events and job.events.trigger),
    }


def _step(job: Job) -> dict[str, float]:
    plan, network = job.plan, job.plan.program.network
    units, bits, features = network.units, network.memory_bits, network.features
    full = units * (bits < MAX_MEMORY_BITS)
    counts: defaultdict[str, float] = defaultdict(float)
    uses = Counter(block.kernel for block in plan.blocks)
    # The compiler folds the constants of a function that is called only once.
    folded = ("folded " if network.channels > 1 else "one channel's ") * _one_table_link(plan)
    for block in plan.blocks:
        kernel, own = plan.kernels[block.kernel], "own " * (uses[block.kernel] == 1)
        counts[f"{own}block"] += 1
        counts["unrolled unit" if plan.unrolled else f"{own}unit"] += block.units
        counts["look-up"] += block.units * kernel.groups
        counts["far look-up"] += block.units * max(0, kernel.groups - 8)
        counts["spilling unit"] += block.units * (kernel.groups > 8 and "change" not in features)
        counts["stored bias"] += block.units * kernel.stored_bias
        counts["crowded unit"] += block.units * _crowded(kernel)
        counts["crowded change"] += block.units * _crowded(kernel) * ("change" in features)
        for route, link in zip(kernel.routes, block.links, strict=True):
            counts[f"{folded * (route.method == 'tables')}{route.method} link"] += 1
            counts[f"{route.method} row"] += block.units
            if route.method == "tables":
                terms = link.width % GROUP + bool(link.bias)
                counts["scattered table" if plan.scattered else "table"] += link.width // GROUP
                counts["link past whole tables"] += plan.whole_tables
                counts["unbiased link"] += not link.bias
                counts["scattered term"] += terms * plan.scattered
                counts[f"{folded}term"] += terms
                counts[f"{folded}entry"] += 2**terms - 1
            elif route.method == "adders":
                counts["addition"] += adders(*plan.networks[route.network]).operations
                counts["far addition"] += _far_additions(plan.networks[route.network])
                counts["added value"] += link.width
            else:
                products, kind = block.units * link.width, f"{route.method} product"
                counts[kind] += products
                counts[f"{own}{'biased' if kernel.stored_bias else 'unbiased'} {kind}"] += products
                counts[f"{kind} beside change"] += products * ("change" in features)
                counts["one-column row"] += block.units * (link.width == 1)
                counts["crowded row"] += block.units * _crowded(kernel)
                counts["odd row"] += block.units * (route.method == "dense" and link.width % 2)
    return {
        "base": 1,
        "warm-up": job.prototypes > 0,
        "channel": network.channels,
        "looped channels": network.channels > 2,
        "scaled channel": network.channels * plan.scales_inputs,
        "channel shift": int(plan.program.inputs.shift.sum()),
        "clamp": units * plan.clamps,
        "shift": units * max(0, 14 - plan.program.shift) * plan.program.fixed,
        "previous": units * ("previous" in plan.sources),
        **counts,
        **{name: units for name in ("mean", "change", "max") if name in features},
        "pool": sum(name in features for name in ("mean", "change", "max")),
        "block share": len(plan.blocks) * ("change" in features),
        "forget": full * len(plan.averages),
        "forget shift": full * len(plan.averages) * bits * (bits != 8),
        "fade": full * ("max" in features),
    }


def _read(job: Job) -> dict[str, float]:
    plan, network, sizes = job.plan, job.plan.program.network, job.feature_sizes
    averages = network.units * len(plan.averages)
    if job.prototypes:
        return {
            "detector": 1,
            "prototype": job.prototypes,
            "feature": network.feature_count,
            "later feature": network.feature_count * (len(sizes) - 1),
            "lone feature": network.feature_count * (len(sizes) == 1),
            "second feature": network.units * (len(sizes) > 1),
            "third feature": network.units * (len(sizes) > 2),
            "gap": network.feature_count * job.prototypes,
            "looped gaps": network.feature_count * (job.prototypes > 2),
            "lone average": averages,
            "lone division": bool(averages),
            "compress": network.units * plan.compresses,
        }
    made = len(plan.averages) + ("square" in sizes)
    calls = len(sizes) + made * ((network.units - 1) // plan.chunk)
    columns = sum(map(padded if plan.program.fixed else int, sizes.values()))
    counts = {
        "base": 1,
        "output": job.outputs,
        "output shift": job.outputs * network.feature_count.bit_length(),
        "projection": len(sizes),
        "chunk": calls - len(sizes),
        "dot": calls * job.outputs,
        "product": columns * job.outputs,
        "division": len(plan.averages),
        "average": averages,
        "squares": "square" in sizes,
        "square": sizes.get("square", 0),
    }
    # With one output the compiler drops the loops over outputs, and all else has more registers.
    return {"one output's " * (job.outputs == 1) + part: count for part, count in counts.items()}


def _startup(job: Job) -> dict[str, float]:
    plan, series = job.plan, job.plan.series
    peaks = padded(job.feature_sizes.get("max", 0))
    cleared = job.state_bytes - (plan.sign_bytes if series else 0)
    reset = {"base": 1, "byte": cleared, "peak": peaks}
    if series is None:
        return dict(reset)
    return reset | {
        "limb of a term": series.terms * series.limbs,
        "term": series.terms,
        "term bit": series.terms * series.terms.bit_length(),
        "sign": sum(patch.units * patch.width for patch in plan.patches),
    }


def _stacks(job: Job) -> dict[str, Tally]:
    """For each call: the bytes of its arrays, and what else decides the size of its frames."""
    plan, network, size = job.plan, job.plan.program.network, job.value_bytes

    def networks(kernel: Kernel) -> list[Shape]:
        return [plan.networks[r.network] for r in kernel.routes if r.method == "adders"]

    def arrays(kernel: Kernel) -> int:
        parts = max((adders(*shape).parts for shape in networks(kernel)), default=0)
        return 4 * (16 * kernel.groups + parts + sum(units for units, _ in networks(kernel)))

    deepest = max(plan.kernels, key=arrays)
    inputs = network.channels * ("input" not in network.features)
    step = arrays(deepest) + size * (inputs + network.units * ("previous" in plan.sources))
    shares = len(plan.blocks) > len(plan.kernels)
    stepping: dict[str, float] = {
        "base": 1,
        "tabulate": deepest.groups > 0,
        "tabulate for any link": deepest.groups > 0 and not _one_table_link(plan),
        "whole tables": deepest.groups > 0 and plan.whole_tables,
        "scattered": plan.scattered,
        "signed bias": plan.signed_bias,
        "adders": bool(networks(deepest)),
        "crowded": _crowded(deepest),
        "two tables": deepest.groups > 1,
        "five tables": deepest.groups > 4,
        "table": deepest.groups,
        "far look-up": max(0, deepest.groups - 8),
        "part": sum(adders(*shape).parts for shape in networks(deepest)),
        "route": len(deepest.routes),
        "stored": sum(route.method in ("dense", "sparse") for route in deepest.routes),
        "blocks": len(plan.blocks) > 1,
        "shared kernel": shares,
        "scaling": plan.scales_inputs,
        "scaling before one link": plan.scales_inputs and _one_table_link(plan),
        "looped channels": network.channels > 2,
        "scattered whole tables": plan.scattered and plan.whole_tables,
        "pools": "count" in plan.program.layout,
        "pools after own kernels": "count" in plan.program.layout and not shares,
        "two averages": len(plan.averages) > 1,
        **{name: 1 for name in ("change", "max") if name in network.features},
    }
    made = not job.prototypes and bool(plan.averages or "square" in network.features)
    total = 4 if size == 4 else 6 if job.chip == "avr" else 8
    read = 4 * job.prototypes or total * job.outputs + size * plan.chunk * made
    reading = {
        "base": 1,
        "outputs": job.outputs > 1,
        "looped outputs": job.outputs > 2,
        "made": made,
        "averages": bool(plan.averages) and made,
        "chunks": made and network.units > plan.chunk,
        "features": len(network.features) > 1,
        "detector": job.prototypes > 0,
        "compress": plan.compresses,
    }
    limbs = plan.series.limbs + 1 if plan.series else 0
    return {
        "init stack": Tally({"base": 1, "signs": plan.series is not None}, 2 * limbs),
        "step stack": Tally(stepping, step),
        "read stack": Tally(dict(reading), read),
    }


def _far_additions(shape: Shape) -> float:
    """The more parts there are, the more of them lie beyond a short offset from the stack."""
    return adders(*shape).operations * adders(*shape).parts / 100


def _additions_past_64_bytes(shape: Shape) -> float:
    """An AVR reaches that far into a frame with one instruction."""
    return adders(*shape).operations * max(0, 1 - 16 / adders(*shape).parts)


def _one_table_link(plan: Plan) -> bool:
    routes = (route for block in plan.blocks for route in plan.kernels[block.kernel].routes)
    return sum(route.method == "tables" for route in routes) == 1


def _crowded(kernel: Kernel) -> bool:
    """Whether its loop needs more registers than the plainest one."""
    return kernel.groups > 4 or len(kernel.routes) > 1
