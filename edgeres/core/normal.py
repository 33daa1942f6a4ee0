"""What an anomaly detector takes for normal, and how it learns more: integers, fixed memory.

This is the reference for `learn` in the C header, whose struct holds the bytes of `to_bytes`.
"""

import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from edgeres.core.alarms import raw_threshold, worst_channels
from edgeres.core.arithmetic import arithmetic_for
from edgeres.core.arrays import Array
from edgeres.core.errors import DataError, EdgeresError
from edgeres.core.formats import INT16_MAX, round_divide
from edgeres.core.program import Program
from edgeres.core.readouts import DistanceReadout
from edgeres.core.step import distance_parts, distances

SLOTS = 16
TRAINED_SLOTS = 12  # training leaves the others free for a device to fill


def model_tag(program: Program) -> int:
    """32 bits that tell this detector's learned bytes from another's, and from erased flash."""
    return zlib.crc32(program.readout.weights.astype("<i2").tobytes())


@dataclass(eq=False)
class Normal:
    """Up to SLOTS prototypes of a Q15 detector's features. The slots in use come first.

    Each prototype is the mean of the `counts` points that it took in. Counts stop at 32,767,
    where a prototype all but stands still; the trained ones start there. Its `slack` is taken off
    every distance to it, so that a normal too varied for the slots can still be learned.
    """

    program: Program
    slack: Array  # (SLOTS,)
    counts: Array  # (SLOTS,)
    points: Array  # (SLOTS, features)

    @classmethod
    def blank(cls, program: Program) -> Self:
        if not program.fixed or not isinstance(program.readout, DistanceReadout):
            raise EdgeresError("only an anomaly detector in q15 can learn what is normal")
        points = np.zeros((SLOTS, program.network.feature_count), np.int64)
        return cls(program, np.zeros(SLOTS, np.int64), np.zeros(SLOTS, np.int64), points)

    @classmethod
    def trained(cls, program: Program) -> Self:
        normal, prototypes = cls.blank(program), program.distance.prototypes
        normal.counts[: len(prototypes)], normal.points[: len(prototypes)] = INT16_MAX, prototypes
        return normal

    @classmethod
    def from_bytes(cls, program: Program, content: bytes) -> Self:
        normal = cls.blank(program)
        blank = normal.to_bytes()
        if len(content) != len(blank) or content[:4] != blank[:4]:
            raise DataError("these bytes were not learned by this detector, or are cut off")
        normal.slack[:] = np.frombuffer(content, "<i4", SLOTS, offset=4)
        values = np.frombuffer(content, "<i2", offset=4 + 4 * SLOTS)
        normal.counts[:], normal.points[:] = values[:SLOTS], values[SLOTS:].reshape(SLOTS, -1)
        if (normal.counts[: normal.used] < 1).any() or (normal.slack < 0).any():
            raise DataError("the learned bytes are damaged; learn again")
        return normal

    def to_bytes(self) -> bytes:
        """Little-endian: the model's uint32 tag, int32 slack, int16 counts and int16 points."""
        tag = model_tag(self.program).to_bytes(4, "little")
        values = np.concatenate([self.counts, self.points.ravel()]).astype("<i2")
        return b"".join([tag, self.slack.astype("<i4").tobytes(), values.tobytes()])

    @property
    def used(self) -> int:
        return int(np.count_nonzero(self.counts))

    def score(self, point: Array) -> int:
        """The raw output for the features `point`. With nothing learned, it is the largest."""
        excess = self._distances(point) - self.slack[: self.used]
        return max(int(excess.min(initial=self.program.readout.high[0])), 0)

    def blame(self, points: Array) -> Array:
        """`worst_channels` for rows of features, by what was learned."""
        used = self.used
        return worst_channels(self.program, points, self.points[:used], self.slack[:used])

    def learn(self, point: Array) -> None:
        """Take the features `point` as normal.

        Within 3/4 of the threshold it joins the nearest prototype. Otherwise it starts a new one.
        With no slot free, the closest two merge to make room. If it is closer than they are, it
        joins the nearest all the same, whose slack then grows by a quarter of what was lacking.
        """
        point, threshold = point.astype(np.int64), raw_threshold(self.program)
        near, slot = threshold - (threshold >> 2), self.used
        if slot:
            excess = self._distances(point) - self.slack[:slot]
            nearest = int(excess.argmin())
            if excess[nearest] <= near:
                self._merge(nearest, point, 1)
                return
            if slot == SLOTS:
                gap, kept, slot = self._closest_pair()
                if excess[nearest] <= gap:
                    self.slack[nearest] += (excess[nearest] - near) >> 2
                    self._merge(nearest, point, 1)
                    return
                self._merge(kept, self.points[slot], int(self.counts[slot]))
                self.slack[kept] = max(self.slack[kept], self.slack[slot])
        self.slack[slot], self.counts[slot], self.points[slot] = 0, 1, point

    def _distances(self, point: Array) -> Array:
        arithmetic, row = arithmetic_for(self.program), point.astype(np.int64)[None]
        parts = distance_parts(arithmetic, row, self.points[: self.used])
        return np.asarray(distances(arithmetic, parts)[:, 0])

    def _closest_pair(self) -> tuple[int, int, int]:
        """The least distance and its two slots; of equal pairs the first, row by row."""
        gaps = np.array([self._distances(point) for point in self.points])
        first, second = np.triu_indices(SLOTS, 1)
        pair = gaps[first, second].argmin()
        return int(gaps[first[pair], second[pair]]), int(first[pair]), int(second[pair])

    def _merge(self, slot: int, point: Array, count: int) -> None:
        total = int(self.counts[slot]) + count
        self.points[slot] += round_divide((point - self.points[slot]) * count, total)
        self.counts[slot] = min(total, INT16_MAX)
