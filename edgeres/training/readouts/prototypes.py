"""A detector's readout: a few prototypes of normal features, and a threshold on the distance."""

import math
from dataclasses import dataclass

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.formats import INT16_MAX, INT32_MAX, ONE, to_integers
from edgeres.core.network import Readout
from edgeres.core.normal import TRAINED_SLOTS
from edgeres.core.program import Program

LARGEST_SCORE = 100  # times the threshold

_NOISE = 16 / ONE  # a feature that barely moves must not magnify rounding
_KINDS = 6  # clusters within which each feature's normal spread is measured
_ROWS_A_CLUSTER = 4
_CLUSTERED_ROWS = 800
_TAIL_SCORES = 10


@dataclass(frozen=True)
class Prototypes:
    """On features within ±1."""

    weights: Array
    points: Array

    @classmethod
    def of(cls, rows: Array) -> "Prototypes":
        """A feature counts by how little it varies within one kind of normal, not among them."""
        rows = rows[:: -(-len(rows) // _CLUSTERED_ROWS)]
        spread = np.sqrt(rows.var(axis=0) + _NOISE**2)
        kinds = _clusters(rows / spread, _KINDS)
        within = (rows - _means(rows, kinds)[kinds]).var(axis=0)
        weights = 1 / np.sqrt(within + 0.02 * spread**2 + _NOISE**2)
        return cls(weights, _means(rows, _clusters(rows * weights, TRAINED_SLOTS)))

    def distances(self, rows: Array) -> Array:
        return np.asarray(np.min([np.abs(rows - each) @ self.weights for each in self.points], 0))

    def readout(self, threshold: float, program: Program) -> Readout:
        """Scores in which the distance `threshold` is 1."""
        # Constant data leaves no distances to go by; a change beyond the noise is then an alarm.
        threshold = max(threshold, _NOISE * self.weights.mean())
        zero = np.zeros(1)
        if not program.fixed:
            parts = (self.weights[:, None] / threshold, zero, zero, zero + LARGEST_SCORE)
            weights, bias, low, high = (each.astype(program.precision) for each in parts)
            points = self.points.astype(program.precision)
            return Readout(weights, bias, low, high, 0, zero + 1, zero, points)
        # Rounding adds at most half a count to each, so the weights sum to no more than 32,767.
        gain = (INT16_MAX - len(self.weights) / 2) / self.weights.sum()
        weights = to_integers(self.weights[:, None] * gain).astype(np.int16)
        raw = min(int(threshold * gain * ONE), INT32_MAX - 1) + 0.5  # so no score equals 1
        high = np.array([min(raw * LARGEST_SCORE, INT32_MAX)], np.int32)
        points = to_integers(self.points * ONE).astype(np.int16)
        return Readout(weights, 0 * high, 0 * high, high, 0, zero + 1 / raw, zero, points)


def upper_quantile(scores: Array, rate: float) -> float:
    """The level that a new score like `scores` passes with the probability `rate`.

    Where too few scores lie that high, an exponential tail is fitted to the highest.
    """
    ranked = np.sort(scores)[::-1]
    tail = min(_TAIL_SCORES, len(ranked) // 2)
    if rate * (len(ranked) + 1) >= tail + 1:
        return float(ranked[int(rate * (len(ranked) + 1)) - 1])
    # Their median caps it, so that one freak among the normal data cannot deafen the detector.
    above = ranked[:tail] - ranked[tail]
    excess = min(above.mean(), np.median(above) / math.log(2))
    odds = (tail + 1) / (len(ranked) + 1) / rate
    return float(ranked[tail] + excess * math.log(odds))


def _clusters(rows: Array, most: int) -> Array:
    from scipy.cluster.hierarchy import fcluster, ward

    count = min(most, len(rows) // _ROWS_A_CLUSTER)
    if count < 2:
        return np.zeros(len(rows), int)
    return np.asarray(np.unique(fcluster(ward(rows), count, "maxclust"), return_inverse=True)[1])


def _means(rows: Array, clusters: Array) -> Array:
    return np.array([rows[clusters == each].mean(axis=0) for each in range(clusters.max() + 1)])
