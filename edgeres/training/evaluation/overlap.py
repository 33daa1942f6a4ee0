"""Finding recordings that share samples: copies, excerpts, and windows that overlap."""

from collections.abc import Sequence

import numpy as np

from edgeres.core.arrays import Array

_WINDOW = 32  # rows that must be equal; a shorter recording must be equal as a whole
_SPARSE = 7  # one window in eight is compared, picked by its own content
_MIX = np.uint64(0x9E3779B97F4A7C15)


def sharing_groups(sequences: Sequence[Array], groups: Array) -> Array:
    """`groups`, numbered from 0, with those merged whose recordings share samples."""
    from scipy.sparse import coo_array, csgraph

    marks, owners = _marks(sequences)
    order = np.argsort(marks, kind="stable")
    same, owners = np.flatnonzero(np.diff(marks[order]) == 0), groups[owners[order]]
    pairs, size = (owners[same], owners[same + 1]), int(groups.max()) + 1
    labels = csgraph.connected_components(
        coo_array((np.ones(len(same)), pairs), (size, size)), False
    )[1]
    return np.asarray(np.unique(labels[groups], return_inverse=True)[1])


def found_in(sequences: Sequence[Array], others: Sequence[Array]) -> Array:
    """For each of `sequences`, whether it shares samples with one of `others`."""
    marks, owners = _marks(sequences)
    return np.isin(np.arange(len(sequences)), owners[np.isin(marks, _marks(others)[0])])


def _marks(sequences: Sequence[Array]) -> tuple[Array, Array]:
    """Hashes of each whole sequence and of some of its windows, and the sequence of each.

    Windows that hardly move, such as rest or padding, may be equal by chance and are left out.
    """
    lengths = np.array([len(each) for each in sequences])
    rows, starts = (
        np.concatenate([_row_hashes(each) for each in sequences]),
        np.cumsum(lengths) - lengths,
    )
    owners = np.repeat(np.arange(len(sequences), dtype=np.int32), lengths)
    pairs = _stirred(rows[1:] + rows[:-1] * _MIX)  # so that the order of the rows counts
    sums = np.cumsum(np.r_[np.uint64(0), pairs])
    new = np.ones(len(rows), bool)
    for lag in range(1, 9):
        new[lag:] &= rows[lag:] != rows[:-lag]
    fresh, span = np.cumsum(new, dtype=np.int32), _WINDOW - 1
    windows = sums[span:] - sums[:-span]
    kept = (owners[span:] == owners[:-span]) & (fresh[span:] - fresh[:-span] > span // 2)
    kept &= (windows >> np.uint64(40)) & np.uint64(_SPARSE) == 0
    moving = np.flatnonzero([(each != each[0]).any() for each in sequences])
    wholes = (sums[starts + lengths - 1] - sums[starts])[moving]
    return np.r_[wholes, windows[kept]], np.r_[moving, owners[span:][kept]]


def _row_hashes(samples: Array) -> Array:
    bits = np.ascontiguousarray(samples, np.float32).view(np.uint32).astype(np.uint64)
    return np.asarray(bits @ np.cumprod(np.full(samples.shape[1], _MIX)))


def _stirred(values: Array) -> Array:
    values = (values ^ (values >> np.uint64(29))) * _MIX
    return np.asarray(values ^ (values >> np.uint64(32)))
