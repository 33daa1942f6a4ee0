"""Choosing how samples are centred, scaled and clipped, from the training data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import DataError
from edgeres.core.formats import INT16_MAX
from edgeres.core.network import Encoding

# All channels share one range, counted in spreads. So that one spiky channel cannot take the
# others' resolution, a channel's spread is at least this share of its largest deviation.
_LEAST_SPREAD = 1 / 16
_LARGEST, _SMALLEST = 1e30, 1e-30  # well inside float32


@dataclass(frozen=True)
class Summary:
    """Each channel's statistics over all samples."""

    mean: Array
    deviation: Array
    low: Array
    high: Array
    whole: Array


def summarise(sequences: Sequence[Array]) -> Summary:
    origin = sequences[0][0]  # sums of differences from it do not cancel under a large offset
    total, squares = np.zeros_like(origin), np.zeros_like(origin)
    low, high, whole = origin, origin, np.ones(len(origin), bool)
    for chunk in _by_channel(sequences):
        low, high = np.minimum(low, chunk.min(axis=1)), np.maximum(high, chunk.max(axis=1))
        if max(high.max(), -low.min()) > _LARGEST:
            raise DataError(f"the data holds values beyond ±{_LARGEST:g}; remove or rescale them")
        if whole.any():
            whole &= (chunk == np.floor(chunk)).all(axis=1)
        chunk = chunk - origin[:, None]
        total += chunk.sum(axis=1)
        squares += np.einsum("ij,ij->i", chunk, chunk)
    count = sum(map(len, sequences))
    deviation = np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0))
    whole &= (low >= -INT16_MAX - 1) & (high <= INT16_MAX)
    return Summary(origin + total / count, deviation, low, high, whole)


def fit_encoding(summary: Summary, headroom: float, normalize: bool = True) -> Encoding:
    """Standardise each channel, and saturate at `headroom` times the largest deviation seen."""
    centre = np.where(summary.whole, np.round(summary.mean), summary.mean) * normalize
    # Every precision subtracts the same centre only if float32 can hold it.
    centre = centre.astype(np.float32).astype(np.float64)
    reach = np.maximum(summary.high - centre, centre - summary.low)
    spread = np.maximum(summary.deviation, reach * _LEAST_SPREAD)
    constant = summary.high - summary.low < _SMALLEST
    spread = np.where(constant, np.maximum(np.abs(centre), 1.0), spread)
    if not normalize:
        spread = np.ones_like(spread)
    input_range = headroom * (float((reach / spread).max()) or 1.0)
    # A whole channel's gain is an int16, which holds no more than full scale for one count.
    whole = summary.whole & (spread * input_range >= 1)
    return Encoding(centre, spread, whole, input_range)


def check_resolution(summary: Summary, channels: Sequence[str]) -> None:
    """Refuse a channel whose changes float32, in which a device takes its samples, would lose."""
    spacing = np.spacing(np.abs(summary.mean).astype(np.float32))
    for channel in np.flatnonzero((summary.deviation > 0) & (summary.deviation < 4 * spacing)):
        if summary.deviation[channel] > 1e-13 * abs(summary.mean[channel]):
            raise DataError(
                f"channel {channels[channel]} varies by {summary.deviation[channel]:.3g} around "
                f"{summary.mean[channel]:.9g}, which a float32 sample cannot show; subtract the "
                "offset before you log it, or leave the channel out"
            )


def _by_channel(sequences: Sequence[Array], rows: int = 2**14) -> Iterator[Array]:
    """All samples in pieces of shape (channels, about `rows`), which NumPy reduces fastest."""
    pending: list[Array] = []
    count = 0
    for sequence in sequences:
        for start in range(0, len(sequence), rows):
            pending.append(sequence[start : start + rows])
            count += len(pending[-1])
            if count >= rows:
                yield np.ascontiguousarray(np.concatenate(pending).T)
                pending, count = [], 0
    if pending:
        yield np.ascontiguousarray(np.concatenate(pending).T)
