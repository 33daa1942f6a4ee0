"""Running a header's whole interface on a board, beside the reference."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.events import EventRule
from edgeres.core.model import Model
from edgeres.core.normal import Normal
from edgeres.core.program import Program
from edgeres.core.reference import Reference, Runner, encode
from edgeres_export.c import header
from edgeres_export.cost.measure import DEFAULT_FLAGS, footprint_with, measure_steady
from edgeres_export.targets.device_detector import DeviceDetector, open_detector
from edgeres_export.targets.driver import Action, Driver, Job, join, open_driver
from edgeres_export.targets.simavr import TooLargeError
from edgeres_export.verify.compare import compare
from edgeres_export.verify.expected import Parts, learning_parts, step_parts, warmed_up
from edgeres_export.verify.expected_events import expected_events
from edgeres_export.verify.result import Mismatch, Report
from edgeres_export.verify.signals import samples_to_check

_MOST_LESSONS = 500  # calls of `learn` from each start, spread over the data; each may be slow
_DECISIONS = {"classify": "classify", "anomaly": "alarm"}
_LEARNING_CALLS = ("learn", *(f"normal_{n}" for n in ("init", "clear", "valid", "score", "alarm")))
# The linker passes over those that a header does not have.
_OTHER_CALLS = ("encode", "decode", "self_test", "classify", "label", "listen", "alarm")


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
    program = model.program(precision or "q15")
    trial = _Trial(model, program, make_runner, *join(samples_to_check(model, sequences)))
    if header_text is None:
        header_text = header(model, name, program.precision, signs)
    decision, rule = _DECISIONS.get(model.task), model.events if program.fixed else None
    parts = ["WHOLE_API", *[f"DECISION=API({decision})"] * bool(decision)]
    parts += ["LISTENER"] * bool(rule)

    with open_driver(header_text, name, program, on, DEFAULT_FLAGS, parts) as driver:
        start, self_test = driver.start(Job.START, counted=True), driver.start(Job.SELF_TEST)
        # All else starts from a state that has been used, which `reset` must clear.
        cost, used = measure_steady(driver, start.result(), program, trial.samples)
        expected, actual = trial.check_steps(driver, used, progress)
        checked = ["encode", "state", "read", "decode", *filter(None, [decision])]
        larger, notes = {}, []
        if rule:
            stack = trial.check_events(driver, used, rule)
            larger["listen"] = footprint_with(cost, driver, ["listen"], stack)
            checked.append("listen")
        stack = max(trial.stack, self_test.result().stack)
        calls, memory = list(_OTHER_CALLS), cost
        if model.task == "anomaly" and program.fixed:
            try:
                with open_detector(model, on, header_text, name) as detector:
                    cost = replace(cost, learn=trial.check_learning(detector))
            except TooLargeError:
                notes.append("learn was not run: what it learns does not fit an AVR's RAM")
            else:
                memory = replace(cost, state=cost.state + len(detector.learned))
                larger["learn"] = footprint_with(memory, driver, _LEARNING_CALLS, detector.stack)
                calls, stack = [*calls, *_LEARNING_CALLS], max(stack, detector.stack)
                checked.append("learn")
        larger["all"] = footprint_with(memory, driver, calls, stack)

    return Report(
        target=on,
        place=f"C on {cost.chip}",
        precision=program.precision,
        samples=len(trial.samples),
        checked=(*checked, "self_test"),
        outputs=compare(expected, actual, exact=program.fixed, classify=model.task == "classify"),
        mismatch=trial.mismatch,
        self_test=bool(self_test.result().records["word"][0] == 1),
        cost=replace(cost, larger={title: each for title, each in larger.items() if each}),
        notes=tuple(notes),
    )


@dataclass
class _Trial:
    """The samples of one verification, and what it has found so far."""

    model: Model
    program: Program
    make_runner: Callable[[Program], Runner]
    samples: Array
    fresh: Array  # which of them start a sequence
    mismatch: Mismatch | None = None  # the first
    stack: int = 0  # the deepest

    def check_steps(
        self, driver: Driver, state: bytes, progress: Callable[[int], object]
    ) -> tuple[list[Array], list[Array]]:
        """Returns the raw outputs of each sequence: the reference's, and the header's."""
        samples, fresh, done, expected, actual = self.samples, self.fresh, 0, [], []
        replies = driver.feed(Job.CHECK, state, samples, fresh)
        pieces = step_parts(replies, self.model, self.program, self.make_runner, samples, fresh)
        for reply, parts in pieces:
            self._judge(parts, done)
            expected.append(parts["output"][0])
            actual.append(parts["output"][1].copy())  # a view would keep the whole reply
            done, self.stack = done + len(reply.records), max(self.stack, reply.stack)
            progress(len(reply.records))
        return self._split(np.concatenate(expected)), self._split(np.concatenate(actual))

    def check_events(self, driver: Driver, state: bytes, rule: EventRule) -> int:
        """Returns the stack that `listen` used."""
        codes, runner = encode(self.program, self.samples), self.make_runner(self.program)
        replies = list(driver.feed(Job.LISTEN, state, codes, self.fresh))
        expected = [expected_events(runner, rule, each) for each in self._split(self.samples)]
        heard = np.concatenate([reply.records["word"] for reply in replies])
        self._judge({"event": (np.concatenate(expected)[:, None], heard[:, None], 0)})
        stack = max(reply.stack for reply in replies)
        self.stack = max(self.stack, stack)
        return stack

    def check_learning(self, detector: DeviceDetector) -> int:
        """Learn the data from the trained baseline, then from blank. Returns the dearest call."""
        samples, runner = self.samples, self.make_runner(self.program)
        warm, dearest = warmed_up(self.model, self.fresh), 0
        actions = Action.STEP | Action.RESET * self.fresh
        actions[:: -(len(samples) // _MOST_LESSONS + 1)] |= Action.SCORE | Action.LEARN
        for normal in (Normal.trained(self.program), Normal.blank(self.program)):
            records = detector.perform(samples, actions, counted=True)
            self._judge(learning_parts(records, normal, runner, samples, actions, warm))
            sides = (normal.to_bytes(), detector.learned)
            expected, actual = (np.frombuffer(side, np.uint8)[None] for side in sides)
            self._judge({"learned byte": (expected, actual, 0)}, len(samples) - 1)
            dearest = max(dearest, int(records["learn"].max()))
            detector.forget()
        return dearest

    def _split(self, rows: Array) -> list[Array]:
        return np.split(rows, np.flatnonzero(self.fresh)[1:])

    def _judge(self, parts: Parts, first_row: int = 0) -> None:
        """Note the earliest wrong value; of those at one step, the one that was computed first."""
        found = []
        for part, (expected, actual, allowed) in parts.items():
            wrong = actual != expected
            if wrong.any():
                with np.errstate(invalid="ignore"):
                    wrong &= ~(np.abs(actual.astype(np.float64) - expected) <= allowed)
            if wrong.any():
                place = row, index = divmod(int(wrong.argmax()), wrong.shape[1])
                found.append((row, index, part, expected[place].item(), actual[place].item()))
        if found and not self.mismatch:
            row, index, part, wanted, got = min(found, key=lambda each: each[0])
            starts = np.flatnonzero(self.fresh[: first_row + row + 1]).tolist()
            step = first_row + row - starts[-1]
            self.mismatch = Mismatch(part, len(starts) - 1, step, index, wanted, got)
