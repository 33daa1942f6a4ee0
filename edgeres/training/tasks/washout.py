"""How many steps after a reset a readout for each step leaves unfitted."""

from collections.abc import Sequence

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.program import Program
from edgeres.core.reference import new_state
from edgeres.kernels import fastest_runner
from edgeres.training.readouts.regression import Series
from edgeres.training.readouts.ridge import Moments

LONGEST_WASHOUT = 100
_FREE, _MOST = 20, 4  # a twentieth of a typical recording is not missed, and a quarter is the most
_PROBED_STEPS = 20_000
_WORSE = 1.5  # times the squared error of later steps


def typical_length(sequences: Sequence[Array]) -> int:
    """Half of all steps lie in recordings at least this long."""
    lengths = np.sort([len(each) for each in sequences])
    return int(lengths[np.searchsorted(np.cumsum(lengths), lengths.sum() / 2)])


def free_washout(sequences: Sequence[Array]) -> int:
    """The washout that costs next to no data."""
    return min(LONGEST_WASHOUT, typical_length(sequences) // _FREE)


def choose_washout(series: Sequence[Series], program: Program) -> int:
    """The free washout, or a longer one if the steps after it still cannot be predicted.

    `series` have targets from their first step on. A readout is fitted on all of them. Where it
    errs much more than later on, the answer rests on a past that the recordings do not hold.
    """
    sequences = [each.samples for each in series]
    free, most = free_washout(sequences), min(LONGEST_WASHOUT, typical_length(sequences) // _MOST)
    long = [each for each in series if len(each.targets) > 2 * most]
    if free == most or not long:
        return free
    runner, steps = fastest_runner(program), min(len(each.targets) for each in long)
    long = long[:: -(-len(long) * steps // _PROBED_STEPS)]
    rows = np.concatenate([runner.features(e.samples[:steps], new_state(program)) for e in long])
    targets = np.concatenate([each.targets[:steps].reshape(steps, -1) for each in long])
    targets = (targets - targets.mean(axis=0)) / np.maximum(targets.std(axis=0), 1e-30)
    solution = Moments.of(rows.astype(np.float64), targets).solve(1e-7 * len(rows))
    errors = (rows @ solution[1:] + solution[0] - targets) ** 2
    course = errors.reshape(len(long), steps, -1).mean(axis=(0, 2))
    settled = np.flatnonzero(course[free:most] <= _WORSE * course[most:].mean())
    return free + int(settled[0]) if len(settled) else most
