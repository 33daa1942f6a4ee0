"""What an anomaly detector takes for normal, and how it learns more: integers, fixed memory.

This is the reference for `learn` in the C header, whose struct holds the bytes of `to_bytes`.
"""

import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import DataError, EdgeresError
from edgeres.core.formats import INT16_MAX, round_divide
from edgeres.core.program import Program

SLOTS = 16
TRAINED_SLOTS = 12  # training leaves the others free for a device to fill


def raw_threshold(program: Program) -> int:
    """The largest raw Q15 score that is no alarm. A decoded score is an alarm if above 1."""
    return int(1 / program.readout.scale[0])


def model_tag(program: Program) -> int:
    """32 bits that tell this detector's learned bytes from another's, and from erased flash."""
    return zlib.crc32(program.readout.weights.astype("<i2").tobytes())


@dataclass(eq=False)
class Normal:
    """Up to SLOTS prototypes of a Q15 detector's features. The slots in use come first.

    Each prototype is the mean of the `counts` points that it took in. Counts stop at 32,767,
    where a prototype all but stands still; the trained ones start there.
    """

    program: Program
    counts: Array  # (SLOTS,)
    points: Array  # (SLOTS, features)

    @classmethod
    def blank(cls, program: Program) -> Self:
        if not program.fixed or program.readout.prototypes is None:
            raise EdgeresError("only an anomaly detector in q15 can learn what is normal")
        shape = (SLOTS, program.network.feature_count)
        return cls(program, np.zeros(SLOTS, np.int64), np.zeros(shape, np.int64))

    @classmethod
    def trained(cls, program: Program) -> Self:
        normal, prototypes = cls.blank(program), program.readout.prototypes
        assert prototypes is not None
        normal.counts[: len(prototypes)], normal.points[: len(prototypes)] = INT16_MAX, prototypes
        return normal

    @classmethod
    def from_bytes(cls, program: Program, content: bytes) -> Self:
        normal = cls.blank(program)
        blank = normal.to_bytes()
        if len(content) != len(blank) or content[:4] != blank[:4]:
            raise DataError("these bytes were not learned by this detector, or are cut off")
        values = np.frombuffer(content, "<i2", offset=4)
        normal.counts[:], normal.points[:] = values[:SLOTS], values[SLOTS:].reshape(SLOTS, -1)
        if (normal.counts[: normal.used] < 1).any():
            raise DataError("the learned bytes are damaged; learn again")
        return normal

    def to_bytes(self) -> bytes:
        """Little-endian: the model's uint32 tag, then the counts and the points as int16."""
        values = np.concatenate([self.counts, self.points.ravel()]).astype("<i2")
        return model_tag(self.program).to_bytes(4, "little") + values.tobytes()

    @property
    def used(self) -> int:
        return int(np.count_nonzero(self.counts))

    def score(self, point: Array) -> int:
        """The raw output for the features `point`. With nothing learned, it is the largest."""
        return int(self._distances(point).min(initial=self.program.readout.high[0]))

    def learn(self, point: Array) -> None:
        """Take the features `point` as normal.

        Within 3/4 of the threshold it joins the nearest prototype. Otherwise it starts a new one.
        With no slot free, the closest two merge to make room, unless it is closer than they are.
        """
        point, threshold = point.astype(np.int64), raw_threshold(self.program)
        slot = self.used
        if slot:
            distances = self._distances(point)
            nearest = int(distances.argmin())
            if distances[nearest] <= threshold - (threshold >> 2):
                self._merge(nearest, point, 1)
                return
            if slot == SLOTS:
                gap, kept, slot = self._closest_pair()
                if distances[nearest] <= gap:
                    self._merge(nearest, point, 1)
                    return
                self._merge(kept, self.points[slot], int(self.counts[slot]))
        self.counts[slot], self.points[slot] = 1, point

    def _distances(self, point: Array) -> Array:
        """The weights sum to at most 32,767, so a distance fits int32."""
        gaps = np.abs(self.points[: self.used] - point.astype(np.int64))
        return np.asarray(gaps @ self.program.readout.weights[:, 0])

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
