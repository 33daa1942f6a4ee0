"""Which targets climb in step with a trending input, as a cost does with a meter."""

from collections.abc import Sequence

import numpy as np

from edgeres.core.arrays import Array
from edgeres.training.readouts.quantization import Anchoring

_EXPLAINED = 0.5  # of a target's variance, at least


def find_anchors(
    inputs: Sequence[Array], targets: Sequence[Array], trends: Array, trending_targets: Array
) -> Anchoring | None:
    """For each target that trends, the trending input whose level it follows best, by a line."""
    if not trends.any() or not trending_targets.any():
        return None
    levels, wanted = np.concatenate([each[:, trends] for each in inputs]), np.concatenate(targets)
    levels, wanted = levels - levels.mean(axis=0), wanted - wanted.mean(axis=0)
    products, squares = levels.T @ wanted, (levels**2).sum(axis=0)[:, None]
    best, outputs = (products**2 / squares).argmax(axis=0), np.arange(wanted.shape[1])
    slopes = (products / squares)[best, outputs]
    follows = slopes * products[best, outputs] > _EXPLAINED * (wanted**2).sum(axis=0)
    slopes = slopes * (follows & trending_targets)
    return Anchoring(np.flatnonzero(trends)[best], slopes) if slopes.any() else None
