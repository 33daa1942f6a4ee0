"""The step, written once. NumPy computes it, and the graph writers record it."""

from functools import reduce
from typing import TypeAlias

from edgeres.core.arithmetic import Arithmetic, Tensor
from edgeres.core.program import Program, Stage

State: TypeAlias = dict[str, Tensor]


def unpack(program: Program, flat: Tensor) -> State:
    return {name: flat[:, part] for name, part in program.layout.items()}


def pack(arithmetic: Arithmetic, state: State) -> Tensor:
    return arithmetic.xp.concatenate([state[name] for name in arithmetic.program.layout], axis=1)


def step(arithmetic: Arithmetic, state: State, code: Tensor) -> State:
    """The state after one encoded sample."""
    xp, program = arithmetic.xp, arithmetic.program
    inputs, previous = arithmetic.normalise(code), state["state"]
    done: list[Tensor] = []
    for stage in program.stages:
        total = _drive(arithmetic, stage, inputs, previous, done)
        old = previous[:, stage.start : stage.stop]
        done.append(old + arithmetic.multiply(arithmetic.activate(total) - old, stage.leak_rate))
    after = {"state": xp.concatenate(done, axis=1)}
    if "input" in state:
        after["input"] = inputs
    if "count" in state:
        after |= _pool(arithmetic, state, after["state"])
    return after


def features(arithmetic: Arithmetic, state: State) -> Tensor:
    """What the readout sees. In Q15 each feature fits int16."""

    def feature(name: str) -> Tensor:
        if name in ("state", "last"):
            return state["state"]
        if name == "square":
            return arithmetic.multiply(state["state"], state["state"])
        if name == "input":
            return state["input"]
        if name == "max":
            return state["max"] - arithmetic.one
        average = arithmetic.average(state[name], state["count"])
        compressed = name == "change" and arithmetic.program.knees is not None
        return arithmetic.compress(average) if compressed else average

    names = arithmetic.program.network.features
    return arithmetic.xp.concatenate([feature(name) for name in names], axis=1)


def read(arithmetic: Arithmetic, values: Tensor) -> Tensor:
    """The outputs for the features `values`, before `decode`. In Q15 they fit int32."""
    xp, readout = arithmetic.xp, arithmetic.program.readout
    if readout.prototypes is None:
        total = arithmetic.project(values, readout.weights) + readout.bias
    else:
        gaps = (xp.abs(values - prototype) for prototype in readout.prototypes)
        total = reduce(xp.minimum, (arithmetic.project(gap, readout.weights) for gap in gaps))
    return xp.clip(total, readout.low, readout.high)


def _drive(
    arithmetic: Arithmetic, stage: Stage, inputs: Tensor, previous: Tensor, done: list[Tensor]
) -> Tensor:
    """The sum under the tanh. `done` holds the new states of the earlier stages."""
    xp, parts = arithmetic.xp, []
    for term in stage.terms:
        source, origin = (inputs if term.source == "input" else previous), 0
        if term.source == "current":
            earlier = [each for each in arithmetic.program.stages if each.start < stage.start]
            first = sum(each.stop <= term.start for each in earlier)
            source, origin = xp.concatenate(done[first:], axis=1), earlier[first].start
        parts.append(source[:, term.start - origin : term.stop - origin] @ term.matrix)
    if stage.bias.any():
        parts.append(stage.bias)
    if stage.ring_weight.any():
        parts.append(xp.take(previous, stage.ring_from, axis=1) * stage.ring_weight)
    return sum(parts[1:], parts[0])


def _pool(arithmetic: Arithmetic, state: State, current: Tensor) -> State:
    xp, memory = arithmetic.xp, 1 << arithmetic.program.network.memory_bits
    full = xp.maximum(state["count"] - (memory - 1), 0)  # 1 once the memory is full, else 0
    count = xp.minimum(state["count"] + 1, memory)
    pooled = {"count": count}
    if "mean" in state:
        pooled["mean"] = arithmetic.accumulate(state["mean"], current, count, full)
    if "change" in state:
        change = xp.abs(current - state["state"])
        pooled["change"] = arithmetic.accumulate(state["change"], change, count, full)
    if "max" in state:
        level = current + arithmetic.one  # never negative, so a peak can start from zero
        faded = state["max"] - full * arithmetic.fade(state["max"] - level)
        pooled["max"] = xp.maximum(faded, level)
    return pooled
