"""Running a header's whole interface on a board, beside the reference."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.model import Model
from edgeres.core.network import POOLED_FEATURES
from edgeres.core.program import Program, lower
from edgeres.core.reference import Reference, Runner, decode, encode, new_state, readout
from edgeres_export.boards.driver import Driver, Job, join, open_driver
from edgeres_export.boards.listening import expected_events
from edgeres_export.boards.measurement import COUNTED_SAMPLES, DEFAULT_FLAGS, measure_steps
from edgeres_export.graphs.agreement import TOLERANCE, compare
from edgeres_export.report import Mismatch, Report
from edgeres_export.samples import samples_to_check

# For each part: what is expected, what came, and how far apart they may be. Rows are samples.
_Parts: TypeAlias = dict[str, tuple[Array, Array, Array | float]]
_FLOAT32_STEP = float(np.finfo(np.float32).eps)


def verify(
    model: Model,
    on: str,
    sequences: Sequence[Array] | None = None,
    precision: str | None = None,
    signs: str = "regenerate",
    *,
    name: str = "model",
    header_text: str | None = None,
    make_runner: Callable[[Program], Runner] = Reference,
    progress: Callable[[int], object] = lambda samples: None,
) -> Report:
    """Build the header for the target `on`, run it on `sequences` and compare all that it gives.

    The header is generated, in Q15 by default, unless `header_text` is given. The sequences
    default to the model's check vectors. `progress` is told of each batch of samples done.
    """
    from edgeres_export.c import header

    program = model.program(precision or "q15")
    sequences = samples_to_check(model, sequences)
    if header_text is None:
        header_text = header(model, name, program.precision, signs)
    classifier = model.task == "classify"
    rule = model.events if program.fixed else None
    switches = {"WHOLE_API": True, "CLASSIFIER": classifier, "LISTENER": rule is not None}
    parts = [part for part, wanted in switches.items() if wanted]
    samples, fresh = join(sequences)

    with open_driver(header_text, name, program, on, DEFAULT_FLAGS, parts) as driver:
        startup = driver.call(Job.START, counted=True)
        started = driver.state
        cost = measure_steps(driver, startup, [encode(program, samples[:COUNTED_SAMPLES])])
        driver.state = started
        self_test = driver.call(Job.SELF_TEST) == 1

        driver.state, done, mismatch = started, 0, None
        expected, actual = [], []
        for piece in _compare_steps(driver, program, make_runner, samples, fresh):
            mismatch = mismatch or _first_mismatch(piece, done, fresh)
            expected.append(piece["output"][0])
            actual.append(piece["output"][1].copy())  # a view would keep the whole reply
            done += len(actual[-1])
            progress(len(actual[-1]))

        if rule and not mismatch:
            driver.state, runner = started, make_runner(program)
            wanted = np.concatenate([expected_events(runner, rule, each) for each in sequences])
            heard = np.concatenate(list(driver.feed(Job.LISTEN, encode(program, samples), fresh)))
            events: _Parts = {"event": (wanted[:, None], heard["word"][:, None], 0)}
            mismatch = _first_mismatch(events, 0, fresh)

    sides = (np.split(np.concatenate(side), np.flatnonzero(fresh)) for side in (expected, actual))
    calls = ["encode", "state", "read", "decode", "classify" * classifier, "listen" * bool(rule)]
    return Report(
        target=on,
        place=f"C on {cost.chip}",
        precision=program.precision,
        samples=len(samples),
        checked=(*filter(None, calls), "self_test"),
        outputs=compare(*sides, exact=program.fixed, classify=classifier),
        mismatch=mismatch,
        self_test=self_test,
        cost=cost,
    )


def _compare_steps(
    driver: Driver,
    program: Program,
    make_runner: Callable[[Program], Runner],
    samples: Array,
    fresh: Array,
) -> Iterator[_Parts]:
    """Piece by piece, the parts in the order in which the header computes them."""
    network = program.network
    units = "last" if network.features[0] in POOLED_FEATURES else "state"
    names = tuple(dict.fromkeys((*network.features, units)))
    runner = make_runner(lower(replace(network, features=names, readouts={}), program.precision))
    before = names[: names.index(units)]
    first_unit = sum(network.channels if name == "input" else network.units for name in before)

    state, done = new_state(runner.program), 0
    for records in driver.feed(Job.CHECK, samples, fresh):
        given, resets = (each[done : done + len(records)] for each in (samples, fresh))
        done += len(records)
        runs = []
        for index, run in enumerate(np.split(given, np.flatnonzero(resets))):
            state = new_state(runner.program) if index else state
            runs += [runner.features(run, state)] if len(run) else []
        features, raw = np.concatenate(runs), records["output"]
        outputs = readout(program, features[:, : network.feature_count])
        # `decode` and `classify` are judged on the header's own outputs. In float, those are
        # judged at the end, when their spread is known; a unit's spread is from −1 to 1.
        values = decode(program, raw)
        rounding = 4 * _FLOAT32_STEP * (np.abs(values) + np.abs(program.readout.offset))
        loose = not program.fixed
        yield {
            "encoded input": (encode(program, given), records["input"], 0),
            "unit": (
                features[:, first_unit : first_unit + network.units],
                records["unit"],
                2 * TOLERANCE if loose else 0,
            ),
            "output": (outputs, raw, np.inf if loose else 0),
            "decoded output": (values, records["value"], rounding),
            "class": (raw.argmax(axis=1)[:, None], records["class"], 0),
        }


def _first_mismatch(parts: _Parts, first_row: int, fresh: Array) -> Mismatch | None:
    """The earliest wrong value; of those at one step, the one that was computed first."""
    found = []
    for part, (expected, actual, allowed) in parts.items():
        wrong = actual != expected
        if wrong.any():
            with np.errstate(invalid="ignore"):
                wrong &= ~(np.abs(actual.astype(np.float64) - expected) <= allowed)
        if wrong.any():
            row, index = divmod(int(wrong.argmax()), wrong.shape[1])
            found.append((row, part, index, expected[row, index].item(), actual[row, index].item()))
    if not found:
        return None
    row, part, index, wanted, got = min(found, key=lambda each: each[0])
    starts = [0, *np.flatnonzero(fresh[: first_row + row + 1]).tolist()]
    return Mismatch(part, len(starts) - 1, first_row + row - starts[-1], index, wanted, got)
