"""What one model achieves on one task."""

from dataclasses import dataclass

from edgeres.training.reservoirs import Reservoir


@dataclass(frozen=True)
class Outcome:
    """Scores are mean squared errors for a series, and accuracies in % for sequences."""

    reservoir: Reservoir  # the one that validation chose
    validation: float
    tests: tuple[float, ...]  # one for each seed
