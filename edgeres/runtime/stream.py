"""One interface to a running model, whatever computes it."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import DataError, EdgeresError
from edgeres.core.events import NO_EVENT, UNKNOWN
from edgeres.core.model import Model
from edgeres.core.normal import Normal
from edgeres.runtime import snapshots
from edgeres.runtime.engines import Engine, Run, step_by
from edgeres.runtime.events import Event, Listener
from edgeres.runtime.intake import Intake
from edgeres.runtime.learners import Learner

if TYPE_CHECKING:
    from edgeres_export.graphs.metadata import Metadata

_PLAIN = frozenset({np.ndarray, list, tuple, float})
_contiguous, _FLOAT64 = np.ascontiguousarray, np.dtype(np.float64)  # looked up once, for `step`


class Stream:
    """A model and the state that its samples have built up. Make one with `open_stream`.

    Results do not depend on how the samples are cut into calls. A call that raises DataError
    leaves the state as it was. A stream belongs to one thread; streams share nothing.
    """

    def __init__(
        self,
        model: "Model | Metadata",
        precision: str,
        engine: Engine,
        listener: Listener | None,
        identity: Callable[[], bytes],
    ) -> None:
        self.model = model  # its channels, labels, outputs, sample rate and event rule
        self.precision = precision
        self.steps = 0  # samples taken since the reset
        self._engine, self._listener, self._identity = engine, listener, identity
        self._state = engine.start.copy()
        self._output = np.zeros(len(model.outputs))
        self._intake, self._sample_shape = (
            Intake(model.channels, model.named),
            (len(model.channels),),
        )
        self._shape = tuple(model.details.get("output_shape", self._output.shape))
        self._shaped = self._output.reshape(self._shape)
        self._alarmed = False  # by the latest event
        self._score_by(None)
        self._labels = model.labels if model.task == "classify" else ()

    @property
    def backend(self) -> str:
        return self._engine.name

    @property
    def scores(self) -> Array:
        """The outputs after the latest sample; a classifier's are log-odds, one for each label."""
        return self._output.copy()

    @property
    def probabilities(self) -> Array:
        """A classifier's probability for each of `model.labels`, after the latest sample."""
        if not self._labels:
            raise EdgeresError("only a classifier has probabilities; read `scores`")
        return softmax(self._output)

    @property
    def alarm(self) -> bool:
        """Whether a detector's latest score is above 1, once it has warmed up."""
        return bool(self.alarms(self._output)[0])

    def alarms(self, scores: Array) -> Array:
        """`alarm` for each of the `scores` that the latest call returned."""
        if self.model.task != "anomaly":
            raise EdgeresError("only an anomaly detector has an alarm")
        alarms = np.ravel(scores) > 1
        alarms[: max(self.model.warmup - 1 - (self.steps - len(alarms)), 0)] = False
        return alarms

    def step(self, sample: Any) -> Any:
        """Take one sample, (channels,), and return a classifier's label or else the outputs."""
        # Each further call here would cost a twentieth of a step.
        try:
            values = _contiguous(sample, _FLOAT64) if type(sample) in _PLAIN else None
        except (TypeError, ValueError, OverflowError):
            values = None
        if values is None or values.shape != self._sample_shape:
            values = self._intake.one(sample)
        if not self._step(values):
            raise self._intake.not_finite(values[None])
        self.steps += 1
        if self._labels:
            return self._labels[self._output.argmax()]
        return self._shaped.copy() if self._shape else self._output.item()

    def run(self, samples: Any) -> Array:
        """Take a chunk, (time, channels), and return what `step` would for each row."""
        outputs = self.run_scores(samples)
        if not self._labels:
            return outputs.reshape(len(outputs), *self._shape)
        alike = len(set(map(type, self._labels))) == 1
        return np.asarray(np.array(self._labels, None if alike else object)[outputs.argmax(axis=1)])

    def run_scores(self, samples: Any) -> Array:
        """Like `run`, but return the `scores` after each sample, as (time, outputs)."""
        outputs = self._advance(self._intake.chunk(samples), False)
        self.steps += len(outputs)
        return outputs

    def listen(self, samples: Any) -> list[Event]:
        """Take one sample or a chunk, and return the events that it brings, mostly none.

        A detector's events are "alarm" where an alarm starts, and "normal" where it has ended.
        """
        if self.model.task == "anomaly":
            return self._alarm_events(samples)
        if self._listener is None:
            raise EdgeresError("only a classifier or a detector gives events")
        chunk, first = self._intake.chunk(samples), self.steps
        found = self._listener.listen(chunk, first, self._advance)
        self.steps += len(chunk)
        return [self._event(first + row, decision) for row, decision in found]

    def finish(self) -> list[Event]:
        """End a recording: return the event of a gesture that is still going on, then reset."""
        decision = self._listener.conclude(self._output) if self._listener else NO_EVENT
        events = [] if decision == NO_EVENT else [self._event(self.steps - 1, decision)]
        self.reset()
        return events

    def learn(self, samples: Any = None) -> Array:
        """Take a Q15 detector's present state as normal, or else its state after each of `samples`.

        Returns the scores from before the learning. Nothing is learned during the warm-up.
        """
        learner = self._learner or self._new_learner()
        if samples is None:
            scores = learner.score(self._state)
            if self.steps >= self.model.warmup:
                learner.learn(self._state)
        else:
            warming = max(self.model.warmup - 1 - self.steps, 0)
            parts = zip(
                np.split(self._intake.chunk(samples), [warming]), (False, True), strict=True
            )
            scores = np.vstack([learner.watch(part, self._state, warm) for part, warm in parts])[
                :, 0
            ]
            self.steps += len(scores)
        self._score_by(learner)
        return scores

    def forget(self) -> None:
        """Take nothing for normal, not even the training data, until `learn` is called."""
        self.learned = Normal.blank(self._new_learner().program).to_bytes()

    @property
    def learned(self) -> bytes:
        """What a detector takes for normal: the bytes of the C header's `normal_t`."""
        return (self._learner or self._new_learner()).normal.to_bytes()

    @learned.setter
    def learned(self, content: bytes) -> None:
        self._score_by(self._new_learner(bytes(content)))

    def reset(self) -> None:
        """Forget every sample, but not what a detector has learned."""
        self._state[:], self._output[:], self.steps = self._engine.start, 0, 0
        self._alarmed = False
        if self._listener:
            self._listener.reset()

    def save_state(self) -> bytes:
        """All that the stream has built up, events included, for `load_state`."""
        fields = {
            "layout": self._engine.layout,
            "backend": self.backend,
            "state": self._state.tolist(),
            "output": self._output.tolist(),
            "steps": self.steps,
            "events": self._listener and self._listener.describe(),
            "alarmed": self._alarmed,
            "learned": self._learner and self.learned.hex(),
        }
        return snapshots.seal(self._identity(), fields)

    def load_state(self, saved: bytes) -> None:
        """Carry on from `save_state` of a stream of the same model and precision."""
        fields = snapshots.unseal(self._identity(), bytes(saved))
        if fields["layout"] != self._engine.layout or len(fields["state"]) != len(self._state):
            raise DataError(
                f"the state was saved on the {fields['backend']} back end, which lays it out in "
                f"another way than this {self.backend} one; load it where it was saved"
            )
        learner = self._new_learner(bytes.fromhex(fields["learned"])) if fields["learned"] else None
        self._state[:], self._output[:] = fields["state"], fields["output"]
        self.steps, self._alarmed = fields["steps"], fields["alarmed"]
        self._score_by(learner)
        if self._listener:
            self._listener.restore(fields["events"])

    def _new_learner(self, learned: bytes | None = None) -> Learner:
        if self._engine.learner is None:
            raise EdgeresError("a graph cannot learn; run the model file on numpy, numba or c")
        learner = self._engine.learner()
        if learned is not None:
            learner.normal = Normal.from_bytes(learner.program, learned)
        return learner

    def _score_by(self, learner: Learner | None) -> None:
        """From now on score against what `learner` holds, or without one, as trained."""
        self._learner = learner
        self._run: Run = partial(learner.watch, learn=False) if learner else self._engine.run
        stepper = partial(step_by, self._run) if learner else self._engine.stepper
        self._step = stepper(self._state, self._output)
        if learner and self.steps:
            self._output[:] = learner.score(self._state)

    def _alarm_events(self, samples: Any) -> list[Event]:
        first = self.steps
        alarms = np.r_[self._alarmed, self.alarms(self.run_scores(samples))]
        self._alarmed = bool(alarms[-1])
        changes = np.flatnonzero(np.diff(alarms)).tolist()
        return [Event(first + row, "alarm" if alarms[row + 1] else "normal") for row in changes]

    def _advance(self, samples: Array, restart: bool) -> Array:
        if restart:
            self._state[:] = self._engine.start
        if not len(samples):
            return np.zeros((0, len(self._output)))
        outputs = self._run(samples, self._state)
        self._output[:] = outputs[-1]
        return outputs

    def _event(self, step: int, decision: int) -> Event:
        return Event(step, None if decision == UNKNOWN else self._labels[decision])


def softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))
