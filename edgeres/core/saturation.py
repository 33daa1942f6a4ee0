"""Noticing inputs that stay beyond a model's range, at next to no cost."""

import warnings
from collections.abc import Sequence

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.encoding import Encoding
from edgeres.core.errors import EdgeresWarning

STRIDE = 7  # samples from one look to the next; few periods are a multiple of it
_WINDOW, _TOO_MANY = 18, 4  # looks


class SaturationWatch:
    """Takes every STRIDE-th sample, and warns once of each channel that saturates for long."""

    def __init__(self, encoding: Encoding, channels: Sequence[str]) -> None:
        self._encoding, self._channels = encoding, channels
        self._told = np.zeros(len(channels), bool)
        self.reset()

    def reset(self) -> None:
        self._pending: list[Array] = []
        self._count = 0
        self._last: Array | None = None
        self._recent = np.zeros((_WINDOW, len(self._channels)), bool)

    def look(self, samples: Array) -> None:
        """`samples` lie STRIDE apart, and follow those of the call before."""
        self._pending.append(samples)
        self._count += len(samples)
        if self._count >= _WINDOW:
            self.judge()

    def judge(self) -> tuple[str, ...]:
        """The channels that saturate now."""
        if self._count:
            looks, self._pending, self._count = np.concatenate(self._pending), [], 0
            beyond = np.concatenate([self._recent, self._saturated(looks)])
            self._recent = beyond[-_WINDOW:]
            if beyond.any():
                sums = np.cumsum(beyond, axis=0)
                self._warn((sums[_WINDOW:] - sums[:-_WINDOW]).max(axis=0) >= _TOO_MANY)
        now = np.flatnonzero(self._recent.sum(axis=0) >= _TOO_MANY)
        return tuple(self._channels[channel] for channel in now)

    def _saturated(self, looks: Array) -> Array:
        before = looks
        if self._encoding.trends is not None:
            first = looks[:1] - STRIDE * self._encoding.centre if self._last is None else self._last
            before, self._last = looks - np.diff(looks, axis=0, prepend=first) / STRIDE, looks[-1:]
        return self._encoding.saturated(looks, before)

    def _warn(self, lasting: Array) -> None:
        encoding, new = self._encoding, np.flatnonzero(lasting & ~self._told)
        self._told |= lasting
        low, high = encoding.centre - encoding.full_scale, encoding.centre + encoding.full_scale
        ranges = [
            f"{self._channels[each]} ({'changes of ' * int(encoding.trending[each])}"
            f"{low[each]:.4g} to {high[each]:.4g})"
            for each in new[:12]
        ]
        if ranges:
            warnings.warn(
                f"the input saturates for long, so the results there are not to be trusted. It is "
                f"beyond the model's range in {', '.join(ranges)}; check the sensor and its units, "
                "or train on data like this",
                EdgeresWarning,
                stacklevel=2,
            )


def warn_of_saturation(
    encoding: Encoding, channels: Sequence[str], sequences: Sequence[Array]
) -> None:
    """Look at whole recordings."""
    watch = SaturationWatch(encoding, channels)
    for part in [sequences] if encoding.trends is None else ([each] for each in sequences):
        watch.reset()
        watch.look(np.concatenate([each[::STRIDE] for each in part]))
        watch.judge()
