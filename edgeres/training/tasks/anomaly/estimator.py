"""How strange a recording or a moment is, learned from normal data alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import DataError, EdgeresError
from edgeres.core.limits import check_limit
from edgeres.core.normal import TRAINED_SLOTS
from edgeres.training.estimator import Estimator
from edgeres.training.evaluation.folds import group_numbers, spread_sample
from edgeres.training.inputs import as_series_set, is_one_series
from edgeres.training.search.budget import budget_for
from edgeres.training.search.tuning import Brief, choose, single_threaded_algebra, with_readouts
from edgeres.training.tasks.anomaly import calibration

_HEADROOM = 4  # what is strange may well be larger than anything normal
_FEATURES = ("mean", "change", "max")
_MOST_FEATURES = 4096  # so that Q15 weights, which sum to 32,767, keep some bits each


@dataclass(eq=False, repr=False)
class AnomalyDetector(Estimator):
    """score = min over prototypes p of Σ w · |pooled(x) − p|, scaled so that above 1 is an alarm.

    `false_alarm_rate` is the share of normal recordings that raise an alarm or, if it is trained
    on fewer than ten, the share of normal steps. Pooling forgets over `memory` steps. With no
    anomalies to score a reservoir on, there is no search: each channel gets rings of its own.
    """

    task: ClassVar[str] = "anomaly"
    units: int = 48
    false_alarm_rate: float = 0.01
    memory: int | None = None

    def fit(
        self,
        normal: Any,
        y: None = None,
        groups: Sequence[Any] | None = None,
        channels: Sequence[str] | None = None,
    ) -> Self:
        """`normal` is one long series or a set of recordings. `y` is ignored."""
        self.check_settings()
        if not isinstance(self.false_alarm_rate, Real) or not 0 < self.false_alarm_rate <= 0.5:
            raise EdgeresError(
                f"false_alarm_rate must be above 0 and at most 0.5; got {self.false_alarm_rate!r}"
            )
        if self.memory is not None:
            self.check_whole("memory", 2)
        samples, found = as_series_set(normal, "sequence", names=channels)
        names = tuple(channels) if channels else found
        bits = calibration.choose_memory_bits(samples, self.sample_rate, self.memory)
        frame = replace(self._frame(samples, names, _HEADROOM)[0], memory_bits=bits)
        numbers = group_numbers(groups, len(samples))
        problem = calibration.Novelty.of(
            samples, numbers, 2**bits, self.false_alarm_rate, self.seed
        )
        steps = float(np.median([len(each) for each in samples]))
        # A channel that never moved in training is worth reading: it would be strange if it did.
        everything = tuple(range(len(frame.channels)))
        budget = budget_for(self, frame, 1, prototypes=TRAINED_SLOTS)
        features = self.feature_names(pooled=True) or _FEATURES
        with single_threaded_algebra():
            brief = Brief(frame, None, True, steps, 0, everything, budget, steady=steps > 2**bits)
            choice = choose(replace(self, features=features), brief)
            network = frame.network(choice.design)
            check_limit(network.feature_count, _MOST_FEATURES, "features in a detector")
            network = problem.with_knees(network, self.precision)
            network = with_readouts(network, self, problem.solve)
        validation = {"false_alarm_rate": self.false_alarm_rate, "method": problem.validation}
        details = {**choice.details, "validation": validation, "output_shape": ()}
        details["of_recordings"] = problem.recordings > 0
        chosen = spread_sample(np.zeros(len(samples), int), 12, self.seed)
        checks = [samples[index] for index in chosen]
        return self._keep(
            network, frame, bool(names), checks, details, outputs=("score",), warmup=problem.warmup
        )

    def anomaly_score(self, data: Any) -> Array:
        """Higher is stranger, and above 1 is an alarm.

        A set of recordings gets one score for each: the highest at its end or at any step with
        a full memory past the warm-up. One series gets a score for each step, warm-up included.
        """
        sequences = as_series_set(data, "sequence", names=self._names)[0]
        if is_one_series(data):
            return self._each_step(sequences)[0]
        first = max(1 << self.model_.network.memory_bits, self.model_.warmup)
        if max(map(len, sequences)) <= first:
            return self._at_end(sequences)[:, 0]
        steps = self._each_step(sequences)
        return np.array([each[min(first, len(each)) - 1 :].max() for each in steps])

    def alarms(self, data: Any) -> Array:
        """True for each recording, or each step of one series after the warm-up, that alarms."""
        alarms = self.anomaly_score(data) > 1
        if is_one_series(data):
            alarms[: max(self.model_.warmup - 1, 0)] = False
        return alarms

    def predict(self, data: Any) -> Array:
        """−1 for an alarm and 1 for normal, as scikit-learn's outlier detectors have it."""
        return np.where(self.alarms(data), -1, 1)

    def decision_function(self, data: Any) -> Array:
        """Negative for an alarm."""
        return 1 - self.anomaly_score(data)

    def learn(self, normal: Any, blank: bool = False) -> bytes:
        """What a device holds after `learn` at each step of `normal`, one series or several.

        It starts from the trained baseline, or from nothing if `blank`. The detector itself stays
        as it is: give the bytes to a stream's `learned`, or copy them to a device.
        """
        stream = self.stream(precision="q15")
        if blank:
            stream.forget()
        for samples in as_series_set(normal, "sequence", names=self._names)[0]:
            stream.reset()
            stream.learn(samples)
        return stream.learned

    def score(self, data: Any, anomalous: Any) -> float:
        """The ROC AUC. `anomalous` is True or 1 for anomalies, or with −1 and 1, like `predict`."""
        scores, truth = self.anomaly_score(data), np.asarray(anomalous)
        kinds = set(np.unique(truth).tolist())
        if truth.shape != scores.shape or kinds not in ({0, 1}, {-1, 1}):
            raise DataError(
                f"give {len(scores)} values that are True for anomalies and False for normal "
                "data, with some of each"
            )
        return roc_auc(scores, truth == (-1 if -1 in kinds else 1))


def roc_auc(scores: Array, anomalous: Array) -> float:
    """The chance that an anomaly outscores a normal case; a tie counts half."""
    normal = np.sort(scores[~anomalous])
    below = (np.searchsorted(normal, scores[anomalous], side) for side in ("left", "right"))
    return float(np.mean(sum(below)) / (2 * len(normal)))
