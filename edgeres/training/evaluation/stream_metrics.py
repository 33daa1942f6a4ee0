"""How a classifier's events do on a stream, made by joining labelled recordings with no resets."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from edgeres.core.arrays import Array
from edgeres.data.dataset import Dataset, Recording

_MOST_STEPS = 1_000_000
_SETTLED_SECONDS, _SETTLED_MEMORIES = 2, 4  # the second where the rate is not known


def score_events(estimator: Any, dataset: Dataset, seed: int = 0) -> dict[str, Any]:
    """See docs/always-on.md for the method. Figures in seconds and hours need a known rate."""
    model = estimator.model_
    triggered, rate = model.events.trigger is not None, dataset.rate
    recordings, uncut = _in_stream_order(dataset.recordings, seed)
    pieces = [each.values for each in recordings]
    gestures = np.array([len(each) for each in pieces])
    lead = _rest(pieces, seed) if triggered and not uncut else pieces[0][:0]
    pieces = [lead, *(np.concatenate([each, lead]) for each in pieces)]
    starts = np.cumsum([len(each) for each in pieces])
    labels = np.array([each.label for each in recordings], object)
    # An activity that goes on through several recordings is one event.
    new = np.r_[True, labels[1:] != labels[:-1]] | triggered
    total, starts, labels = int(starts[-1]), starts[:-1][new], labels[new]
    due = starts + gestures if triggered else starts

    events = estimator.stream().listen(np.concatenate(pieces))
    delays: dict[int, int] = {}
    false = 0
    for step, label in events:
        place = int(np.searchsorted(starts, step, "right")) - 1
        if triggered and uncut:  # the decision comes as the gesture ends, perhaps just after
            place -= place > 0 and str(label) != labels[place]
        if place >= 0 and str(label) == labels[place] and place not in delays:
            delays[place] = step + 1 - int(due[place])
        elif label is not None and (triggered or str(label) != labels[place]):
            false += 1
    delay = float(np.mean(list(delays.values()))) if delays else None
    figures = {
        "mode": "triggered" if triggered else "continuous",
        "steps": total,
        "events": len(starts),
        "events_found": len(delays),
        "unknown_events": sum(label is None for _, label in events),
        "false_events": false,
        "false_events_per_hour": rate and false * 3600 * rate / total,
        "delay_steps": delay,
        "delay_seconds": rate and delay and delay / rate,
    }
    if not triggered:
        memory = 1 << model.network.memory_bits
        settle = round(_SETTLED_SECONDS * rate) if rate else _SETTLED_MEMORIES * memory
        figures["settled_accuracy"] = _settled_accuracy(events, starts, labels, total, settle)
    return figures


def describe_stream(stream: Mapping[str, Any] | None) -> Iterator[str]:
    if not stream:
        return
    yield f"Joined into one stream of {stream['steps']:,} steps, {stream['mode']}:"
    hourly, steps = stream["false_events_per_hour"], stream["delay_steps"]
    yield f"  events found  {stream['events_found']:,} of {stream['events']:,}"
    yield f"  false events  {stream['false_events']:,}" + (
        " (give --rate for the number an hour)" if hourly is None else f" ({hourly:.1f} an hour)"
    )
    if steps is not None:
        seconds = f" ({stream['delay_seconds']:.2f} s)" if stream["delay_seconds"] else ""
        since = "a gesture's end" if stream["mode"] == "triggered" else "a change"
        yield f"  mean delay    {steps:.0f} steps{seconds} from {since}"
    if stream.get("settled_accuracy") is not None:
        yield f"  once settled  {stream['settled_accuracy']:.1%} of the steps have the right label"


def _in_stream_order(recordings: Sequence[Recording], seed: int) -> tuple[list[Recording], bool]:
    """The stretches of one uncut log stay in their order; separate recordings are shuffled."""
    kept = [each for each in recordings if each.label is not None]
    changes = [(one, other) for one, other in pairwise(kept) if one.label != other.label]
    uncut = len(changes) >= len(kept) / 2 and all(one.group == two.group for one, two in changes)
    if not uncut:
        kept = [kept[index] for index in np.random.default_rng(seed).permutation(len(kept))]
    stops = np.cumsum([len(each.values) for each in kept])
    return kept[: np.searchsorted(stops, _MOST_STEPS) + 1], uncut


def _rest(gestures: Sequence[Array], seed: int) -> Array:
    """As long as a gesture: where gestures end on the whole, with noise of 1% of their spread."""
    level = np.median([each[-1] for each in gestures], axis=0)
    spread = np.mean([each.std(axis=0) for each in gestures], axis=0)
    steps = int(np.median([len(each) for each in gestures]))
    return np.asarray(np.random.default_rng(seed).normal(level, spread / 100, (steps, len(level))))


def _settled_accuracy(
    events: Sequence[Any], starts: Array, labels: Array, total: int, settle: int
) -> float | None:
    """The share of steps, more than `settle` after a change, whose latest event is right."""
    steps = np.arange(total)
    places = np.searchsorted(starts, steps, "right") - 1
    said = np.array(
        [None, *(each.label if each.label is None else str(each.label) for each in events)]
    )
    current = said[np.searchsorted([each.step for each in events], steps, "right")]
    settled = steps - starts[places] > settle
    return float(np.mean((current == labels[places])[settled])) if settled.any() else None
