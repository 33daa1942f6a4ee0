"""One value, or one row of values, for each recording."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import DataError
from edgeres.training.evaluation.folds import FOLDS
from edgeres.training.evaluation.residuals import Errors
from edgeres.training.pooled.learning import Learned, PooledJob
from edgeres.training.prepare.arguments import Names, as_series
from edgeres.training.settings import Settings
from edgeres.training.tasks.classify.examples import Examples, joined

_FEW_RECORDINGS, _PIECES, _SHORTEST_PIECE = 20, 120, 128
_STREAM_ROWS, _STREAM_STEPS = 500, 2_000_000
_STREAM_ERROR, _NEGLIGIBLE = 1.1, 0.005  # times the loss without the stream; of the variance


def has_one_row_each(targets: Any, samples: Sequence[Array]) -> bool:
    """Whether `targets` has a number or a row for each of `samples`, rather than for each step."""
    rows = targets.to_numpy() if hasattr(targets, "to_numpy") else targets
    if not hasattr(rows, "__len__") or len(rows) != len(samples):
        return False
    shapes = {np.shape(row) for row in rows}
    if len(shapes) > 1 or len(shape := shapes.pop()) > 1:
        return False
    # A row that is nearly as long as the series was meant to have a target for each step.
    return not shape or hasattr(targets, "columns") or 2 * shape[0] <= max(map(len, samples))


def as_values(targets: Any, count: int) -> tuple[Array, Names, bool]:
    """(recordings, outputs), the names of the columns, and whether there was no column axis."""
    values, names = as_series(targets, "the table of targets")
    if len(values) != count:
        raise DataError(f"there are {count} recordings but {len(values)} targets")
    return values, names, np.ndim(targets) == 1


def constant_in_each(targets: Sequence[Array]) -> bool:
    """Whether targets that came row for row stay the same throughout each of several recordings."""
    firsts = np.array([each[0] for each in targets])
    reach = np.ptp(firsts, axis=0)  # resampling leaves a constant a little uneven
    return bool(reach.any()) and all(
        (np.ptp(each, axis=0) <= 1e-6 * reach).all() for each in targets
    )


def as_examples(samples: Sequence[Array], owners: Array, groups: Array) -> Examples:
    """The recordings, whose "class" is their row of the values. A few long ones are cut up.

    Those pieces stay together in validation, unless there are fewer recordings than folds.
    """
    if len(samples) < _FEW_RECORDINGS:
        length = max(sum(map(len, samples)) // _PIECES, _SHORTEST_PIECE)
        counts = [max(len(each) // length, 1) for each in samples]
        cut = zip(samples, counts, strict=True)
        samples = [piece for each, count in cut for piece in np.array_split(each, count)]
        owners, groups = owners.repeat(counts), groups.repeat(counts)
    if len(samples) < FOLDS:
        raise DataError(
            f"one value for each recording takes at least {FOLDS} recordings, or fewer that are "
            f"long; there are {len(samples)}"
        )
    apart = len(np.unique(groups)) >= FOLDS
    return Examples.cut(samples, owners, groups if apart else np.arange(len(samples)))


def learn(job: PooledJob) -> Learned:
    """Also from the recordings joined into a stream, unless that does clearly worse on cut ones.

    Otherwise the readout leans on how the units start after a reset, which a stream leaves behind.
    """
    memory, problem = 1 << job.parts.memory_bits, job.problem
    some = problem.sample(min(_STREAM_ROWS, max(_STREAM_STEPS // (3 * memory), 1))).examples
    streamed = replace(job, copies=joined(some, memory, problem.seed))
    apart, together = (  # a search or a budget would only repeat the comparison slowly
        replace(each, settings=Settings(jobs=job.settings.jobs), budget=None).validate().recipe.loss
        for each in (job, streamed)
    )
    return (streamed if together <= _STREAM_ERROR * apart + _NEGLIGIBLE else job).learn()


def recording_errors(predicted: Array, truth: Array) -> Errors:
    errors, none = np.abs(predicted - truth), np.zeros(truth.shape[1])
    return Errors(0, (errors**2).mean(axis=0), errors.mean(axis=0), truth.var(axis=0), none, none)
