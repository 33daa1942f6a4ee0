"""The signals that exports are checked on. They are made from a model's ranges, not its data."""

import numpy as np

from edgeres.core.alarms import AlarmRule
from edgeres.core.arrays import Array
from edgeres.core.encoding import Encoding
from edgeres.core.events import EventRule, Trigger
from edgeres.core.network import Network

_BOUT = 24  # steps of one kind of movement, unless the decision needs more
_LESSONS = 40  # kinds of movement after a detector's warm-up: enough to fill its slots and merge


def check_signals(
    network: Network, events: EventRule | None, alarm: AlarmRule | None
) -> tuple[Array, ...]:
    """Three series: one that reaches the model's decisions, one that saturates, and a short one.

    The first holds whole numbers where the model was trained on them. The others hold fractions.
    """
    encoding, random = network.encoding, np.random.RandomState(0)  # its numbers never change
    if events and events.trigger:
        deciding = _gestures(random, encoding, events.trigger)
    elif events:
        deciding = _bouts(random, encoding, [max(_BOUT, events.stride * (events.debounce + 4))] * 3)
    elif alarm:
        deciding = _bouts(random, encoding, [max(_BOUT, alarm.warmup)] + [3] * _LESSONS)
    else:
        deciding = _bouts(random, encoding, [2 * _BOUT] * 3)
    first, *others = (
        _in_units(encoding, each)
        for each in (deciding, _extremes(random, encoding), _bouts(random, encoding, [_BOUT] * 3))
    )
    return np.where(encoding.whole, np.round(first), first), *others


def _bouts(random: "np.random.RandomState", encoding: Encoding, lengths: list[int]) -> Array:
    """In spreads: noisy waves, whose level, size and pace change from bout to bout."""
    channels, bouts = len(encoding.centre), []
    for number, length in enumerate(lengths):
        level, phase = random.uniform(-1, 1, (2, channels))
        pace = np.exp(random.uniform(-3.5, 0.3, channels))
        waves = np.sin(np.arange(length)[:, None] * pace + np.pi * phase)
        size = (1.0, 0.1, 2.0)[number % 3]
        bouts.append(level + size * (waves + 0.2 * random.standard_normal((length, channels))))
    return np.asarray(np.concatenate(bouts) * min(1.0, encoding.input_range / 3))


def _gestures(random: "np.random.RandomState", encoding: Encoding, trigger: Trigger) -> Array:
    """Between rests, a gesture that ends by itself and one that is cut off at its longest."""
    rest = np.zeros((2 * trigger.quiet + (4 << trigger.baseline_bits), len(encoding.centre)))
    parts = [rest[: 2 * trigger.quiet + 1]]
    for length in (max(2, trigger.shortest // 2), trigger.longest + 2):
        movement = _bouts(random, encoding, [length])
        movement[0] = encoding.input_range  # full scale starts any trigger
        parts += [movement, rest, rest[:1].repeat(max(trigger.shortest - length, 0), axis=0)]
    return np.concatenate(parts)


def _extremes(random: "np.random.RandomState", encoding: Encoding) -> Array:
    """From a whisper to three times full scale, and then held at each end of it."""
    channels = len(encoding.centre)
    swings = random.choice([-1.0, 1.0], (2 * _BOUT, channels))
    swings *= np.geomspace(1e-4, 3, len(swings))[:, None]
    held = np.repeat([[1.5], [-1.5]], _BOUT // 3, axis=0).repeat(channels, axis=1)
    return np.asarray(np.concatenate([swings, held]) * encoding.input_range)


def _in_units(encoding: Encoding, spreads: Array) -> Array:
    values = encoding.centre + spreads * encoding.spread
    if encoding.origins is None:
        return np.asarray(values)
    return np.where(encoding.trending, encoding.origins + np.cumsum(values, axis=0), values)
