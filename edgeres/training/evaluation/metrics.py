"""How a trained estimator does on a data set, as JSON data and as text. Each task adds its own."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.model import Model
from edgeres.data.dataset import Dataset

if TYPE_CHECKING:
    from edgeres.training.estimator import Estimator

Figures = dict[str, Any]


def evaluate(estimator: "Estimator", dataset: Dataset) -> Figures:
    """The figures of the estimator's task; docs/cli.md says what each means."""
    model = estimator.model_
    return {
        "task": model.task,
        "precision": model.precision,
        "recordings": len(dataset.recordings),
        **estimator.measure(dataset),
        "clipped": dict(zip(model.channels, clipped_shares(model, dataset.sequences), strict=True)),
    }


def describe_figures(estimator: "Estimator", figures: Figures, data: str) -> str:
    """`data` says what they were measured on."""
    lines = list(estimator.describe_figures(figures, f"in {figures['precision']} on {data}"))
    clipped = [f"{name} {share:.1%}" for name, share in figures["clipped"].items() if share >= 5e-4]
    if clipped:
        lines.append(f"Samples beyond the model's range, and clipped: {', '.join(clipped)}")
    return "\n".join(lines)


def clipped_shares(model: Model, sequences: Sequence[Array]) -> list[float]:
    """For each channel, the share of samples at which its input saturates."""
    encoding, counts = model.network.encoding, np.zeros(len(model.channels))
    for samples in sequences:
        counts += encoding.saturated(samples[:1], samples[:1] - encoding.centre)[0]
        counts += encoding.saturated(samples[1:], samples[:-1]).sum(axis=0)
    return (counts / sum(map(len, sequences))).tolist()  # type: ignore[no-any-return]


def roc_auc(scores: Array, anomalous: Array) -> float:
    """The chance that an anomaly outscores a normal case; a tie counts half."""
    normal = np.sort(scores[~anomalous])
    below = (np.searchsorted(normal, scores[anomalous], side) for side in ("left", "right"))
    return float(np.mean(sum(below)) / (2 * len(normal)))
