"""One interface to a running model, whatever computes it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from edgeres.core import columns
from edgeres.core.arrays import Array
from edgeres.core.errors import DataError, EdgeresError
from edgeres.core.events import NO_EVENT, UNKNOWN
from edgeres.core.model import Model
from edgeres.runtime import snapshots
from edgeres.runtime.engines import Engine
from edgeres.runtime.listening import Event, Listener

if TYPE_CHECKING:
    from edgeres_export.graphs import Metadata

_PLAIN = (np.ndarray, list, tuple)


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
        self._sample_shape = (len(model.channels),)
        self._shape = tuple(model.details.get("output_shape", self._output.shape))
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

    def step(self, sample: Any) -> Any:
        """Take one sample, (channels,), and return a classifier's label or else the outputs."""
        values = self._numbers(sample)
        if values.shape != self._sample_shape:
            if values.shape != (1, *self._sample_shape):
                raise self._wrong_shape(values, "(channels,); `run` takes many samples")
            values = values[0]
        output = self._output
        if not self._engine.step(values, self._state, output):
            raise self._not_finite(values[None])
        self.steps += 1
        if self._labels:
            return self._labels[output.argmax()]
        return output.reshape(self._shape).copy() if self._shape else output.item()

    def run(self, samples: Any) -> Array:
        """Take a chunk, (time, channels), and return what `step` would for each row."""
        outputs = self.run_scores(samples)
        if not self._labels:
            return outputs.reshape(len(outputs), *self._shape)
        alike = len(set(map(type, self._labels))) == 1
        return np.asarray(np.array(self._labels, None if alike else object)[outputs.argmax(axis=1)])

    def run_scores(self, samples: Any) -> Array:
        """Like `run`, but return the `scores` after each sample, as (time, outputs)."""
        outputs = self._advance(self._chunk(samples), False)
        self.steps += len(outputs)
        return outputs

    def listen(self, samples: Any) -> list[Event]:
        """Take one sample or a chunk, and return the events that it brings, mostly none."""
        if self._listener is None:
            raise EdgeresError("only a classifier gives events; this model has a result a sample")
        chunk, first = self._chunk(samples), self.steps
        found = self._listener.listen(chunk, first, self._advance)
        self.steps += len(chunk)
        return [self._event(first + row, decision) for row, decision in found]

    def finish(self) -> list[Event]:
        """End a recording: return the event of a gesture that is still going on, then reset."""
        decision = self._listener.conclude(self._output) if self._listener else NO_EVENT
        events = [] if decision == NO_EVENT else [self._event(self.steps - 1, decision)]
        self.reset()
        return events

    def reset(self) -> None:
        """Forget every sample."""
        self._state[:], self._output[:], self.steps = self._engine.start, 0, 0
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
        self._state[:], self._output[:] = fields["state"], fields["output"]
        self.steps = fields["steps"]
        if self._listener:
            self._listener.restore(fields["events"])

    def _advance(self, samples: Array, restart: bool) -> Array:
        if restart:
            self._state[:] = self._engine.start
        if not len(samples):
            return np.zeros((0, len(self._output)))
        outputs = self._engine.run(samples, self._state)
        self._output[:] = outputs[-1]
        return outputs

    def _event(self, step: int, decision: int) -> Event:
        return Event(step, None if decision == UNKNOWN else self._labels[decision])

    def _chunk(self, samples: Any) -> Array:
        values, (channels,) = self._numbers(samples), self._sample_shape
        if values.ndim == 1 and (channels == 1 or len(values) in (0, channels)):
            values = values.reshape(-1, channels)
        if values.shape[1:] != self._sample_shape:
            raise self._wrong_shape(values, "(time, channels)")
        if not np.isfinite(values).all():
            raise self._not_finite(values)
        return values

    def _numbers(self, samples: Any) -> Array:
        if type(samples) not in _PLAIN and hasattr(samples, "keys"):
            samples = self._by_name(samples)
        try:
            return np.ascontiguousarray(samples, np.float64)
        except (TypeError, ValueError, OverflowError) as error:
            raise DataError(f"samples must be rows of numbers ({error})") from None

    def _by_name(self, table: Any) -> Any:
        """The channels of a dict, a DataFrame or one of its rows, in the model's order."""
        keys, channels = list(table.keys()), self.model.channels
        if self.model.named and all(isinstance(key, str) for key in keys):
            places = [columns.find(name, keys) for name in channels]
            if None in places:
                missing = channels[places.index(None)]
                raise DataError(f"the channel {missing!r} is not among {', '.join(keys[:12])}")
            keys = [keys[place] for place in places if place is not None]
        elif not isinstance(table, dict):
            return table
        return self._numbers([table[key] for key in keys]).T

    def _wrong_shape(self, values: Array, wanted: str) -> DataError:
        channels = self.model.channels
        return DataError(
            f"the model takes {len(channels)} values a sample ({', '.join(channels[:12])}), "
            f"but got the shape {values.shape}; give {wanted}"
        )

    def _not_finite(self, samples: Array) -> DataError:
        row, channel = np.argwhere(~np.isfinite(samples))[0]
        return DataError(
            f"{self.model.channels[channel]} is {samples[row, channel]} in row {row}, so nothing "
            "was taken in; leave out samples that are not finite"
        )


def softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))
