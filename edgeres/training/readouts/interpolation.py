"""Making a readout interpolate between the few levels that a channel showed in training.

A valve that was only ever shut or open leaves a model free to do anything at 0.45. Of the readouts
that fit about equally well, this penalty picks the one that goes straight from level to level.
"""

from collections.abc import Sequence

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.program import Program
from edgeres.core.reference import new_state
from edgeres.kernels import fastest_runner

_FEW_LEVELS = 5
_STEPS = 2000
_SHARES = (0.25, 0.5, 0.75)


def stepped_channels(sequences: Sequence[Array]) -> tuple[int, ...]:
    """The channels that take only a few values, but more than one."""
    sample = np.concatenate([each[:: len(each) // 1000 + 1] for each in sequences[:100]])
    levels = 1 + np.count_nonzero(np.diff(np.sort(sample, axis=0), axis=0), axis=0)
    return tuple(np.flatnonzero((levels > 1) & (levels <= _FEW_LEVELS)).tolist())


def bends(program: Program, sequences: Sequence[Array], channels: Sequence[int]) -> Array:
    """Rows of features: those of a blend of two runs, less the blend of their features.

    The runs differ only in `channels`, which the second takes from another time.
    """
    runner = fastest_runner(program)
    first = np.concatenate([each[:_STEPS] for each in sequences[: _STEPS // 20]])[:_STEPS]
    second = first.copy()
    second[:, channels] = np.roll(first[:, channels], len(first) // 3, axis=0)
    ends = [runner.features(each, new_state(program)) for each in (first, second)]
    return np.concatenate(
        [
            runner.features(first + share * (second - first), new_state(program))
            - (ends[0] + share * (ends[1] - ends[0]))
            for share in _SHARES
        ]
    )
