"""The errors of outputs at every step, for the regressor and the forecaster."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import DataError
from edgeres.runtime import Stream

_CHUNK = 2**16  # steps whose outputs are held at once


@dataclass(frozen=True)
class Errors:
    """Means over `steps`, each in the shape of one step's outputs. With 0, over recordings."""

    steps: int
    squared: Array
    absolute: Array
    variance: Array  # of the truth
    persistence: Array  # the squared error of repeating the latest sample
    covered: Array  # the share within the interval

    def figures(self) -> dict[str, Any]:
        squared, variance = self.squared, self.variance
        shares = np.divide(squared, variance, out=1.0 * (squared > 0), where=variance > 0)
        return {
            "steps": self.steps,
            "mse": float(squared.mean()),
            "rmse": float(np.sqrt(squared.mean())),
            "mae": float(self.absolute.mean()),
            "r2": float(1 - shares.mean()),
        }


def measure_errors(
    stream: Stream,
    sequences: Sequence[Array],
    truths: Sequence[Array],
    washout: int,
    repeated: Sequence[int] | None = None,
    interval: Array | float = 0,
) -> Errors:
    """After each recording's washout, a chunk at a time. `repeated` are the channels forecast."""
    if max(map(len, truths)) <= washout:
        raise DataError(
            f"no recording is longer than the washout of {washout} steps and the "
            "horizon, so there is nothing to score; give a longer one"
        )
    origin = next(each[0] for each in truths if len(each))
    sums, count = np.zeros((6, *origin.shape)), 0
    size = max(64, _CHUNK * 16 // max(16, origin.size))
    for samples, truth in zip(sequences, truths, strict=True):
        stream.reset()
        stream.run(samples[:washout])
        for start in range(washout, len(truth), size):
            real = truth[start : start + size]
            inputs = samples[start : start + len(real)]
            errors = np.abs(stream.run(inputs).reshape(real.shape) - real)
            last = real if repeated is None else inputs[:, None, repeated]
            moved = real - origin
            parts = (errors**2, errors, moved, moved**2, (real - last) ** 2, errors <= interval)
            sums += [part.sum(axis=0) for part in parts]
            count += len(real)
    squared, absolute, mean, second, persistence, covered = sums / count
    return Errors(count, squared, absolute, second - mean**2, persistence, covered)


def describe_errors(figures: Mapping[str, Any], where: str) -> Iterator[str]:
    over = f"{figures['steps']:,} steps after the washout"
    if not figures["steps"]:
        over = f"{figures['recordings']:,} recordings of one value each"
    yield f"MSE {figures['mse']:.4g} {where}, over {over}"
    yield f"  RMSE {figures['rmse']:.4g}, mean error {figures['mae']:.4g}, R² {figures['r2']:.4f}"
