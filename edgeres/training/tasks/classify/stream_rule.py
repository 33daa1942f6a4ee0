"""Fitting a classifier to an endless stream: which mode, how long a memory, and the event rule."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from edgeres.core.arithmetic import arithmetic_for
from edgeres.core.arrays import Array
from edgeres.core.events import EventRule, Trigger
from edgeres.core.network import MAX_MEMORY_BITS, Block, Encoding, Link, Network, memory_bits
from edgeres.core.program import lower
from edgeres.core.reference import encode
from edgeres.training.evaluation.folds import FOLDS
from edgeres.training.tasks.classify.examples import Examples

MODES = ("auto", "continuous", "triggered")

_SHORTEST_ACTIVITY = 64  # steps; a shorter recording cannot show that it repeats itself
_LONGEST_GESTURE = 1000  # steps, for data with too few recordings to compare
_SHAPE_SHARE = 0.05
_DECISION_SECONDS = 1.2
_DECISION_STEPS = 256  # where the rate is unknown
_MEMORY_SLACK = 0.08  # of the validation loss: about three points of accuracy
_MEMORIES_TRIED = 5


def choose_mode(recordings: Examples) -> str:
    """Gestures have a shape in time that their class shares; ongoing activities have none.

    The measure is how much of the variance of each quarter's mean and deviation is explained by
    which quarter it is, within a class, beyond what chance would explain.
    """
    length = np.median([len(each) for each in recordings.sequences])
    if length < _SHORTEST_ACTIVITY:
        return "triggered"
    sample = recordings.sample(500, 2e6, seed=0)
    sample = sample[np.flatnonzero([len(each) >= 8 for each in sample.sequences])]
    _, classes, counts = np.unique(sample.classes, return_inverse=True, return_counts=True)
    if len(classes) < 3 * len(counts):
        return "continuous" if length > _LONGEST_GESTURE else "triggered"
    quarters = np.array(
        [
            [np.r_[part.mean(axis=0), part.std(axis=0)] for part in np.array_split(each, 4)]
            for each in sample.sequences
        ]
    )
    course = quarters - quarters.mean(axis=1, keepdims=True)
    shape = np.array([course[classes == each].mean(axis=0) for each in range(len(counts))])[classes]
    chance = ((course - shape) ** 2).mean(axis=(0, 1)) * len(counts) / (len(classes) - len(counts))
    explained, variance = (shape**2).mean(axis=(0, 1)) - chance, quarters.var(axis=(0, 1))
    shares = explained[variance > 0] / variance[variance > 0]
    # The best two: channels of noise must not hide a shape in another.
    return "triggered" if np.sort(shares)[-2:].sum() > 2 * _SHAPE_SHARE else "continuous"


def choose_memory_bits(typical: float, rate: float | None, loss: Callable[[int], float]) -> int:
    """log2 of the steps over which pooling forgets, for recordings of `typical` length.

    It is the shortest, from half of a decision's signal up, whose validation `loss` is close to
    that of pooling whole recordings. Where the rate is known, so is the price of a slow answer.
    """
    wanted = _DECISION_STEPS if rate is None else max(_DECISION_SECONDS * rate, 64)
    shortest = memory_bits(min(wanted, typical) / 2)
    longest = min(
        math.ceil(math.log2(max(typical, 2))), shortest + _MEMORIES_TRIED, MAX_MEMORY_BITS
    )
    enough = loss(longest) + (_MEMORY_SLACK if rate else _MEMORY_SLACK / 4)
    return next((bits for bits in range(shortest, longest) if loss(bits) <= enough), longest)


def cut_lone_recordings(recordings: Examples) -> Examples:
    """Cut a class that has a single long recording into stretches, so that it can be validated."""
    sequences: list[Array] = []
    owners: list[int] = []
    groups: list[int] = []
    spare = recordings.groups.max() + 1
    lonely = np.bincount(recordings.classes) == 1
    for owner, samples in enumerate(recordings.sequences):
        cut = lonely[recordings.classes[owner]] and len(samples) >= FOLDS
        sequences += np.array_split(samples, FOLDS) if cut else [samples]
        owners += [owner] * (FOLDS if cut else 1)
        groups += range(spare, spare + FOLDS) if cut else [recordings.groups[owner]]
    return Examples.cut(sequences, recordings.classes[owners], np.array(groups))


def fit_trigger(recordings: Examples, encoding: Encoding) -> tuple[Trigger, Examples]:
    """The trigger, and the recordings that it would start late, as it would cut them."""
    sample = recordings.sample(300, 1e5, seed=0)
    lengths = np.array([len(each) for each in sample.sequences])
    typical = float(np.median(lengths))
    bits = min(max(round(math.log2(typical / 16)), 1), 12)
    motions = _motions(sample.sequences, encoding, bits)
    peaks = motions.max(axis=1)
    # The weakest class sets the level, unless it is so weak that it stands for rest.
    weak = np.array([np.quantile(peaks[sample.classes == c], 0.2) for c in set(sample.classes)])
    level = max(round(weak[weak >= 0.1 * weak.max()].min() / 3), 2**bits * encoding.centre.size)
    onsets = (motions >= level).argmax(axis=1)
    spans = lengths - onsets
    shortest, longest = np.quantile(spans, [0.25, 0.9]).astype(int).tolist()
    trigger = Trigger(level, bits, shortest, longest, quiet=max(3, round(typical / 12)))
    late = sample[np.flatnonzero(onsets > 0.1 * lengths)]
    cuts = [
        each[onset:]
        for each, onset in zip(late.sequences, onsets[onsets > 0.1 * lengths], strict=True)
    ]
    return trigger, Examples.cut(cuts, late.classes, late.groups)


def fit_event_rule(
    log_odds: Array, classes: Array, memory: int, trigger: Trigger | None
) -> EventRule:
    """The margin that does best on held-out decisions, if "unknown" is half as bad as wrong."""
    ranked = np.sort(log_odds, axis=1)
    margins, right = ranked[:, -1] - ranked[:, -2], log_odds.argmax(axis=1) == classes
    order = np.argsort(margins)
    gains = np.cumsum(np.where(right[order], -1, 1))  # of calling the least sure ones unknown
    margin = margins[order[gains.argmax()]] if gains.max() > 0 else 0.0
    # Even with no mistakes to learn from, ask for odds of two to one if that costs next to nothing.
    modest = min(math.log(2), np.quantile(margins[right], 0.01) / 2) if right.any() else 0.0
    return event_rule(float(max(margin, modest)), memory, trigger)


def event_rule(margin: float, memory: int, trigger: Trigger | None) -> EventRule:
    """How often the scores are checked follows from the memory, so budgets know it beforehand."""
    if trigger:
        return EventRule(margin, trigger=trigger)
    return EventRule(margin, stride=max(1, memory // 8), debounce=6)


def _motions(sequences: Sequence[Array], encoding: Encoding, bits: int) -> Array:
    """(sequences, longest): about what the gate measures, for all at once; 0 past each end."""
    program = lower(Network(encoding, (Block(1, (Link("input", (0,)),), 0, 1),)), "q15")
    inputs = np.full((len(sequences), max(map(len, sequences)), len(encoding.centre)), np.nan)
    for row, samples in zip(inputs, sequences, strict=True):
        row[: len(samples)] = arithmetic_for(program).normalise(encode(program, samples))
    baseline = inputs[:, 0].copy()
    for step in inputs.transpose(1, 0, 2):
        step -= baseline
        baseline += step / 2**bits
    return np.asarray(np.nan_to_num(np.abs(inputs).sum(axis=2)))
