"""Sensors are worn crooked, so training also sees its three-axis channels turned."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import EdgeresError
from edgeres.text.columns import words_of

USUAL_TILT, ANY_TILT = 15, 180  # degrees
_BEYOND = 1.6  # copies are turned up to so many times the tilt, so that it lies well inside
_AXIS = re.compile(
    r"(?P<before>|.* |a|g|m|w|acc|accel|gyr|gyro|mag)(?P<axis>[xyz])(?P<after>| .*|acc|gyro|mag)"
)


@dataclass(frozen=True)
class Tilt:
    axes: tuple[tuple[int, int, int], ...]  # the x, y and z channel of each sensor
    zeros: Array  # for each sensor, its reading for no force
    degrees: float

    @classmethod
    def of(
        cls, sequences: Sequence[Array], names: Sequence[str] | None, degrees: float | None
    ) -> "Tilt | None":
        """By default only for channels that are named as axes, or that show gravity."""
        if degrees == 0:
            return None
        some = sequences[:: len(sequences) // 200 + 1]
        means, width = np.array([each.mean(axis=0) for each in some]), some[0].shape[1]
        spread = np.concatenate([each[:: len(each) // 50 + 1] for each in some]).std(axis=0)
        axes = _named_axes(names or ())
        triples = [(at, at + 1, at + 2) for at in range(0, width, 3)] if width % 3 == 0 else []
        if not axes and (
            degrees or (not names and any(_gravity(means[:, e], spread[list(e)]) for e in triples))
        ):
            axes = triples
        if degrees and not axes:
            raise EdgeresError("tilt needs three-axis channels; name them like acc_x, acc_y, acc_z")
        zeros = [_zero(means[:, each].mean(axis=0), spread[list(each)]) for each in axes]
        return cls(tuple(axes), np.array(zeros), degrees or USUAL_TILT) if axes else None

    def turned(self, samples: Array, random: np.random.Generator) -> Array:
        """All sensors turned alike, about a random axis."""
        from scipy.spatial.transform import Rotation

        vector = random.standard_normal(4)
        if self.degrees * _BEYOND >= ANY_TILT:
            rotation = Rotation.from_quat(vector)
        else:
            angle = np.radians(self.degrees * _BEYOND) * random.uniform() ** 0.5
            rotation = Rotation.from_rotvec(angle * vector[:3] / np.linalg.norm(vector[:3]))
        samples, matrix = samples.copy(), rotation.as_matrix()
        for axes, zero in zip(self.axes, self.zeros, strict=True):
            samples[:, axes] = (samples[:, axes] - zero) @ matrix + zero
        return samples


def _named_axes(names: Sequence[str]) -> list[tuple[int, int, int]]:
    sensors: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for channel, name in enumerate(names):
        if match := _AXIS.fullmatch(" ".join(words_of(name))):
            sensors[match["before"], match["after"]][match["axis"]] = channel
    return [(each["x"], each["y"], each["z"]) for each in sensors.values() if len(each) == 3]


def _gravity(means: Array, spread: Array) -> bool:
    """Whether the recordings' mean vectors all have about one length, which is no small one."""
    lengths = np.linalg.norm(means, axis=1)
    return bool(lengths.std() < 0.1 * lengths.mean() and lengths.mean() > spread.max() / 2)


def _zero(mean: Array, spread: Array) -> float:
    """An analogue sensor reads half its supply on the axes that gravity leaves alone."""
    offset = (mean > 2 * spread).all() and mean.max() < 2 * mean.min()
    return float(np.median(mean)) if offset else 0.0
