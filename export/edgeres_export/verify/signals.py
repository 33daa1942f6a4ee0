"""The samples that an export is run on."""

from collections.abc import Sequence

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import DataError
from edgeres.core.model import Model


def samples_to_check(model: Model, sequences: Sequence[Array] | None) -> list[Array]:
    """`sequences`, or else the model's check signals, as finite float64 (time, channels)."""
    given = model.checks if sequences is None else sequences
    try:
        arrays = [np.asarray(each, np.float64) for each in given]
    except (TypeError, ValueError) as error:
        raise DataError(f"give sequences of numbers, each (time, channels): {error}") from None
    checked = [each[:, None] if each.ndim == 1 else each for each in arrays]
    if not checked:
        raise DataError("there are no samples to check the export on; give some data")
    for index, samples in enumerate(checked):
        if samples.shape[1:] != (len(model.channels),) or not len(samples):
            raise DataError(
                f"sequence {index} has the shape {samples.shape}; "
                f"the model takes one or more rows of {len(model.channels)} channels"
            )
        if not (finite := np.isfinite(samples).all(axis=1)).all():
            raise DataError(
                f"row {finite.argmin()} of sequence {index} is NaN or infinite; fill or remove it"
            )
    return checked
