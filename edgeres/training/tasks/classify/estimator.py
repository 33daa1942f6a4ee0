"""One label for each sequence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import DataError, EdgeresError
from edgeres.core.limits import MAX_CLASSES, check_limit
from edgeres.core.model import Figure
from edgeres.core.network import memory_bits
from edgeres.data.dataset import Dataset
from edgeres.training.estimator import Estimator
from edgeres.training.evaluation.folds import FOLDS, group_numbers, separable_groups
from edgeres.training.evaluation.metrics import Figures
from edgeres.training.evaluation.stream_metrics import describe_stream
from edgeres.training.pooled.learning import PooledJob, may_be_multi_scale
from edgeres.training.pooled.problem import PooledProblem
from edgeres.training.prepare.arguments import as_labels, as_sequences, channel_names
from edgeres.training.prepare.scaling import companded
from edgeres.training.prepare.wild_values import Informative, without_wild
from edgeres.training.search.budget import budget_for
from edgeres.training.search.race import first_guess
from edgeres.training.search.space import Space
from edgeres.training.search.trial import FixedParts, run_trial
from edgeres.training.search.tuning import (
    single_threaded_algebra,
)
from edgeres.training.tasks.classify import stream_rule
from edgeres.training.tasks.classify.examples import Examples, distorted, joined
from edgeres.training.tasks.classify.scoring import describe_recordings, score_recordings

_HEADROOM = 3
_PROBE_UNITS = 60
_SEARCH_ROWS, _SEARCH_STEPS = 400, 120_000
_ROWS_WITH_COPIES, _STEPS_WITH_COPIES, _MOST_COPIES = 1500, 2_000_000, 6


@dataclass(eq=False, repr=False)
class Classifier(Estimator):
    """label = argmax(W · pooled(x(1), ..., x(T)) + b), for sequences of shape (time, channels).

    `mode` says how it will run on an endless stream: "continuous" for ongoing activities, whose
    pooling forgets over `memory` steps; "triggered" for single gestures; or "auto".
    """

    task: ClassVar[str] = "classify"
    estimator_type: ClassVar[str] = "classifier"
    needs_answers: ClassVar[bool] = True
    step_titles: ClassVar[tuple[str, ...]] = ("label", "probability")
    mode: str = "auto"
    memory: int | None = None

    def fit(
        self,
        sequences: Any,
        labels: Any,
        groups: Sequence[Any] | None = None,
        channels: Sequence[str] | None = None,
    ) -> Self:
        """Sequences with equal `groups` came from one recording. `channels` names the columns."""
        self.check_settings()
        samples, found = as_sequences(sequences, names=channels)
        names = channel_names(channels or found, samples)
        known, classes = as_labels(labels, len(samples))
        check_limit(len(known), MAX_CLASSES, "classes")
        if len(known) < 2:
            raise DataError(
                f"every sequence has the label {known[0]!r}, but a classifier needs at least two "
                "classes; add another, name the label column with --label, or train an anomaly "
                "detector on this one"
            )
        pieces = without_wild(samples, names, partial(_mark_a_class, classes))
        owners = [each.owner for each in pieces]
        numbers, classes = group_numbers(groups, len(samples))[owners], classes[owners]
        samples = [each.values for each in pieces]
        if lost := sorted(set(range(len(known))) - set(classes.tolist())):
            raise DataError(f"the class {known[lost[0]]!r} holds nothing but wild values")
        recordings = Examples.cut(samples, classes, separable_groups(numbers.tolist(), classes))
        parts, varying = self._fixed_parts(samples, names, _HEADROOM)
        if may_be_multi_scale(self):
            parts = replace(parts, encoding=companded(parts.encoding, samples))
        mode, trigger, copies = self._choose_mode(recordings), None, None
        steps = float(np.median([len(each) for each in samples]))
        if mode == "continuous":
            recordings = stream_rule.cut_lone_recordings(recordings)
            bits = self._choose_memory(recordings, parts, len(known))
            parts, stream = replace(parts, memory_bits=bits), joined(recordings, 2**bits, self.seed)
            # Where a recording is little longer than the memory, it is itself a fair sample.
            searched = recordings if steps < 3 * 2**bits else stream
            examples, steps = recordings + stream, min(steps, 2**bits)
        else:
            trigger, recut = stream_rule.fit_trigger(recordings, parts.encoding)
            searched, examples = recordings, recordings + recut
            room = min(
                _ROWS_WITH_COPIES // len(examples.classes),
                _STEPS_WITH_COPIES // sum(map(len, samples)),
            )
            if room > 1:
                count = min(room - 1, _MOST_COPIES)
                copies = distorted(recordings, parts.encoding.spread, count, self.seed)
        problem = PooledProblem(examples, len(known), self.ridge, self.seed)
        texts = tuple(map(str, known))
        pace = stream_rule.event_rule(0, 2**parts.memory_bits, trigger)
        budget = budget_for(self, parts, len(known), pace, texts)
        learned = PooledJob(self, parts, problem, steps, varying, copies, budget, searched).learn()
        network, recipe = learned.network, learned.recipe
        events = stream_rule.fit_event_rule(
            recipe.log_odds, recipe.classes, 2**parts.memory_bits, trigger
        )
        method = f"{FOLDS}-fold validation over whole training recordings"
        training = replace(learned.training, validation=Figure("accuracy", recipe.accuracy, method))
        fields = {"outputs": texts, "labels": known, "events": events}
        return self._keep(network, names, bool(channels or found), samples, training, **fields)

    @property
    def classes_(self) -> Array:
        labels = self.model_.labels
        return np.array(labels, None if len(set(map(type, labels))) == 1 else object)

    def decision_function(self, sequences: Any) -> Array:
        """(sequences, classes) log-odds; for two classes, those of the second over the first."""
        scores = self._scores(sequences)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, sequences: Any) -> Array:
        return np.asarray(self.classes_[self._scores(sequences).argmax(axis=1)])

    def predict_proba(self, sequences: Any) -> Array:
        """(sequences, classes), calibrated on held-out training recordings."""
        scores = self._scores(sequences)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def score(self, sequences: Any, labels: Any) -> float:
        """The share of sequences that get the right label."""
        predicted = self.predict(sequences)
        known, classes = as_labels(labels, len(predicted))
        if not set(known) & set(self.model_.labels):
            raise DataError(
                f"none of the labels {known[:5]} is among the model's, {self.model_.labels[:5]}"
            )
        return float(np.mean(np.array(known, object)[classes] == predicted.astype(object)))

    def fit_arguments(self, dataset: Dataset) -> tuple[Any, dict[str, Any]]:
        return dataset.labels, {}

    def wild_view(self, dataset: Dataset) -> tuple[list[Array], Informative | None]:
        classes = group_numbers(dataset.labels, len(dataset.recordings))
        return dataset.sequences, partial(_mark_a_class, classes)

    def as_found(self) -> Any:
        model = self.model_
        assert model.events is not None
        memory = None if model.events.trigger else 1 << model.network.memory_bits
        return replace(super().as_found(), mode=model.events.mode, memory=memory)

    def measure(self, dataset: Dataset) -> Figures:
        return score_recordings(self, dataset)

    def describe_figures(self, figures: Figures, where: str) -> Iterator[str]:
        yield from describe_recordings(figures, where)
        yield from describe_stream(figures.get("stream"))

    def recording_results(self, sequences: Sequence[Array]) -> list[tuple[Any, ...]]:
        labels = self.model_.labels
        return [(labels[row.argmax()], f"{row.max():.4f}") for row in self.predict_proba(sequences)]

    def _scores(self, sequences: Any) -> Array:
        if getattr(sequences, "ndim", None) == 2 and self.n_features_in_ > 1:
            sequences = [sequences]  # with several channels, a table can only be one sequence
        return self._at_end(as_sequences(sequences, names=self._names)[0])

    def _choose_memory(self, recordings: Examples, parts: FixedParts, classes: int) -> int:
        if self.memory is not None:
            return memory_bits(self.memory)
        typical = float(np.median([len(each) for each in recordings.sequences]))
        sample = recordings.sample(_SEARCH_ROWS, 4 * _SEARCH_STEPS, self.seed)
        problem = PooledProblem(sample, classes, None, self.seed)
        channels = tuple(range(len(parts.channels)))
        design = first_guess(Space("auto", _PROBE_UNITS, True, 128, channels, None, None, 0))

        def loss(bits: int) -> float:
            probe = replace(parts, memory_bits=bits)
            return run_trial((probe, problem), design, None).loss

        with single_threaded_algebra():
            return stream_rule.choose_memory_bits(typical, self.sample_rate, loss)

    def _choose_mode(self, recordings: Examples) -> str:
        if self.mode not in stream_rule.MODES:
            raise EdgeresError(
                f"mode must be one of {', '.join(stream_rule.MODES)}; got {self.mode!r}"
            )
        if self.memory is not None:
            self.check_whole("memory", 2)
            if self.mode == "triggered":
                raise EdgeresError("a triggered classifier forgets nothing; leave out its memory")
            return "continuous"
        return stream_rule.choose_mode(recordings) if self.mode == "auto" else self.mode


def _mark_a_class(classes: Array, sequences: Array, rows: Array) -> bool:
    """Whether extreme values are in most recordings of one class, and rare in another."""
    counts = np.bincount(classes[np.unique(sequences)], minlength=classes.max() + 1)
    shares = counts / np.bincount(classes)
    return bool(((shares >= 0.5) & (counts >= 3)).any() and shares.min() < shares.max() / 3)
