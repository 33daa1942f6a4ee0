"""Where the time stamps of a table break it: gaps, steps back and changes of rate."""

import itertools
from dataclasses import dataclass
from typing import Literal

import numpy as np

from edgeres.data.dataset import Floats
from edgeres.text.clock import Steps, gap_limit, interval, past_overflow

Cause = Literal["gap", "back", "restart", "rate"]
_WINDOW = 50  # steps over which a change of rate must last


@dataclass(frozen=True)
class Segment:
    start: int
    stop: int
    interval: float | None  # in the unit of the stamps; None if there are too few to tell
    cause: Cause | None  # of the break before it


def segments(times: Floats, tick: float | None, shortest_gap: float) -> list[Segment]:
    """`times` cut at long gaps, at steps back and where the rate changes."""
    steps: Steps = np.empty(len(times) - 1, np.float32)  # half the memory, and exact to 1e-7
    np.subtract(times[1:], times[:-1], out=steps)
    if len(steps) > 1 and steps.min() > 0.9 * steps.max() > 0:  # most logs
        return [Segment(0, len(times), float(times[-1] - times[0]) / len(steps), None)]
    limit = max(gap_limit(steps), shortest_gap)
    causes: dict[int, Cause] = dict.fromkeys((np.flatnonzero(steps > limit) + 1).tolist(), "gap")
    start = 0
    for at in (np.flatnonzero(steps < 0) + 1).tolist():
        steps[at - 1] = past_overflow(float(times[at] - times[at - 1]), limit)
        if steps[at - 1] >= 0:
            continue
        # Back to about where it began, the clock was started again for a new recording.
        began = times[at] - times[start] < 0.1 * (times[at - 1] - times[start])
        causes[at] = "restart" if began and at - start > 2 else "back"
        start = at if causes[at] == "restart" else start
    for start, stop in itertools.pairwise([0, *sorted(causes), len(times)]):
        causes |= {start + at: "rate" for at in _rate_changes(steps[start : stop - 1])}
    return [
        Segment(start, stop, interval(steps[start : stop - 1], tick), causes.get(start))
        for start, stop in itertools.pairwise([0, *sorted(causes), len(times)])
    ]


def _rate_changes(steps: Steps) -> list[int]:
    """The rows at which the interval changes by 20% or more, and stays changed."""
    if len(steps) < 3 * _WINDOW:
        return []
    windows = steps[: len(steps) // _WINDOW * _WINDOW].reshape(-1, _WINDOW)
    means = windows.mean(axis=1)
    low, high = np.minimum(means[:-2], means[2:]), np.maximum(means[:-2], means[2:])
    changes: list[int] = []
    for at in np.flatnonzero(high > 1.2 * low).tolist():
        slow, fast = (at, at + 2) if means[at] > means[at + 2] else (at + 2, at)
        middle = (means[slow] + means[fast]) / 2
        # Jitter, bursts and lost samples move a mean too, but not nearly all the steps.
        if min((windows[slow] > middle).mean(), (windows[fast] < middle).mean()) < 0.9:
            continue
        if (windows[fast] > means[fast] / 2).mean() < 0.9:
            continue
        around = np.sign(windows[at : at + 3].ravel() - middle) * (1 if slow == at else -1)
        row = at * _WINDOW + int(np.cumsum(around).argmax()) + 2
        if not changes or row - changes[-1] > _WINDOW:
            changes.append(row)
    return changes
