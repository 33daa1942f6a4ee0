"""Watching a stream's clock for gaps, and for another rate than the model's."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from edgeres.core.errors import DataError
from edgeres.runtime.serial.tally import Sparing
from edgeres.text import clock as timing

_WINDOW = 64  # steps from one check of the rate to the next
_FEWEST = 16  # steady steps that are evidence where the input ends
_UNSTEADY = 512  # steps over which bursts and jitter average out
_MOST = 2**17  # steps that are kept while a clock hardly moves
_REFUSED = 0.15  # a smaller difference of rate is only reported
_ABSURD = 1e30  # a step beyond this comes of a garbled stamp
_BURST = 4  # times the rate, from which steady steps may be those within a burst
_ADVICE = ". If that is not the sensor's rate, give the true one with --rate"


@dataclass(frozen=True)
class Clock:
    """Where the time of each sample comes from."""

    witness: str  # for messages: "the column 'time'"
    unit: float | None = 1.0  # in seconds; None if the column's name does not say
    name: str = ""
    shortest_gap: float = 0.0  # lines may be held back for this long before they are stamped
    least_span: float = 0.0  # the stamps must cover this long to show a rate
    period: float = math.inf  # after which it starts again
    doubtful: bool = False  # it may be no clock at all, and counts once it has risen for a while
    binding: bool = True  # if not, what it shows is only reported: a pipe may replay a log


TERMINAL = Clock(
    "the terminal's clock",
    shortest_gap=timing.TERMINAL_DELAY,
    least_span=timing.TERMINAL_SPAN,
    period=86400.0,
)
FIRMWARE = Clock("the firmware's clock", period=86400.0)
PORT = Clock("the arrival of the lines", shortest_gap=5.0, least_span=10.0)
PIPE = Clock(PORT.witness, shortest_gap=5.0, least_span=10.0, binding=False)


class PaceCheck:
    """Finds what the file reader would cut at or resample.

    A stream cannot be resampled without delay, so a lasting wrong rate is refused.
    """

    def __init__(
        self,
        trained: float | None,
        stated: float | None,
        tell: Callable[[str], None],
        gestures: bool = False,
    ) -> None:
        """A rate that the user has `stated` goes before the stamps.

        A device may send `gestures` once they are over, so their arrival proves no rate.
        """
        self._trained, self._stated, self._gestures = trained, stated, gestures
        self._tell, self._breaks = tell, Sparing()
        self._told = False
        self._count = 0
        self._use(None)
        if stated is not None:
            self._require(stated, "--rate gives", "")

    def _use(self, clock: Clock | None) -> None:
        self._clock, self._last = clock, math.nan
        self._steps: list[float] = []  # since the rate was last borne out
        self._earlier: list[float] = []
        self._due = 1
        self._catch_up = 0.0  # the longest step that only ended a burst
        self._back, self._limit = -_ABSURD, _ABSURD  # the steps between these are no breaks
        self._expected = math.nan  # the model's interval, in the clock's unit
        self._usual = math.nan  # the interval that was last measured and accepted
        self._proven = self._useless = False

    def announce(self, rate: float | None) -> None:
        """Take the rate that the lines above the samples give, if they do."""
        if rate and self._stated is None:
            self._require(rate, "the input announces", _ADVICE)

    def pause(self) -> None:
        """The model starts afresh anyway, so the next sample may come at any time."""
        self._last = math.nan

    def watch(self, clock: Clock, times: Sequence[float]) -> Iterator[tuple[int, bool]]:
        """Take the `times` of the next samples, and yield each that follows a break, with True.

        Before it raises DataError, it yields the first sample that must not be used, with False.
        """
        if clock != self._clock:
            self._use(clock)
        first, self._count = self._count, self._count + len(times)
        steps = self._steps
        for at, time in enumerate(() if self._useless else times):
            step, self._last = time - self._last, time
            if not self._back <= step <= self._limit:
                if not abs(step) <= _ABSURD:
                    continue
                step = self._forward(clock, step)
                if self._is_break(clock, step):
                    self._report(clock, first + at, step)
                    if clock.binding:
                        yield at, True
                elif step > self._limit:
                    self._catch_up = max(self._catch_up, step)
            steps.append(step)
            if len(steps) >= self._due:
                try:
                    self._review(clock, _WINDOW)
                except DataError:
                    yield at, False
                    raise
                if self._useless:
                    return

    def finish(self) -> None:
        """The input has ended; refuse it if its last samples came at a wrong rate."""
        if self._clock and not self._useless and len(self._steps) >= _FEWEST:
            self._review(self._clock, _FEWEST)

    def _forward(self, clock: Clock, step: float) -> float:
        if step < -clock.period / 2 and step + clock.period <= self._limit:
            return step + clock.period
        return timing.past_overflow(step, self._limit) if step < 0 else step

    def _is_break(self, clock: Clock, step: float) -> bool:
        if self._back <= step <= self._limit or (clock.doubtful and not self._proven):
            return False
        # After a burst, or between the ticks of a coarse clock, the stamps only catch up.
        recent, ahead = self._earlier + self._steps, 0
        while ahead < len(recent) and recent[-1 - ahead] < self._expected / 2:
            ahead += 1
        at_start = ahead == len(recent) and not self._proven
        return step < 0 or not (at_start or step <= self._limit + 2 * ahead * self._expected)

    def _report(self, clock: Clock, sample: int, step: float) -> None:
        if self._breaks.is_due():
            size = f"{abs(step) * clock.unit:.4g} s" if clock.unit else f"{abs(step):.6g}"
            what = f"a gap of {size}" if step > 0 else f"a step back of {size}"
            effect = "the model starts afresh" if clock.binding else "the model carries on"
            count = f" ({self._breaks.count:,} so far)" * (self._breaks.count > 1)
            self._tell(f"Before sample {sample:,}, {clock.witness} shows {what}; {effect}{count}")

    @np.errstate(all="ignore")  # absurd stamps may overflow, and then bear out no rate
    def _review(self, clock: Clock, enough: int) -> None:
        count = len(self._steps)
        if abs(sum(self._steps) / count / self._usual - 1) < 0.01:  # as before, which is most often
            self._accept(self._usual)
            return
        self._due = count + (
            min(count, _WINDOW - count) if count < _WINDOW else max(_WINDOW, count // 4)
        )
        steps = np.array(self._steps)
        if count >= enough and not self._rises(clock, steps):
            return
        limit = max(timing.gap_limit(steps), clock.shortest_gap)
        regular = steps[(steps >= 0) & (steps <= max(limit, self._catch_up))]
        usual = _interval(regular, clock.unit) or timing.typical_step(steps)
        unit = self._unit(clock, usual)
        self._expected = 1 / (self._trained * unit) if self._trained and unit else math.nan
        if usual:
            early = 10 if count < _WINDOW and math.isnan(self._expected) else 1  # bursts may come
            self._limit = float(np.fmax(early * limit, timing.LONG_GAP * self._expected))
            self._back = -1.5 * usual
        if count < enough:
            return
        self._proven = True
        unchecked = self._stated is not None or not self._trained
        if unchecked or not unit or self._judge(clock, regular, unit, enough < _WINDOW):
            self._accept(usual or math.nan)

    def _accept(self, usual: float) -> None:
        self._usual, self._earlier, self._due = usual, self._steps[-_UNSTEADY:], _WINDOW
        self._steps.clear()

    def _rises(self, clock: Clock, steps: timing.Steps) -> bool:
        unproven = clock.doubtful and not self._proven
        if (steps > 0).mean() >= 0.9 if unproven else (steps < 0).mean() <= 0.2:
            return True
        if not unproven and self._stated is None:
            raise DataError(
                f"{clock.witness} steps back again and again; put the oldest line first, or give "
                "--rate to take the lines as they come"
            )
        self._useless = True
        return False

    def _unit(self, clock: Clock, usual: float) -> float | None:
        """Of the units that a bare number may have, the one that best fits the model's rate."""
        if clock.unit or not usual or not self._trained:
            return clock.unit
        guess = timing.unit(clock.name, np.array([self._last - usual, self._last]))[0]
        rate = self._trained
        if guess is None or not math.isfinite(usual):  # it counts rows
            return None
        return min([guess, *timing.UNIT_NAMES], key=lambda each: abs(np.log(usual * each * rate)))

    def _judge(self, clock: Clock, steps: timing.Steps, unit: float, ended: bool) -> bool:
        """Whether `steps` are enough to bear out the rate. Raises DataError if they refute it."""
        latest = steps[-_WINDOW:]
        middle = timing.typical_step(latest)
        steady = not clock.least_span and np.mean(np.abs(latest - middle) < middle / 2) > 0.9
        steady &= middle * _BURST > self._expected or (
            ended and not self._earlier and steps.max() < self._expected
        )
        usual = _interval(latest if steady else steps, unit)
        long = len(steps) >= (4 * _WINDOW if ended else _UNSTEADY)
        if not usual or steps.sum() < clock.least_span:
            return len(self._steps) > _MOST
        rate, error = 1 / (usual * unit), abs(self._expected / usual - 1)
        if error <= timing.TOLERANCE or not (steady or long or clock.least_span):
            return error <= timing.TOLERANCE
        if clock.binding and not (self._gestures and clock is PORT):
            self._require(rate, f"{clock.witness} shows", _ADVICE)
        if not self._told:
            self._told = True
            self._tell(f"Warning: {self._contrast(rate, f'{clock.witness} shows')}")
        return True

    def _require(self, rate: float, witness: str, advice: str) -> None:
        if self._trained and not abs(rate / self._trained - 1) <= _REFUSED:
            raise DataError(
                f"{self._contrast(rate, witness)}; set the sensor to that rate, or give a log to "
                f"`edgeres predict`, which resamples{advice}"
            )

    def _contrast(self, rate: float, witness: str) -> str:
        return (
            f"{witness} {rate:.3g} samples a second, but the model was trained on "
            f"{self._trained:.4g}"
        )


def _interval(steps: timing.Steps, unit: float | None) -> float | None:
    """Samples that come in bursts are timed from the start of one burst to that of another."""
    pauses = np.flatnonzero(steps > timing.LONG_GAP * timing.typical_step(steps))
    if len(pauses) > 1:
        return float(steps[pauses[0] : pauses[-1]].mean())
    return timing.interval(steps, unit)
