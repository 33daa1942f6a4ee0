"""Fitting the trigger that finds gestures, or short events in long recordings."""

import math
from collections.abc import Sequence

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.encoding import Encoding
from edgeres.core.gate import Gate, Trigger
from edgeres.core.listener import q15_inputs
from edgeres.kernels import compiled_scan
from edgeres.training.evaluation.streams import joined_streams
from edgeres.training.tasks.classify.examples import Examples

_FALL = 6  # the floor falls 2^6 times as fast as it rises, so that stray movements hardly lift it
_BACKGROUND = 0.6  # times the peak motion of the next class
_TURN = 3.5  # the path of a half turn is at most so many times its net distance
_CLEAN_TURN = 8  # quarters
_PEAK_SECONDS, _PEAKS_A_RECORDING = 2, 5
_LEAD_IN = 3  # times the steps after a peak: what is run before it


def fit_trigger(recordings: Examples, encoding: Encoding) -> Trigger:
    """The trigger for single gestures."""
    sample = recordings.sample(300, 1e5, seed=0)
    lengths = np.array([len(each) for each in sample.sequences])
    typical = float(np.median(lengths))
    bits = min(max(round(math.log2(typical / 16)), 1), 12)
    motions, nets = _motions(sample.sequences, encoding, bits)
    level = _level(motions, sample.classes, bits, len(encoding.centre))
    onsets = np.array([(each >= level).argmax() for each in motions])
    shortest, longest = np.quantile(lengths - onsets, [0.25, 0.9]).astype(int).tolist()
    floor_bits = min(max(round(math.log2(8 * typical)), _FALL + 2), 15)
    turning = _turning(motions, nets, level, bits)
    quiet = max(3, round(typical / 12))
    ratio = 5 + math.ceil(9 / len(encoding.centre))  # a sum over few channels varies more
    floor = (ratio, floor_bits, floor_bits - _FALL)
    return Trigger(level, bits, shortest, longest, quiet, *floor, turning)


def as_triggered(recordings: Examples, encoding: Encoding, trigger: Trigger, seed: int) -> Examples:
    """The recordings as the trigger cuts them out of a stream; less those that it misses."""
    one = np.zeros(len(recordings.classes), int)
    (stream,) = joined_streams(recordings.sequences, recordings.classes, one, None, seed)
    gate, cuts = Gate(trigger, compiled_scan()), dict[int, Array]()
    for start, stop, _, turn in gate.gestures(q15_inputs(encoding)(stream.samples)):
        bout = int(np.searchsorted(stream.starts, (start + stop) // 2, "right")) - 1
        if not turn and bout >= 0 and start < stream.stops[bout]:
            cuts.setdefault(int(stream.owners[bout]), stream.samples[start:stop].copy())
    owners = list(cuts)
    return Examples.cut(list(cuts.values()), recordings.classes[owners], recordings.groups[owners])


def fit_peak_trigger(recordings: Examples, encoding: Encoding, rate: float | None) -> Trigger:
    """The trigger for events that are known by their strongest motion."""
    sample = recordings.sample(300, 2e5, seed=0)
    after = float(np.median([len(each) for each in sample.sequences])) / _PEAKS_A_RECORDING
    after = max(round(min(after, _PEAK_SECONDS * rate) if rate else after), 2)
    bits = min(max(round(math.log2(after / 12)), 1), 12)
    motions, nets = _motions(sample.sequences, encoding, bits)
    level = _level(motions, sample.classes, bits, len(encoding.centre))
    floor_bits, turning = min(round(math.log2(4 * after)), 15), _turning(motions, nets, level, bits)
    turning = min(turning, _CLEAN_TURN)  # whoever falls also turns the sensor over
    # The floor is the mean motion: among peaks, the classifier rejects what is not an event.
    return Trigger(level, bits, after, after, 1, 2, floor_bits, floor_bits, turning, True)


def background_class(recordings: Examples, encoding: Encoding) -> int | None:
    """The class that moves clearly less than all others, such as rest: silence suits it too."""
    sample = recordings.sample(300, 1e5, seed=0)
    peaks = np.array([each.max() for each in _motions(sample.sequences, encoding, 3)[0]])
    classes = np.unique(sample.classes)
    typical = np.array([np.median(peaks[sample.classes == each]) for each in classes])
    weakest, second = np.sort(typical)[:2]
    return int(classes[typical.argmin()]) if weakest < _BACKGROUND * second else None


def around_peaks(sequences: Sequence[Array], encoding: Encoding, trigger: Trigger) -> list[Array]:
    """Each recording up to where the trigger would decide on its strongest motion.

    The first and the last sample stand in for what lies beyond its ends.
    """
    motions = _motions(sequences, encoding, trigger.baseline_bits)[0]
    steps = np.arange(-_LEAD_IN * trigger.longest, trigger.longest)
    pairs = zip(sequences, motions, strict=True)
    return [each.take(motion.argmax() + steps, axis=0, mode="clip") for each, motion in pairs]


def _level(motions: Sequence[Array], classes: Array, bits: int, channels: int) -> int:
    """The weakest class sets the level, unless it is so weak that it stands for rest."""
    peaks = np.array([each.max() for each in motions])
    weak = np.array([np.quantile(peaks[classes == each], 0.2) for each in np.unique(classes)])
    return max(round(float(weak[weak >= 0.1 * weak.max()].min()) / 3), channels << bits)


def _turning(motions: Sequence[Array], nets: Array, level: int, bits: int) -> int:
    """Turns of the sensor are passed over only as far as hardly a recording looks like one."""
    paths = np.array([each[each >= level].sum() / 2**bits for each in motions])
    ratios = (paths / np.maximum(nets, 1))[paths > 0]
    return int(4 * min(0.8 * np.quantile(ratios, 0.03), _TURN)) if len(ratios) else 0


def _motions(
    sequences: Sequence[Array], encoding: Encoding, bits: int
) -> tuple[list[Array], Array]:
    """The motion that a gate measures in each recording, and how far its baseline then has gone."""
    to_inputs, motions, nets = q15_inputs(encoding), [], []
    for inputs in map(to_inputs, sequences):
        gate = Gate(Trigger(0, bits, 1, 1, 1), compiled_scan())
        motions.append(gate.notes(inputs)[:, 0].copy())
        nets.append(np.abs(gate.baseline - inputs[0]).sum())
    return motions, np.array(nets)
