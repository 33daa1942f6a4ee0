"""Signs from the decimal digits of π: a digit below 5 is −1, any other is +1."""

import decimal
from decimal import Decimal
from functools import lru_cache

import numpy as np

from edgeres.core.arrays import Array

_GUARD_DIGITS = 30


def pi_digits(count: int) -> Array:
    """The first `count` digits after the decimal point: 1, 4, 1, 5, 9, ..."""
    # Rounding the size up to a power of two lets nearby sizes share one computation.
    return _digits(max(1024, 1 << (count - 1).bit_length()))[:count]


def pi_signs(count: int) -> Array:
    """The first `count` signs, as int8."""
    return np.where(pi_digits(count) < 5, np.int8(-1), np.int8(1))


@lru_cache(maxsize=8)
def _digits(count: int) -> Array:
    """The Chudnovsky series, in `decimal` because its long products take near-linear time."""
    with decimal.localcontext(decimal.Context(decimal.MAX_PREC, Emax=decimal.MAX_EMAX)) as context:
        _, denominator, total = _split(0, count // 14 + 3)  # a term adds 14.18 digits
        context.prec = count + _GUARD_DIGITS
        pi = 426880 * 10005 * _inverse_root(10005, context.prec) * +denominator / +total
    return np.frombuffer(str(pi)[2 : count + 2].encode(), np.uint8) - np.uint8(ord("0"))


def _split(first: int, stop: int) -> tuple[Decimal, Decimal, Decimal]:
    """Binary splitting: the numerator, denominator and scaled sum of a range of terms."""
    if stop - first == 1:
        numerator = -(6 * first - 5) * (2 * first - 1) * (6 * first - 1) if first else 1
        denominator = first**3 * 640320**3 // 24 if first else 1
        total = numerator * (13591409 + 545140134 * first)
        return Decimal(numerator), Decimal(denominator), Decimal(total)
    middle = (first + stop) // 2
    left, right = _split(first, middle), _split(middle, stop)
    return left[0] * right[0], left[1] * right[1], left[2] * right[1] + left[0] * right[2]


def _inverse_root(value: int, digits: int) -> Decimal:
    """Newton's method, doubling the precision each round; `Decimal.sqrt` is far slower."""
    with decimal.localcontext() as context:
        context.prec = digits + 5
        if digits <= 40:
            return 1 / Decimal(value).sqrt()
        root = _inverse_root(value, digits // 2 + 2)
        return root + root * (1 - value * root * root) / 2
