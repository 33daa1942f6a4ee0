"""The one comparison of an export's outputs with the reference, for C and for graphs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import ExportError

TOLERANCE = 0.01  # of an output's spread

# An output that hardly moves is still allowed two float32 roundings of its own size.
_LEAST_SPREAD = 2 * float(np.finfo(np.float32).eps) / TOLERANCE


@dataclass(frozen=True)
class Difference:
    """One value that differs. All places count from 0."""

    sequence: int
    step: int
    output: int
    expected: float
    actual: float

    def __str__(self) -> str:
        return (
            f"output {self.output} at step {self.step} of sequence {self.sequence} "
            f"is {self.actual:.10g}, not {self.expected:.10g}"
        )


@dataclass(frozen=True)
class Agreement:
    """How closely an export follows the reference."""

    values: int  # how many were compared
    error: float  # the largest, as a share of the output's spread
    labels: int  # how many were compared: one a step for a classifier, else none
    labels_kept: int
    must_be_exact: bool
    first_difference: Difference | None

    @property
    def bit_exact(self) -> bool:
        return self.first_difference is None

    @property
    def ok(self) -> bool:
        if self.must_be_exact:
            return self.bit_exact
        return self.error <= TOLERANCE and self.labels_kept == self.labels

    def __str__(self) -> str:
        if self.bit_exact:
            return f"all {self.values:,} values are bit-exact"
        if self.must_be_exact:
            return f"not bit-exact: {self.first_difference}"
        text = f"{self.values:,} values differ by at most {100 * self.error:.2g}% of their spread"
        if self.labels_kept < self.labels:
            return (
                f"{text}, and {self.labels - self.labels_kept:,} of {self.labels:,} labels change"
            )
        return f"{text}, and every label is kept" if self.labels else text


def compare(
    expected: Sequence[Array], actual: Sequence[Array], *, exact: bool, classify: bool
) -> Agreement:
    """Compare the (time, outputs) of each sequence, both raw or both in the user's units.

    The spread of an output is the range of its expected values; a classifier's scores share one.
    The label at the end of a sequence must be the same. Before the end, scores cross as evidence
    comes in, so there a label may give way to one that trailed by less than the allowed error.
    """
    shapes = [[np.shape(each) for each in side] for side in (expected, actual)]
    if shapes[0] != shapes[1]:
        raise ExportError(f"the export gave outputs of shapes {shapes[1]}, not {shapes[0]}")
    ends = np.cumsum([len(each) for each in expected])
    if not ends.any():
        raise ExportError("there are no samples to check the export on; give some data")
    wanted, got = (np.concatenate(side).astype(np.float64) for side in (expected, actual))
    axis = None if classify else 0
    floor = _LEAST_SPREAD * np.abs(wanted).max(axis=axis) + np.finfo(np.float32).tiny
    spread = np.maximum(np.ptp(wanted, axis=axis), floor)
    error = np.nan_to_num(np.abs(got - wanted) / spread, nan=np.inf, posinf=np.inf).max()

    kept = np.zeros(0, bool)
    if classify:
        chosen = got.argmax(axis=1)
        kept = wanted.max(axis=1) - wanted[np.arange(len(got)), chosen] <= TOLERANCE * spread
        kept[ends - 1] = (chosen == wanted.argmax(axis=1))[ends - 1]

    first = None
    if (differs := got != wanted).any():
        row, output = divmod(int(differs.argmax()), got.shape[1])
        sequence = int(np.searchsorted(ends, row, side="right"))
        step = row - int(ends[sequence]) + len(expected[sequence])
        first = Difference(
            sequence, step, output, wanted[row, output].item(), got[row, output].item()
        )
    return Agreement(got.size, float(error), len(kept), int(kept.sum()), exact, first)
