"""Bringing recordings to one sample rate."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from edgeres.core.errors import DataError
from edgeres.data.dataset import Floats, Recording, as_array, spell_rate
from edgeres.data.notes import Notes

TOLERANCE = 0.05  # the oscillators of two sensors of one type differ by a few percent
# Beyond these, too much of the signal was never recorded, or the unit of time is wrong.
MOST_UP, MOST_DOWN = 4, 50
Timed = tuple[Recording, float | None]  # with the rate that its own stamps give


def at_one_rate(
    timed: Sequence[Timed],
    stated: float | None,
    required: float | None,
    notes: Notes,
) -> tuple[list[Recording], float | None]:
    """The recordings at the `required` rate, else at their usual one; and that rate.

    The user's `stated` rate overrides the stamps, unless some bear it out: then the others really
    differ.
    """
    if stated is not None and not any(rate and _agree(rate, stated) for _, rate in timed):
        measured = [(each, rate) for each, rate in timed if rate]
        usual = _usual(measured)
        # Stamps of the wrong scale still show that one recording is faster than another.
        timed = [
            (each, stated * (rate / usual if rate and usual and _near(rate, usual) else 1))
            for each, rate in timed
        ]
    elif stated is not None:
        timed = [(each, rate if rate and _near(rate, stated) else stated) for each, rate in timed]
    goal = required or stated or _usual([(each, rate) for each, rate in timed if rate])
    recordings = []
    for recording, rate in timed:
        if goal and not rate:
            notes.add(f"No rate of its own, taken as {spell_rate(goal)}", recording.file)
        elif goal and rate and not _agree(rate, goal):
            if not _near(rate, goal):
                raise DataError(
                    f"{recording.source} is sampled at {spell_rate(rate)}, too far from "
                    f"{spell_rate(goal)} to resample; record it again, or give its true rate "
                    "with --rate"
                )
            notes.add(f"Resampled from {rate:.3g} Hz to {spell_rate(goal)}", recording.file)
            recording = _resampled(recording, goal / rate)
        recordings.append(recording)
    return recordings, goal


def _agree(rate: float, goal: float) -> bool:
    return abs(rate - goal) <= TOLERANCE * goal


def _near(rate: float, goal: float) -> bool:
    return goal / MOST_UP <= rate * (1 + TOLERANCE) and rate <= goal * MOST_DOWN


def _usual(timed: Sequence[tuple[Recording, float]]) -> float | None:
    """The rate of the median sample, to the digits that stamps can give."""
    if not timed:
        return None
    ordered = sorted((rate, len(recording.values)) for recording, rate in timed)
    steps = np.cumsum([length for _, length in ordered])
    return float(f"{ordered[int(np.searchsorted(steps, steps[-1] / 2))][0]:.6g}")


def _resampled(recording: Recording, factor: float) -> Recording:
    from scipy.signal import resample_poly

    ratio = Fraction(factor).limit_denominator(250)

    def resample(series: Floats) -> Floats:
        if len(series) == 1:
            return series
        # The filter's gain ripples by 0.1%, which on a large offset would drown the signal.
        level = series.mean(axis=0)
        up, down = ratio.numerator, ratio.denominator
        return np.ascontiguousarray(resample_poly(series - level, up, down, padtype="edge") + level)

    values = resample(recording.values)
    nearest = np.rint(np.arange(len(values)) / float(ratio)).astype(np.int64)
    return replace(
        recording,
        values=values,
        targets=None if recording.targets is None else resample(recording.targets),
        rows=as_array(recording.rows).take(nearest, mode="clip"),
    )
