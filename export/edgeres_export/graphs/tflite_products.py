"""Exact integer matrix products from TFLite's 16x8 FULLY_CONNECTED.

That operator has int8 weights and rounds its sums to int16, which alone would lose what a Q15
readout lives on. So both factors are cut into digits, small enough that no sum leaves int16: the
values' digits are the rows of a batch, and the weights' digits lie side by side as further
columns. Weighted by their places, the results add up to the true product. A matrix of π signs is
a single digit.
"""

from dataclasses import dataclass, replace

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.formats import INT16_MAX, INT32_MAX
from edgeres_export.graphs import namespace as xp
from edgeres_export.graphs.division import floor_divide
from edgeres_export.graphs.tensor import Tensor, cast, constant

_VALUE_BITS = 15
# The most that one column of weight digits may add up to. It keeps a limb within 2^29, and binary
# digits stay under it for as many features as a network can have.
_COLUMN_LIMIT = 2**14


@dataclass(frozen=True)
class Wide:
    """⌊(Σ limb · 2^place + addend) / 2^shift⌋: a sum for which TFLite Micro has no int64."""

    limbs: tuple[tuple[Tensor, int], ...]
    addend: Array
    shift: int = 0

    def plus(self, values: Array) -> "Wide":
        return replace(self, addend=self.addend + (values.astype(np.int64) << self.shift))

    def shifted(self, bits: int) -> "Wide":
        return replace(self, shift=self.shift + bits)


def product(values: Tensor, matrix: Array) -> Tensor:
    """values @ matrix, where no column's sum can leave int32."""
    factors = np.maximum(np.gcd.reduce(matrix, axis=0), 1)
    terms = [limb * (factors << place) for limb, place in _limbs(values, matrix // factors)]
    return sum(terms[1:], terms[0])


def wide_product(values: Tensor, matrix: Array) -> Wide:
    return Wide(_limbs(values, matrix), np.zeros(1, np.int64))


def narrow(wide: Wide, fits: bool) -> Tensor:
    """`wide` as int32: saturated, unless it is known that it `fits`."""
    whole = wide.addend >> wide.shift
    limbs: list[tuple[Tensor | Array, int]] = [*wide.limbs]
    limbs += _digits(wide.addend - (whole << wide.shift), _VALUE_BITS)
    limbs = [(limb, place - wide.shift) for limb, place in limbs]

    # Below the binary point only the carry counts. Rounding it down limb by limb loses nothing.
    terms = [(limb, place) for limb, place in limbs if place >= 0 and isinstance(limb, Tensor)]
    if fraction := sorted((each for each in limbs if each[1] < 0), key=lambda each: each[1]):
        carry = fraction[0][0]
        assert isinstance(carry, Tensor)
        for (_, place), (limb, above) in zip(fraction, [*fraction[1:], (0, 0)], strict=True):
            carry = floor_divide(carry, constant(1 << above - place, "int32")) + limb
        terms.append((carry, 0))
    if fits:
        scaled = [limb * (1 << place) for limb, place in terms]
        return sum(scaled[1:], scaled[0]) + whole
    return _saturated_sum(terms, whole)


def _limbs(values: Tensor, matrix: Array) -> tuple[tuple[Tensor, int], ...]:
    """values @ digit and its place, for each digit of `matrix`."""
    value_bits, digits = _cheapest_digits(matrix)
    places = 1 << np.arange(0, _VALUE_BITS, value_bits)[:, None]
    leading = values / places
    rows = leading - leading / (1 << value_bits) * (1 << value_bits)
    weights = constant(np.hstack([digit for digit, _ in digits]).T, "int8")
    shape = (len(places), weights.shape[0])
    sums = Tensor("fully_connected", (cast(rows, "int16"), weights), shape, "int16")
    placed = cast(sums, "int32") * places
    total = sum((placed[row : row + 1, :] for row in range(1, len(places))), placed[:1, :])
    width, limbs = matrix.shape[1], []
    for index, (digit, place) in enumerate(digits):
        reach = INT16_MAX * _largest_column(digit)
        limbs.append((total[:, index * width : (index + 1) * width].within(-reach, reach), place))
    return tuple(limbs)


def _cheapest_digits(matrix: Array) -> tuple[int, list[tuple[Array, int]]]:
    """The bits in a digit of the values, and the digits of `matrix`, for the fewest products."""
    choices = []
    for weight_bits in range(7, 0, -1):
        digits = _digits(matrix, weight_bits)
        column = max(_largest_column(digit) for digit, _ in digits)
        if column <= _COLUMN_LIMIT:
            value_bits = min(8, (INT16_MAX // max(column, 1) + 1).bit_length() - 1)
            choices.append((len(digits) * -(-_VALUE_BITS // value_bits), value_bits, digits))
        if choices and len(digits) * 2 >= min(cost for cost, *_ in choices):
            break  # more digits of the weights cannot win, as the values take at least two
    return min(choices, key=lambda choice: choice[0])[1:]


def _digits(values: Array, bits: int) -> list[tuple[Array, int]]:
    """Digits and their places. All have the value's sign, so no partial sum overshoots."""
    sizes, signs = np.abs(values), np.sign(values)
    places = range(0, max(int(sizes.max()).bit_length(), 1), bits)
    return [(signs * (sizes >> place & (1 << bits) - 1), place) for place in places]


def _largest_column(matrix: Array) -> int:
    return int(np.abs(matrix).sum(axis=0).max())


def _saturated_sum(terms: list[tuple[Tensor, int]], addend: Array) -> Tensor:
    """Σ limb · 2^place + addend, clipped to int32, by way of sums above and below bit 16."""
    uppers, lowers = [], []
    for limb, place in terms:
        if place >= 16:
            uppers.append(limb * (1 << place - 16))
        else:
            uppers.append(limb / (1 << 16 - place))
            lowers.append((limb - uppers[-1] * (1 << 16 - place)) * (1 << place))
    upper = sum(uppers[1:], uppers[0]) + (addend >> 16)
    lower = sum(lowers[1:], lowers[0]) + (addend & 0xFFFF)
    kept = xp.clip(upper, -INT16_MAX, INT16_MAX)
    # `lower` is under 2^21, so beyond ±64 more the sum saturates whatever it is.
    main, rest = kept * 2**16, xp.clip(upper - kept, -64, 64) * 2**16 + lower
    return main + xp.clip(
        rest, -INT32_MAX - 1 - xp.minimum(main, 0), INT32_MAX - xp.maximum(main, 0)
    )
