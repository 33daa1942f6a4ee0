"""How much of π a device computes."""

from dataclasses import dataclass

from edgeres.core.errors import ExportError

# Two layers of 100 units with a bias need 10,100. Start-up time grows with the square.
MAX_DIGITS = 10_240

# Every term of the series rounds down once, which can spoil the last five digits.
_GUARD_LIMBS = 3


@dataclass(frozen=True)
class Series:
    """Euler's series on `limbs` of four digits, after one limb for the whole part."""

    digits: int
    limbs: int
    terms: int


def series_for(digits: int) -> Series:
    """The series that gives at least `digits`.

    Sizes are rounded up by at most a sixteenth, which leaves few enough to test every one.
    """
    if digits > MAX_DIGITS:
        raise ExportError(
            f"this model needs {digits:,} digits of π, and a device computes at most "
            f"{MAX_DIGITS:,}; export it with --signs baked, or train smaller layers"
        )
    grain = max(4, 1 << max(0, digits.bit_length() - 5))
    digits += -digits % grain
    limbs = digits // 4 + _GUARD_LIMBS
    # A term adds one bit, and 13 bits are a little under a limb.
    return Series(digits, limbs, terms=limbs * 40 // 3)
