"""Choosing how samples are centred, scaled and clipped, from the training data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.encoding import MAX_SEGMENTS, SEGMENT_RATIO, Encoding
from edgeres.core.errors import DataError
from edgeres.core.formats import INT16_MAX, ONE

# All channels share one range, counted in spreads. So that one spiky channel cannot take the
# others' resolution, a channel's spread is at least this share of its largest deviation.
_LEAST_SPREAD = 1 / 16
_LARGEST, _SMALLEST = 1e30, 1e-30  # well inside float32
_LARGEST_COUNT = 2**24  # that a float32 sample holds exactly
_FINE_COUNTS = 64  # in a deviation, from which on rounding to a count loses nothing
_JUDGED, _FEW_CODES, _QUIET_SHARE = 200, 16, 0.15  # of sequences, for `companded`
_CONSTANT_SHARE = 1 / 64  # of a constant, or of 1: the change that a detector takes for one spread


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
    whole &= (low > -_LARGEST_COUNT) & (high < _LARGEST_COUNT)
    return Summary(origin + total / count, deviation, low, high, whole)


def fit_encoding(
    sequences: Sequence[Array],
    headroom: float,
    normalize: bool = True,
    trends: Array | None = None,
    watches_constants: bool = False,
) -> tuple[Encoding, Summary]:
    """Standardise each channel, and saturate at `headroom` times the largest deviation seen.

    The summary is of what the reservoir reads: the changes of `trends`, and else the samples.
    """
    levels = summary = summarise(sequences)
    trends = np.zeros(len(levels.mean), bool) if trends is None else trends
    if trends.any():
        summary = replace(summarise(_values(sequences, trends)), whole=levels.whole)
    centre = np.where(summary.whole & ~trends, np.round(summary.mean), summary.mean) * normalize
    # Every precision subtracts the same centre only if float32 can hold it.
    centre = centre.astype(np.float32).astype(np.float64)
    reach = np.maximum(summary.high - centre, centre - summary.low)
    # As a trend climbs, its changes are rounded ever more coarsely.
    reach = np.maximum(reach, trends * np.abs(centre) * _LEAST_SPREAD)
    spread = np.maximum(summary.deviation, reach * _LEAST_SPREAD)
    constant = (summary.high - summary.low < _SMALLEST) & ~(trends & (reach > 0))
    unit = np.maximum(np.abs(centre), 1.0) * (_CONSTANT_SHARE if watches_constants else 1)
    spread = np.where(constant, unit, spread) if normalize else np.ones_like(spread)
    input_range = headroom * (float((reach / spread).max()) or 1.0)
    fine = (summary.deviation >= _FINE_COUNTS) | (constant & (not watches_constants))
    fits = np.abs(centre) + np.where(constant, 0, spread * input_range) <= INT16_MAX
    wide = bool(trends.any() or (summary.whole & ~(fine & fits)).any())
    encoding = Encoding(centre, spread, summary.whole, input_range, wide)
    if not trends.any():
        return encoding, summary
    origins = np.where(levels.whole, np.round(levels.mean), levels.mean).astype(np.float32) * trends
    return replace(encoding, trends=trends, origins=origins.astype(np.float64)), summary


def companded(encoding: Encoding, sequences: Sequence[Array]) -> Encoding:
    """The same, nearly logarithmic in each channel in which many sequences lie within a few codes.

    They must lie there together: companding magnifies only what is near the centre.
    """
    some = sequences[:: -(-len(sequences) // _JUDGED)]
    sizes = np.array([np.ptp(each, axis=0) for each in some])
    code = encoding.full_scale / ONE
    centre, segments = encoding.centre.copy(), np.ones(len(code), np.int64)
    quiet = (sizes > 0) & (sizes < _FEW_CODES * code) & ~encoding.whole & ~encoding.trending
    for channel in np.flatnonzero(quiet.mean(axis=0) >= _QUIET_SHARE):
        levels = np.array([each[:, channel].mean() for each in some])[quiet[:, channel]]
        middle = np.float32(np.median(levels))
        if np.median(np.abs(levels - middle)) < _FEW_CODES * code[channel]:
            # The steepest segment spans the faint sequences, unless float32 cannot show them.
            faint = np.quantile(sizes[quiet[:, channel], channel], 0.2)
            faint = max(faint, 256 * np.spacing(abs(middle)))
            needed = np.log(encoding.full_scale[channel] / faint) / np.log(SEGMENT_RATIO)
            centre[channel], segments[channel] = middle, np.clip(round(needed), 1, MAX_SEGMENTS)
    return replace(encoding, centre=centre, segments=segments) if segments.max() > 1 else encoding


def own_ranges(sequences: Sequence[Array], encoding: Encoding, headroom: float) -> Array:
    """Where each channel would saturate if it did not share its range with the others."""
    summary = summarise(_values(sequences, encoding.trending))
    reach = np.maximum(summary.high - encoding.centre, encoding.centre - summary.low)
    floor = np.maximum(encoding.spread, encoding.trending * np.abs(encoding.centre) * _LEAST_SPREAD)
    return np.asarray(headroom * np.maximum(reach, floor))


def check_resolution(encoding: Encoding, summary: Summary, channels: Sequence[str]) -> None:
    """Refuse a channel whose changes float32, in which a device takes its samples, would lose."""
    origins = 0 if encoding.origins is None else encoding.origins
    levels = np.where(encoding.trending, origins, summary.mean)
    moves = np.hypot(summary.deviation, summary.mean * encoding.trending)
    lost = (moves < 4 * np.spacing(np.abs(levels).astype(np.float32))) & ~summary.whole
    for channel in np.flatnonzero(lost & (moves > 1e-13 * np.abs(levels))):
        raise DataError(
            f"channel {channels[channel]} varies by {moves[channel]:.3g} around "
            f"{levels[channel]:.9g}, which a float32 sample cannot show; subtract the "
            "offset before you log it, or leave the channel out"
        )


def _values(sequences: Sequence[Array], trends: Array) -> Sequence[Array]:
    if not trends.any():
        return sequences
    return [each[1:] - each[:-1] * trends for each in sequences if len(each) > 1]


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
