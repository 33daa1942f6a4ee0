"""The loop of `edgeres stream`: lines in, results out."""

import gc
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import DataError
from edgeres.core.files import write_atomically
from edgeres.core.model_file import load_model
from edgeres.runtime.opening import is_graph, open_stream
from edgeres.runtime.serial.output import Formatter
from edgeres.runtime.serial.ports import Lines, Mark
from edgeres.runtime.serial.samples import SampleParser
from edgeres.runtime.stream import Stream

_FIRST_SLICE = 8  # samples; each next slice is twice as long, so the first result is not held up
_SLOW_SLICE = 256  # on NumPy, so that a backlog is noticed in time
_FAST_SLICE = 4096
_BACKLOG_SECONDS = 0.1  # by which work may outweigh waiting before NumPy is given up


class Pump:
    """Runs a model file on lines.

    Numba takes about a second to load, so the automatic back end starts on NumPy and moves its
    state over once it falls behind. It does so only in Q15, where the move cannot be seen.
    """

    def __init__(
        self, path: Path, backend: str, precision: str | None, *, events: bool, as_json: bool
    ) -> None:
        model = path if is_graph(path) else load_model(path)
        self._faster: Callable[[], Stream] | None = None
        own = getattr(model, "precision", None)
        if backend == "auto" and own and (precision or own) == "q15":
            backend, self._faster = "numpy", lambda: open_stream(model, "auto", precision)
        self.stream = open_stream(model, backend, precision)
        if events:
            self.stream.listen([])  # says so now if the model has none
        self._events, self._as_json = events, as_json
        self._formatter = Formatter(self.stream, as_json)
        self._lesson = 0  # the stream's first samples that a detector learns from
        self._state_path: Path | None = None
        self._learned_path: Path | None = None
        self.last: Lines | Mark | None = None  # what the input gave most recently
        self._earlier = 0  # samples in the recordings that have ended
        self._slice = _FIRST_SLICE
        self._lag, self._clock = 0.0, time.monotonic()

    @contextmanager
    def keeping_state(self, path: Path | None) -> Iterator[None]:
        """Start from the state in `path`, if there is one, and leave the last state there."""
        self._state_path = path
        if path and path.exists():
            with _naming(path):
                self.stream.load_state(path.read_bytes())
        else:  # a place that cannot be written is found now, and not after a month
            self._save_state()
        try:
            yield
        finally:
            self._save_state()

    def teach(self, count: int, blank: bool, path: Path | None) -> None:
        """Have a detector learn its first `count` samples, on top of what `path` holds.

        A stream that has been resumed goes on with what it has, so a restart teaches it nothing.
        """
        stream, warmup = self.stream, self.stream.model.warmup
        if 0 < count < warmup:
            raise DataError(f"the first {warmup - 1} samples only warm up; give --learn more")
        self._lesson, self._learned_path = count, path
        learned = stream.learned  # says so now if this stream cannot learn
        if path and (path.exists() or not count):
            with _naming(path):
                stream.learned = path.read_bytes()  # so a file of another kind is never replaced
        if stream.steps and count:
            stream.learned = learned
        elif blank:
            stream.forget()

    def results(self, batches: Iterable[Lines | Mark], parser: SampleParser) -> Iterator[str]:
        """Text to write and flush at once."""
        rule = self.stream.model.events
        triggered, unbroken = bool(rule and rule.trigger), 0
        for batch in batches:
            self.last = batch
            if isinstance(batch, Lines):
                for samples in parser.parse(batch):
                    if samples is not None:
                        unbroken += len(samples)
                        yield from self._take(samples)
                        continue
                    if triggered and unbroken > 1:  # a blank after each sample is double spacing
                        yield self._end_recording()
                    unbroken = 0
            elif batch is Mark.END and self._earlier:  # a log's last gesture may lack its blank
                yield self._end_recording()
        if self.stream.model.warmup <= self.stream.steps < self._lesson:
            self._save_learned()

    def _save_state(self) -> None:
        if self._state_path:
            write_atomically(self._state_path, self.stream.save_state())

    def _save_learned(self) -> None:
        self._save_state()  # or after a power cut, whatever the machine did next would be learned
        if self._learned_path:
            write_atomically(self._learned_path, self.stream.learned)

    def _take(self, samples: Array) -> Iterator[str]:
        while len(samples):
            unlearned = max(self._lesson - self.stream.steps, 0)
            part, samples = np.split(samples, [min(self._slice, unlearned or self._slice)])
            started = time.monotonic()
            if unlearned:
                scores = self.stream.learn(part)
                if len(part) == unlearned:
                    self._save_learned()
                yield "" if self._events else self._formatter.rows(scores, learning=True)
            elif self._events:
                yield self._formatter.events(self.stream.listen(part), self._earlier)
            else:
                yield self._formatter.rows(self.stream.run_scores(part))
            self._slice = min(2 * self._slice, _SLOW_SLICE if self._faster else _FAST_SLICE)
            self._keep_up(started)

    def _keep_up(self, started: float) -> None:
        now = time.monotonic()
        waited, worked = started - self._clock, now - started
        self._lag, self._clock = max(self._lag - waited, 0) + worked, now
        if self._faster and self._lag > _BACKLOG_SECONDS:
            with _without_collection():
                faster, self._faster = self._faster(), None
            faster.load_state(self.stream.save_state())
            self.stream, self._formatter = faster, Formatter(faster, self._as_json)

    def _end_recording(self) -> str:
        earlier = self._earlier
        self._earlier += self.stream.steps
        events = self.stream.finish()
        return self._formatter.events(events, earlier) if self._events else ""


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise DataError(f"{path}: {error}") from None


@contextmanager
def _without_collection() -> Iterator[None]:
    """Looking for garbage among Numba's modules would take a fifth as long as loading them."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
