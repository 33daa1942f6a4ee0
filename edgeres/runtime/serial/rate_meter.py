"""Measuring the sample rate of lines that have no time column."""

import math
from array import array

import numpy as np

from edgeres.runtime.serial.pace import Clock
from edgeres.text import clock as timing

_MOST = 2**17  # times that are kept of one recording
_FEWEST_TICKS = 8
_LEAST_SPAN = 0.5  # seconds; in less, a delay of the computer would count for too much


class RateMeter:
    """Takes the time of each sample. Short recordings are measured together with those before."""

    def __init__(self) -> None:
        self._times = array("d")
        self._last = math.nan
        self._seconds = self._steps = self._ticks = 0.0  # of the recordings so far

    def is_gap(self, seconds: float, clock: Clock | None) -> bool:
        """Whether a sample at `seconds` is too far from the last to belong to its recording."""
        times = self._times
        if clock is None or len(times) < _FEWEST_TICKS or times[-1] <= times[0]:
            return False
        usual = (times[-1] - times[0]) / (len(times) - 1)
        step = math.remainder(seconds - self._last, clock.period)  # NaN is no gap
        return abs(step) > max(timing.LONG_GAP * usual, clock.shortest_gap)

    def add(self, seconds: float) -> None:
        self._last = seconds
        if math.isnan(seconds):  # it came in a backlog, so only the samples after it can be timed
            del self._times[:]
        elif len(self._times) < _MOST:
            self._times.append(seconds)

    def finish(self) -> float | None:
        """The rate in Hz of the recording that has ended, if the times can tell."""
        steps, self._times = np.diff(self._times), array("d")
        steps = steps[(steps >= 0) & (steps <= max(timing.gap_limit(steps), timing.TERMINAL_DELAY))]
        if usual := timing.interval(steps):
            if usual * len(steps) >= timing.TERMINAL_SPAN:  # long enough to stand alone
                self._seconds = self._steps = 0.0
            self._seconds += usual * len(steps)
            self._steps += len(steps)
            self._ticks += np.count_nonzero(steps)
        if self._seconds < _LEAST_SPAN or self._ticks < _FEWEST_TICKS:
            return None
        return float(f"{self._steps / self._seconds:.4g}")
