"""Recognising a recording again without keeping any of it."""

import hashlib
from collections.abc import Iterable

import numpy as np

from edgeres.core.arrays import Array

_ROWS = 16


def fingerprints(sequences: Iterable[Array]) -> tuple[str, ...]:
    """A 48-bit hash of the start of each sequence that moves there."""
    starts = (np.ascontiguousarray(each[:_ROWS], "<f8") for each in sequences)
    moving = (each for each in starts if len(each) > 3 and (each != each[0]).any())
    return tuple(hashlib.sha256(each.tobytes()).hexdigest()[:12] for each in moving)
