"""What time stamps say: their unit, the interval between samples, and where a recording breaks."""

import itertools
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from edgeres.data.dataset import Floats
from edgeres.text.columns import normalise, time_unit

Steps = NDArray[np.floating[Any]]
Cause = Literal["gap", "back", "restart", "rate"]
LONG_GAP = 10  # intervals; a shorter one is a few lost samples, and is bridged
_WINDOW = 50  # steps over which a change of rate must last
UNIT_NAMES = {1.0: "seconds", 1e-3: "milliseconds", 1e-6: "microseconds", 1e-9: "nanoseconds"}


@dataclass(frozen=True)
class Segment:
    start: int
    stop: int
    interval: float | None  # in the unit of the stamps; None if there are too few to tell
    cause: Cause | None  # of the break before it


def typical_step(steps: Steps) -> float:
    """The median of the steps forward, or 0 if there are none."""
    sample = steps if len(steps) < 50_000 else _scattered(steps)
    forward = np.sort(sample[sample > 0])
    return float(forward[(len(forward) - 1) // 2]) if len(forward) else 0.0


def _scattered(steps: Steps) -> Steps:
    # A stride could fall in step with bursts, so whole stretches are taken.
    return steps[: len(steps) // 1000 * 1000].reshape(-1, 1000)[:: len(steps) // 50_000].ravel()


def unit(name: str, times: Floats) -> tuple[float | None, bool]:
    """The seconds in one unit of a column of numbers, and whether that is a guess."""
    if (stated := time_unit(name)) is not None:
        return stated, False
    start, step = float(times[0]), abs(typical_step(np.abs(np.diff(times[:5000]))))
    for seconds in UNIT_NAMES:
        # Unix time from 2001 to 2039. An uptime can be as large, but has steps of odd minutes.
        interval = step * seconds
        if 1e9 <= start * seconds < 2.2e9 and (interval < 600 or abs(interval % 60 - 30) > 29):
            return seconds, False
    if "date" in normalise(name) and 36526 < start < 54789 and step >= 1:
        return 86400.0, True
    # Steps of one may only count rows, but Edge Impulse's `timestamp` is in milliseconds.
    if step == 0 or (step == 1 and start.is_integer() and normalise(name) != "timestamp"):
        return None, True
    if step < 1:
        # A spreadsheet's date from 2000 to 2050 counts days, in steps of whole seconds.
        in_days = 36526 < start < 54789 and abs(step * 86400 - round(step * 86400)) < 0.02
        if in_days and step * 86400 > 0.5 and abs(step * 1000 - round(step * 1000)) > 1e-4:
            return 86400.0, True
        return 1.0, True
    return (1e-3 if step <= 1000 else 1e-6 if step < 1e6 else 1e-9), True


def segments(times: Floats) -> list[Segment]:
    """`times` cut at long gaps, at steps back and where the rate changes."""
    steps: Steps = np.empty(len(times) - 1, np.float32)  # half the memory, and exact to 1e-7
    np.subtract(times[1:], times[:-1], out=steps)
    typical = typical_step(steps)
    gaps = np.flatnonzero(steps > LONG_GAP * typical)
    if len(gaps) > max(3, len(steps) / 16):  # samples that are stamped as they arrive, in bursts
        gaps = np.flatnonzero(steps > LONG_GAP * typical_step(steps[gaps]))
    causes: dict[int, Cause] = dict.fromkeys((gaps + 1).tolist(), "gap")
    start = 0
    for at in (np.flatnonzero(steps < 0) + 1).tolist():
        # Back to about where it began, the clock was started again for a new recording.
        began = times[at] - times[start] < 0.1 * (times[at - 1] - times[start])
        causes[at] = "restart" if began and at - start > 2 else "back"
        start = at if causes[at] == "restart" else start
    for start, stop in itertools.pairwise([0, *sorted(causes), len(times)]):
        causes |= {start + at: "rate" for at in _rate_changes(steps[start : stop - 1])}
    return [
        Segment(start, stop, _interval(steps[start : stop - 1]), causes.get(start))
        for start, stop in itertools.pairwise([0, *sorted(causes), len(times)])
    ]


def _interval(steps: Steps) -> float | None:
    forward = steps > 0
    ticks = int(np.count_nonzero(forward))
    if ticks < 2:
        return None
    if ticks < 0.9 * len(steps):
        # The clock is coarser than the samples, so only the rows between its ticks are timed.
        first, last = int(forward.argmax()), len(steps) - int(forward[::-1].argmax())
        return float(steps[first + 1 : last].mean(dtype=float))
    late = steps[steps > 1.5 * typical_step(steps)]
    if len(late) <= max(1, 0.05 * len(steps)) and ticks == len(steps):  # a few samples were lost
        return float(steps.sum(dtype=float) - late.sum(dtype=float)) / (len(steps) - len(late))
    return float(steps.mean(dtype=float))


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
