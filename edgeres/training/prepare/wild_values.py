"""Telling sentinels and glitches from real extremes, and keeping them out of a fit.

A wild value lies beyond a gap: nothing else in its channel comes near it. Real impacts rise and
ring down, and data that spans decades fills them, so neither leaves such a gap.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import EdgeresWarning

# What loggers write for "no reading": nines, and the ends of integer types.
_SENTINELS = np.array(
    [999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 999999, 9999999]
    + [2**bits - less for bits in (15, 16, 23, 24, 31, 32) for less in (0, 1)]
)
_HUGE = 1e30  # FLT_MAX, and the 9.9e37 of instruments
_SAMPLED_ROWS = 20_000
_BULK = 0.8  # this share of a channel is never wild
_LONGEST_BRIDGE = 10  # rows; a longer stretch of wild values ends a recording, as a gap does

# Given the sequence and the row of each suspect value: whether they tell what is to be learned.
Informative = Callable[[Array, Array], bool]


@dataclass(frozen=True)
class Wild:
    """One entry for each wild value."""

    sequences: Array
    rows: Array
    channels: Array

    def describe(
        self, data: Sequence[Array], names: Sequence[str], place: Callable[[int, int], str]
    ) -> str:
        """`place` puts a sequence and a row into words."""
        count, first = len(self.rows), np.lexsort((self.rows, self.sequences))[:5]
        lines = [f"Kept {count:,} wild value{'s' * (count > 1)} out of the fit:"]
        found = zip(self.sequences[first], self.rows[first], self.channels[first], strict=True)
        for index, row, channel in found:
            lines.append(
                f"  {place(index, row)}: {names[channel]} is {data[index][row, channel]:g}"
            )
        return "\n".join(lines + [f"  and {count - 5:,} more"] * (count > 5))


@dataclass(frozen=True)
class Piece:
    """The `rows` of the sequence `owner`, mended."""

    owner: int
    rows: slice
    values: Array


def find_wild(sequences: Sequence[Array], informative: Informative | None = None) -> Wild | None:
    total = sum(map(len, sequences))
    stride = -(-total // _SAMPLED_ROWS) | 1
    sample = np.concatenate([each[at % stride :: stride] for at, each in enumerate(sequences)])
    sample = sample if len(sample) else sequences[0]
    middle = np.median(sample, axis=0)
    bulk = np.quantile(np.abs(sample - middle), _BULK, axis=0)
    found = []
    for channel in range(len(middle)):
        own = _beyond_gap(sequences, channel, middle[channel], bulk[channel], total)
        if own and not (informative and informative(*own)):
            found.append(np.array([*own, np.full(len(own[0]), channel)]))
    return Wild(*np.concatenate(found, axis=1)) if found else None


def mend(sequences: Sequence[Array], wild: Wild | None) -> list[Piece]:
    """Bridge short stretches of wild values by a straight line, and cut the long ones out."""
    pieces = []
    touched = set() if wild is None else set(wild.sequences.tolist())
    for owner, samples in enumerate(sequences):
        if wild is None or owner not in touched:
            pieces.append(Piece(owner, slice(0, len(samples)), samples))
            continue
        own, samples, kept = wild.sequences == owner, samples.copy(), np.ones(len(samples), bool)
        for channel in np.unique(wild.channels[own]):
            bad = np.zeros(len(samples), bool)
            bad[wild.rows[own & (wild.channels == channel)]] = True
            for start, stop in stretches(bad):
                kept[start:stop] &= stop - start <= _LONGEST_BRIDGE and not bad.all()
            if not bad.all():
                good = samples[~bad, channel]
                line = np.interp(np.flatnonzero(bad), np.flatnonzero(~bad), good)
                samples[bad, channel] = np.round(line) if (good % 1 == 0).all() else line
        pieces += [Piece(owner, slice(a, b), samples[a:b]) for a, b in stretches(kept)]
    return pieces


def without_wild(
    sequences: Sequence[Array], names: Sequence[str], informative: Informative | None = None
) -> list[Piece]:
    """`sequences` mended, with a warning that says where."""
    if wild := find_wild(sequences, informative):
        text = wild.describe(sequences, names, "sequence {}, row {}".format)
        warnings.warn(text, EdgeresWarning, stacklevel=3)
    return mend(sequences, wild)


def stretches(flags: Array) -> list[list[int]]:
    """The start and the stop of each run of True."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges.reshape(-1, 2).tolist()


def _beyond_gap(
    sequences: Sequence[Array], channel: int, middle: float, bulk: float, total: int
) -> tuple[Array, Array] | None:
    """The sequences and rows of the most values that lie beyond a gap and look wild."""
    lengths = np.array([len(each) for each in sequences])
    column = np.concatenate([each[:, channel] for each in sequences])
    sizes = np.abs(column - middle)
    if sizes.max() <= 2 * bulk:
        return None
    levels = np.r_[bulk, np.unique(sizes[sizes > bulk])]
    for below in np.flatnonzero(levels[1:] >= 2 * levels[:-1]):
        places = np.flatnonzero(sizes > levels[below])
        gap = levels[below + 1] / levels[below] if levels[below] else None
        if _look_wild(np.unique(column[places]), places, gap, total):
            owners = np.searchsorted(np.cumsum(lengths), places, "right")
            return owners, places - (np.cumsum(lengths) - lengths)[owners]
    return None


def _look_wild(values: Array, places: Array, gap: float | None, total: int) -> bool:
    """The smaller the gap, the more else must speak against them. It is None above a constant."""
    sizes = np.abs(values)
    if (np.isin(sizes, _SENTINELS) | (sizes >= _HUGE)).all():
        return gap is not None or sizes.min() > 1000
    brief = len(places) <= 2 * (1 + np.count_nonzero(np.diff(places) > 1))
    if gap is None or not brief or len(places) > max(total / 50, 1):
        return False  # a switch, or a machine that is off at times
    lone, repeated = len(places) <= max(3, total / 10_000), len(values) <= 2
    return gap >= (4 if lone else 8 if repeated else 500)
