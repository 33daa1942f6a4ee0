"""Which channels leave their range as time goes on, so that a model must read their changes."""

from collections.abc import Sequence

import numpy as np

from edgeres.core.arrays import Array
from edgeres.training.prepare.wild_values import Piece, find_wild, stretches

_BLOCKS, _FEWEST_BLOCKS = 32, 8
_MOST_RECORDINGS = 200
_MANY = 5  # recordings, from which on it shows whether they come back to one range
_MOST = 0.6  # of the steps must lie in recordings that trend


def find_trends(sequences: Sequence[Array]) -> tuple[Array, Array]:
    """For each channel: whether it climbs or falls steadily, and whether it at least wanders.

    Both go by the medians of blocks of each recording, which neither noise nor a season moves.
    """
    long = [each for each in sequences if len(each) >= 2 * _FEWEST_BLOCKS]
    long = long[:: len(long) // _MOST_RECORDINGS + 1]
    if not long:
        return (never := np.zeros(sequences[0].shape[1], bool)), never
    rising, falling, wandering = (
        np.average([_course(each) for each in long], axis=0, weights=list(map(len, long))) > _MOST
    )
    apart = np.ones_like(rising)
    if len(long) >= _MANY:
        between = np.var([each.mean(axis=0) for each in long], axis=0)
        apart = between > np.mean([each.var(axis=0) for each in long], axis=0)
    steady = (rising | falling) & apart
    return steady, steady | (wandering & apart)


def cut_at_jumps(pieces: Sequence[Piece], trends: Array) -> list[Piece]:
    """End a piece where a counter was reset or dropped out: that change is no measurement."""
    long = [each for each in pieces if len(each.values) > 1]
    wild = trends.any() and find_wild([np.diff(each.values[:, trends], axis=0) for each in long])
    if not wild:
        return list(pieces)
    cut = []
    for index, piece in enumerate(long):
        joined = np.ones(len(piece.values) - 1, bool)
        joined[wild.rows[wild.sequences == index]] = False
        for start, stop in stretches(joined):
            rows = slice(piece.rows.start + start, piece.rows.start + stop + 1)
            cut.append(Piece(piece.owner, rows, piece.values[start : stop + 1]))
    return cut


def _course(samples: Array) -> Array:
    """(3, channels): whether each rises, falls, and wanders."""
    blocks = min(_BLOCKS, len(samples) // 2)
    size = len(samples) // blocks
    thinned = samples[: blocks * size].reshape(blocks, size, -1)[:, :: size // 512 | 1]
    levels = np.median(thinned, axis=1)
    moves, variance = np.diff(levels, axis=0), levels.var(axis=0)
    matters = np.ptp(levels, axis=0) > thinned.std(axis=(0, 1)) / 2
    time = np.arange(blocks) - (blocks - 1) / 2
    slope = time @ (levels - levels.mean(axis=0)) / (time @ time)
    # A random walk lies this close to a line about once in a hundred.
    straight = slope**2 * time.var() > 0.95 * variance
    up, down = (moves > 0).mean(axis=0), (moves < 0).mean(axis=0)
    rising = (straight & (slope > 0)) | ((up > 0.5) & (down < 0.1))  # a counter may rest or reset
    falling = (straight & (slope < 0)) | ((down > 0.5) & (up < 0.1))
    wandering = (moves**2).mean(axis=0) < variance / 2  # 2 × the variance if blocks are unrelated
    return np.asarray(np.array([rising, falling, wandering]) & matters)
