"""Choosing how a classifier listens, by trying the modes on held-out streams."""

from dataclasses import replace

import numpy as np

from edgeres.core.events import EventRule
from edgeres.core.program import lower
from edgeres.training.evaluation.streams import BOUT, hold_rest, window_activity
from edgeres.training.tasks.classify.examples import Examples
from edgeres.training.tasks.classify.held_out import TrainingStreams, listen, score
from edgeres.training.tasks.classify.plans import Plan, Planner
from edgeres.training.tasks.classify.triggers import background_class

MODES = ("auto", "continuous", "triggered", "peak")

_SHAPED, _LONG_SHAPED = 0.2, 0.5  # the share of the variance; the second for long recordings
_SHORTEST_BOUT, _LONG = 64, 400  # steps
_LONG_SECONDS, _CONCENTRATED = 4, 0.5
_TRIED_ROWS, _TRIED_STEPS, _TRIED_STREAM = 200, 60_000, 25_000
_CLEARLY_BETTER = 0.1  # in F-score: what another mode must gain over the likeliest
_WORKING = 0.5  # the least F-score that speaks for a mode
_MORE_ACCURATE = 0.2  # in held-out accuracy
_PRICE = 0.2  # the held-out accuracy that a gain in F-score is worth, on a simulated stream


def choose_mode(planner: Planner, streams: TrainingStreams) -> tuple[str, dict[str, float]]:
    """The mode, and the F-score of each that was tried. The likeliest goes first."""
    rate = planner.settings.sample_rate
    brief = not streams.real and _has_short_events(planner.recordings, planner.typical, rate)
    episodes = brief or _are_episodes(planner.recordings, planner.typical)
    modes = ["triggered", "continuous"] if episodes else ["continuous", "triggered"]
    if brief:  # the rest in a simulation flatters a trigger that waits for quiet
        modes = ["peak", "triggered"]
    elif planner.typical < _SHORTEST_BOUT and not streams.real:
        modes = modes[:1]
    elif episodes and planner.typical >= _LONG:
        modes.append("peak")
    some = planner.recordings.sample(_TRIED_ROWS, _TRIED_STEPS << brief, streams.seed)
    small, scores, accuracies = replace(planner, recordings=some, copied=False), {}, {}
    calm = background_class(some, planner.parts.encoding) if episodes and len(modes) > 1 else None
    judged = None
    for mode in modes if len(modes) > 1 else ():
        plan = small.plan(mode)
        judged = judged or (plan.rule if episodes else None)  # each episode needs its own event
        scores[mode], accuracies[mode] = _try(plan, streams, judged, calm)
        if scores[modes[0]] > 1 - _CLEARLY_BETTER and not brief:
            break
    if brief and accuracies["triggered"] > accuracies["peak"] + _MORE_ACCURATE:
        return "triggered", scores  # what tells the classes apart lies elsewhere
    gains = {mode: score - scores[modes[0]] for mode, score in scores.items()}
    # A trigger cuts ongoing movement anywhere, and a few simulated bouts can hide that.
    needed = _CLEARLY_BETTER * (2 if brief else 1 if episodes or streams.real else 3)
    better = [
        mode
        for mode, gain in gains.items()
        if gain > needed
        and scores[mode] > _WORKING
        and (streams.real or accuracies[modes[0]] - accuracies[mode] < _PRICE * gain)
    ]
    return max(better, key=scores.__getitem__, default=modes[0]), scores


def _try(
    plan: Plan, streams: TrainingStreams, judged: EventRule | None, calm: int | None
) -> tuple[float, float]:
    """A small network's F-score on the streams, and its accuracy on its own kind of example."""
    job = plan.job
    program = lower(job.probe_network(job.varying or (0,)), "q15")
    problem = job.problem.sample(2 * _TRIED_ROWS)
    readouts = problem.fold_readouts(program, None, job.copies, streams.recordings.groups.max() + 1)
    bout = None if judged else BOUT * min(plan.memory, round(job.steps))
    tried = streams.of(readouts.folds, bout, _TRIED_STREAM * (8 if streams.real else 1))
    heard = listen(program, plan.rule, readouts, tried)
    tally = score(heard, plan.rule, 0, None if plan.rule.trigger else judged)
    return tally.f_score(calm), readouts.accuracy


def _has_short_events(recordings: Examples, typical: float, rate: float | None) -> bool:
    """Whether the recordings are long, and the strongest class moves mostly in an eighth."""
    if rate:
        long = typical >= max(_LONG_SECONDS * rate, _LONG / 2)
    else:  # the steps of a motion sensor are known to be brief
        long = typical >= _LONG and recordings.sequences[0].shape[1] >= 3
    if not long:
        return False
    some = recordings.sample(200, 5e5, seed=0)
    some = some[np.flatnonzero([len(each) > 8 for each in some.sequences])]
    power = np.concatenate([window_activity([each]) for each in some.sequences]) ** 2
    power = (power / np.maximum(power.mean(axis=(0, 1)), 1e-30)).sum(axis=2) + 1e-9
    classes = [power[some.classes == each] for each in np.unique(some.classes)]
    strongest = max(classes, key=lambda each: np.median(each.max(axis=1)))
    return bool(np.median(strongest.max(axis=1) / strongest.sum(axis=1)) > _CONCENTRATED)


def _are_episodes(recordings: Examples, typical: float) -> bool:
    """Whether the recordings are single movements, with rest or a course in time; or ongoing."""
    if typical <= 8 or hold_rest(recordings.sequences):
        return True
    return _shape_share(recordings) > (_SHAPED if typical < _LONG else _LONG_SHAPED)


def _shape_share(recordings: Examples) -> float:
    """How much of the variance of each quarter's mean and deviation its place in time explains.

    That is within a class and beyond chance, in the two channels where it is most.
    """
    sample = recordings.sample(200, 5e5, seed=0)
    sample = sample[np.flatnonzero([len(each) >= 8 for each in sample.sequences])]
    _, classes, counts = np.unique(sample.classes, return_inverse=True, return_counts=True)
    if len(classes) < 3 * len(counts):
        return 0.0
    parts = (each[: len(each) // 4 * 4].reshape(4, -1, each.shape[1]) for each in sample.sequences)
    quarters = np.array([np.hstack([each.mean(axis=1), each.std(axis=1)]) for each in parts])
    course = quarters - quarters.mean(axis=1, keepdims=True)
    shape = np.array([course[classes == each].mean(axis=0) for each in range(len(counts))])[classes]
    chance = ((course - shape) ** 2).mean(axis=(0, 1)) * len(counts) / (len(classes) - len(counts))
    explained, variance = (shape**2).mean(axis=(0, 1)) - chance, quarters.var(axis=(0, 1))
    return float(np.sort(explained[variance > 0] / variance[variance > 0])[-2:].sum() / 2)
