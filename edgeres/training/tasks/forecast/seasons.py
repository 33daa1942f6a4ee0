"""Finding the period of a series."""

import numpy as np

from edgeres.core.arrays import Array

_STEPS = 2**15
_LONGEST = 1024


def find_season(values: Array) -> int:
    """The shortest lag at which the steps of `values` (time, channels) best repeat, or 1."""
    moves = np.diff(values[-_STEPS:], axis=0)
    moves = moves - moves.mean(axis=0)
    power = np.abs(np.fft.rfft(moves, 2 * len(moves), axis=0)) ** 2
    products = np.fft.irfft(power, axis=0)[: min(_LONGEST, len(moves) // 4) + 2]
    varying = products[0] > 0
    if not varying.any() or len(products) < 4:
        return 1
    likeness = (products[:, varying] / products[0, varying]).mean(axis=1)
    middle = likeness[2:-1]
    peaks = np.where((middle > likeness[1:-2]) & (middle >= likeness[3:]), middle, 0)
    chance = 5 / np.sqrt(len(moves))
    return int(np.argmax(peaks >= 0.8 * peaks.max())) + 2 if peaks.max() > chance else 1
