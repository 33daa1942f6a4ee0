"""Forecasting a channel from its own past alone, where the other channels would only mislead."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.network import Network
from edgeres.training.readouts.ridge import Moments, Validated

_GAIN = 0.97  # ties between channels drift more than their own habits, so they must clearly help


def prefer_own_past(
    joint: Validated,
    folds: Sequence[Moments],
    network: Network,
    owners: Array,
    validate: Callable[[list[Moments]], Validated],
) -> Validated:
    """`joint`, but with each channel's outputs read from its own features if that is as good.

    `owners` gives the channel of each output.
    """
    sources = network.feature_channels
    errors, solutions = joint.errors.copy(), joint.solutions.copy()
    for channel in np.unique(owners):
        features, outputs = np.flatnonzero(sources == channel), np.flatnonzero(owners == channel)
        own = validate([fold.select(features, outputs) for fold in folds])
        if errors[outputs].mean() > _GAIN * own.loss:
            errors[outputs], solutions[:, :, outputs] = own.errors, 0
            solutions[:, np.r_[0, 1 + features][:, None], outputs] = own.solutions
    return replace(joint, errors=errors, solutions=solutions)
