"""What the reference says that a header must give, beside what the header gave."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.model import Model
from edgeres.core.network import POOLED_FEATURES
from edgeres.core.normal import Normal, raw_threshold
from edgeres.core.program import Program, lower
from edgeres.core.reference import Runner, decode, encode, new_state, readout
from edgeres_export.targets.driver import Action, Reply
from edgeres_export.verify.compare import TOLERANCE

# For each part: what is expected, what came, and how far apart they may be. Rows are samples.
Parts: TypeAlias = dict[str, tuple[Array, Array, Array | float]]
_FLOAT32_STEP = float(np.finfo(np.float32).eps)
_CHUNK = 4096  # samples whose features are held at once


def step_parts(
    replies: Iterable[Reply],
    model: Model,
    program: Program,
    make_runner: Callable[[Program], Runner],
    samples: Array,
    fresh: Array,
) -> Iterator[tuple[Reply, Parts]]:
    """For each reply to CHECK, the parts in the order in which the header computes them."""
    network = program.network
    units = "last" if network.features[0] in POOLED_FEATURES else "state"
    names = tuple(dict.fromkeys((*network.features, units)))
    runner = make_runner(lower(replace(network, features=names, readouts={}), program.precision))
    before = names[: names.index(units)]
    first_unit = sum(network.channels if name == "input" else network.units for name in before)

    state, done, warm = new_state(runner.program), 0, warmed_up(model, fresh)
    for reply in replies:
        records = reply.records
        piece, done = slice(done, done + len(records)), done + len(records)
        features, raw = _features(runner, state, samples[piece], fresh[piece]), records["output"]
        outputs = readout(program, features[:, : network.feature_count])
        # What follows `read` is judged on the header's own outputs. In float, those are judged at
        # the end, when their spread is known; a unit's spread is from −1 to 1.
        values = decode(program, raw)
        rounding = 4 * _FLOAT32_STEP * (np.abs(values) + np.abs(program.readout.offset))
        loose = not program.fixed
        parts: Parts = {
            "encoded input": (encode(program, samples[piece]), records["input"], 0),
            "unit": (
                features[:, first_unit : first_unit + network.units],
                records["unit"],
                2 * TOLERANCE if loose else 0,
            ),
            "output": (outputs, raw, np.inf if loose else 0),
            "decoded output": (values, records["value"], rounding),
        }
        if model.task == "classify":
            parts["class"] = (raw.argmax(axis=1)[:, None], records["decision"], 0)
        if model.task == "anomaly":
            above = raw > (1 if loose else raw_threshold(program))
            parts["alarm"] = ((above & warm[piece, None]).astype(int), records["decision"], 0)
        yield reply, parts


def learning_parts(
    records: Array, normal: Normal, runner: Runner, samples: Array, actions: Array, warm: Array
) -> Parts:
    """The parts of the records of LEARN. `normal` learns as the header should have."""
    scores, state = np.zeros(len(samples), np.int64), new_state(runner.program)
    for start in range(0, len(samples), _CHUNK):
        piece = slice(start, start + _CHUNK)
        points = _features(runner, state, samples[piece], actions[piece] & Action.RESET)
        for row in np.flatnonzero(actions[piece] & Action.LEARN):
            scores[start + row] = normal.score(points[row])
            if warm[start + row]:
                normal.learn(points[row])
    expected = {
        "score": scores,
        "alarm": warm & (scores > raw_threshold(runner.program)),
        "valid": actions & Action.LEARN != 0,
    }
    return {
        f"normal_{name} result": (values.astype(int)[:, None], records[name][:, None], 0)
        for name, values in expected.items()
    }


def warmed_up(model: Model, fresh: Array) -> Array:
    """Whether a detector's warm-up is over once it has taken each sample."""
    rows = np.arange(len(fresh))
    return np.asarray(rows - np.maximum.accumulate(rows * fresh) + 1 >= model.warmup)


def _features(runner: Runner, state: Array, samples: Array, fresh: Array) -> Array:
    """The features after each sample, with `state` cleared before each `fresh` one."""
    runs = []
    for index, run in enumerate(np.split(samples, np.flatnonzero(fresh))):
        if index:
            state[:] = 0
        if len(run):
            runs.append(runner.features(run, state))
    return runs[0] if len(runs) == 1 else np.concatenate(runs)
