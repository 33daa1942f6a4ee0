"""How far the outputs move when something is changed, on a sample of the data of bounded size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from edgeres.core.arrays import Array
from edgeres.data.dataset import Dataset, Recording
from edgeres.report.parts import count, number, percent
from edgeres.report.subject import Subject
from edgeres.training.evaluation.folds import group_numbers, spread_sample
from edgeres.training.evaluation.metrics import anomalous_recordings, truths
from edgeres.training.tasks.anomaly.estimator import roc_auc

# The sample is run once for each channel, and all its outputs are held.
_STEPS, _VALUES = (2_000, 100_000), 2_000_000
_PIECES = 8
_RECORDINGS, _READINGS = (100, 2_000), 4_000_000  # a reading is one output of one recording

# For each task: the title of the change in the outputs, what it is, and the title of the score.
_MEASURES = {
    "classify": ("Probability moved", "the probability that goes to other labels", "Accuracy"),
    "anomaly": ("Score moved", "the mean change in the score", "ROC AUC"),
}
_STEP_MEASURE = ("Output moved", "the RMS change in the outputs as a share of their spread", "MSE")


@dataclass(frozen=True)
class Probe:
    """`outputs` are the model's own on the sample; `answers` are what they should be, if known."""

    task: str
    sample: Dataset
    words: str  # which data the sample is
    washout: int
    lengths: Sequence[int]  # for each recording, where its compared steps end
    answers: Array | None
    outputs: Array

    @property
    def titles(self) -> tuple[str, str, str]:
        return _MEASURES.get(self.task, _STEP_MEASURE)

    def run(self, estimator: Any, sequences: Sequence[Array]) -> Array:
        if self.task == "classify":
            return np.asarray(estimator.predict_proba(sequences))
        if self.task == "anomaly":
            if len(sequences) > 1 and estimator.model_.details.get("of_recordings"):
                return np.asarray(estimator.anomaly_score(sequences))
            return self._compared([estimator.anomaly_score(each) for each in sequences])
        return self._compared(estimator.predict(sequences))

    def movement(self, outputs: Array) -> tuple[float, str]:
        """As a number and as text."""
        change = outputs - self.outputs
        if self.task == "anomaly":
            return (mean := float(np.abs(change).mean())), f"{mean:.3g}"
        if self.task == "classify":
            share = float(np.abs(change).sum(axis=1).mean() / 2)
        else:
            spread = self.outputs.var(axis=0)
            share = math.sqrt(np.mean((change**2).mean(axis=0) / np.where(spread, spread, 1)))
        return share, percent(share) if share < 0.99 else f"{share:,.0%}"

    def score(self, outputs: Array) -> str | None:
        if self.answers is None:
            return None
        if self.task == "classify":
            known = self.answers != -1
            return percent(float(np.mean((outputs.argmax(axis=1) == self.answers)[known])))
        if self.task == "anomaly":
            return f"{roc_auc(outputs, self.answers):.3f}"
        return number(float(np.mean((outputs - self.answers) ** 2)))

    def _compared(self, series: Sequence[Array]) -> Array:
        pairs = zip(series, self.lengths, strict=True)
        steps = np.concatenate([each[self.washout : stop] for each, stop in pairs])
        return steps.reshape(len(steps), -1)


def make_probe(subject: Subject) -> Probe:
    estimator, model = subject.estimator, subject.model
    washout = getattr(estimator, "washout", model.warmup)
    sample = _sample(subject, washout + getattr(estimator, "horizon", 0))
    lengths, words = [len(each) for each in sample.sequences], subject.name
    if sample is not subject.dataset:
        words = f"a sample of {count(sum(lengths), 'step')} from {words}"
    wanted = None
    if subject.figures and model.task in ("regress", "forecast"):
        wanted = truths(estimator, sample)
        if max(map(len, wanted)) > washout:
            lengths = [len(each) for each in wanted]
        else:
            wanted = None
    washout *= max(lengths) > washout
    probe = Probe(model.task, sample, words, washout, lengths, None, np.zeros(0))
    outputs = probe.run(estimator, sample.sequences)
    answers = probe._compared(wanted) if wanted else _classes(subject, sample, outputs)
    return replace(probe, answers=answers, outputs=outputs)


def _classes(subject: Subject, sample: Dataset, outputs: Array) -> Array | None:
    """Which recordings are anomalies, or else the place of each one's label, with −1 for none."""
    model = subject.model
    if model.task == "anomaly" and outputs.ndim == 1:
        anomalous = anomalous_recordings(model, sample)
        return anomalous if anomalous is not None and len(set(anomalous)) == 2 else None
    labels = [each.label for each in sample.recordings]
    if model.task != "classify" or not subject.figures or set(labels) == {None}:
        return None
    places = {None: -1} | {name: place for place, name in enumerate(model.outputs)}
    return np.array([places.get(label, len(model.outputs)) for label in labels])


def _sample(subject: Subject, lost: int) -> Dataset:
    """Pieces from all over the data and from each label in turn. Each loses `lost` steps."""
    model, dataset = subject.model, subject.dataset
    width = max(len(model.channels), 0 if model.task == "classify" else len(model.outputs))
    steps = min(max(_VALUES // width, _STEPS[0]), _STEPS[1])
    total = sum(map(len, dataset.sequences))
    readings = len(model.channels) * max(len(model.outputs), 100)
    most = min(max(_READINGS // readings, _RECORDINGS[0]), _RECORDINGS[1])
    if total <= steps and len(dataset.recordings) <= most:
        return dataset
    size = max(steps // _PIECES, _STEPS[0], 3 * lost)
    pieces = [
        _piece(each, slice(start, start + size))
        for each in dataset.recordings
        for start in range(0, max(len(each.values) - size, 0) + 1, size)
    ]
    classes = group_numbers([each.label for each in pieces], len(pieces))
    chosen = spread_sample(classes, min(math.ceil(len(pieces) * steps / total), most), seed=0)
    return replace(dataset, recordings=tuple(pieces[index] for index in chosen))


def _piece(recording: Recording, part: slice) -> Recording:
    targets = None if recording.targets is None else recording.targets[part]
    return Recording(recording.values[part], recording.label, targets)
