"""The first stage: from samples in the user's units to inputs within ±1."""

from dataclasses import dataclass, replace

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.formats import INT16_MAX, ONE, to_integers

# A trending channel's code stays within this, so that differences and outputs fit int32.
LARGEST_LEVEL = 2**28
_CODES_A_SPREAD, _CODES_A_DRIFT = 128, 256  # at most; finer codes would reach less far
SEGMENT_RATIO, MAX_SEGMENTS = 4, 16


@dataclass(frozen=True, eq=False)
class Encoding:
    """input = (value − centre) / spread for each channel, saturating at ±`input_range`.

    The value is the sample or, in a channel that `trends`, its change since the sample before.
    The codes of such a channel count from its entry in `origins`.

    A `whole` channel held only whole numbers in training, and firmware may hand `step` its raw
    counts. Unless the encoding is `wide`, the count is its int16 code. A wide encoding has int32
    codes, which keep fractions of a count, counts beyond 16 bits, and the levels of trends.

    A channel whose amplitudes span decades is companded: with n `segments`, its input is the mean
    of n copies, each SEGMENT_RATIO times as steep as the one before and each saturating at full
    scale. That is nearly a logarithm. Such a channel is neither whole nor trending.
    """

    centre: Array
    spread: Array
    whole: Array
    input_range: float
    wide: bool = False
    trends: Array | None = None
    origins: Array | None = None
    segments: Array | None = None  # 1 for a linear channel

    @classmethod
    def unchanged(cls, channels: int, input_range: float) -> "Encoding":
        """Samples are neither centred nor scaled, only clipped at ±`input_range`."""
        return cls(np.zeros(channels), np.ones(channels), np.zeros(channels, bool), input_range)

    @property
    def trending(self) -> Array:
        """One bool for each channel."""
        return np.zeros(len(self.centre), bool) if self.trends is None else self.trends

    @property
    def full_scale(self) -> Array:
        """How far from its centre each value saturates."""
        return np.asarray(self.spread * self.input_range)

    def saturated(self, samples: Array, before: Array) -> Array:
        """Which values of `samples` saturate, where `before` holds the sample before each."""
        if self.trends is None:
            return np.asarray(np.abs(samples - self.centre) > self.full_scale)
        values = np.where(self.trends, samples - before, samples)
        codes = input_format(self, "q15")
        too_far = self.trends & (np.abs(samples - codes.offset) * codes.scale > LARGEST_LEVEL)
        return np.asarray(too_far | (np.abs(values - self.centre) > self.full_scale))


@dataclass(frozen=True, eq=False)
class InputFormat:
    """An encoding in one precision, with one entry for each channel.

    Q15:    code  = clip(round((sample − offset) · scale), low, high), in float32
            gap   = code − centre
            input = clip(round_shift(clip(gap, ±reach) · gain, shift), ±32767), gain below 2^15
    float:  code  = sample
            input = clip(gap · gain, ±1)

    With `segments`, the code in Q15 is the sum of so many ever steeper copies, and the input in
    float is their mean.
    In a trending channel the gap is also less the code before, and is 0 just after a reset.
    `reach` is None unless the encoding is wide, since no product of int16 codes can overflow.
    In a wide encoding, a whole channel's offset is a whole number and its scale a power of two,
    so integers alone turn a raw count into its code.
    """

    offset: Array
    scale: Array
    centre: Array
    gain: Array
    shift: Array
    low: Array
    high: Array
    reach: Array | None = None
    segments: Array | None = None

    @property
    def segment_limit(self) -> Array:
        """In Q15, the code at which each copy saturates."""
        return np.asarray(-(self.low // (1 if self.segments is None else self.segments)))


def input_format(encoding: Encoding, precision: str) -> InputFormat:
    linear, segments = _linear_format(encoding, precision), encoding.segments
    if segments is None:
        return linear
    if precision != "q15":
        return replace(linear, segments=segments.astype(precision))
    return replace(linear, scale=(linear.scale / segments).astype(np.float32), segments=segments)


def _linear_format(encoding: Encoding, precision: str) -> InputFormat:
    gain = 1 / encoding.full_scale
    zeros = np.zeros(len(gain), np.int64)
    if precision != "q15":
        centre = encoding.centre.astype(precision)
        return InputFormat(zeros, zeros + 1, centre, gain.astype(precision), zeros, zeros, zeros)
    if encoding.wide:
        return _wide_format(encoding)
    # Each channel is scaled once, so that it is rounded once: by `encode`, or if whole, by `step`.
    whole = encoding.whole
    whole_gain, shift = _as_multiplier(gain)
    return InputFormat(
        offset=np.where(whole, 0, encoding.centre).astype(np.float32),
        scale=np.where(whole, 1, gain * ONE).astype(np.float32),
        centre=to_integers(np.where(whole, encoding.centre, 0)),
        gain=np.where(whole, whole_gain, 1),
        shift=np.where(whole, shift, 0),
        low=zeros - ONE,
        high=zeros + INT16_MAX,
    )


def _wide_format(encoding: Encoding) -> InputFormat:
    trends, plain = encoding.trending, ONE / encoding.full_scale
    coarsest = np.maximum(
        encoding.spread / _CODES_A_SPREAD, np.abs(encoding.centre) / _CODES_A_DRIFT
    )
    bits = np.where(trends, np.floor(-np.log2(coarsest)), np.ceil(np.log2(plain)))
    stepped = encoding.whole | trends  # scaled by `step`; `encode` scales the others
    scale = np.where(stepped, np.exp2(bits), plain)
    gain, shift = _as_multiplier(1 / (encoding.full_scale * scale))
    gain, shift = np.where(stepped, gain, 1), np.where(stepped, shift, 0)
    limit = np.where(trends, LARGEST_LEVEL, 2 * ONE).astype(np.int64)
    origins = 0 if encoding.origins is None else encoding.origins
    return InputFormat(
        offset=np.where(trends, origins, encoding.centre).astype(np.float32),
        scale=scale.astype(np.float32),
        centre=to_integers(np.where(trends, encoding.centre * scale, 0)),
        gain=gain,
        shift=shift,
        low=np.where(stepped, -limit, -ONE),
        high=np.where(stepped, limit, INT16_MAX),
        reach=(ONE << shift) // gain + 1,
    )


def _as_multiplier(share: Array) -> tuple[Array, Array]:
    """An int16 gain and a shift that turn one count into that share of full scale."""
    shift = np.clip(-np.frexp(share)[1], 0, 15).astype(np.int64)
    gain = to_integers(np.minimum(np.ldexp(share * ONE, shift.astype(np.intc)), INT16_MAX))
    return gain, shift
