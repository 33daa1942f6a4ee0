"""The figures of an evaluation, as text."""

from collections.abc import Iterator, Mapping
from typing import Any

from edgeres.cli.common import table

_LARGEST_CONFUSION = 12  # classes


def describe_figures(figures: Mapping[str, Any], data: str) -> str:
    """`data` says what they were measured on."""
    lines = {"classify": _classification, "anomaly": _detection}.get(figures["task"], _errors)
    where = f"in {figures['precision']} on {data}"
    return "\n".join([*lines(figures, where), *_stream(figures.get("stream")), *_clipping(figures)])


def _classification(figures: Mapping[str, Any], where: str) -> Iterator[str]:
    count, confusion, labels = figures["recordings"], figures["confusion"], figures["labels"]
    right = round(figures["accuracy"] * count)
    yield f"Accuracy {figures['accuracy']:.1%} ({right:,} of {count:,}) {where}"
    known = labels[: len(confusion[0])]
    if len(labels) > len(known):
        yield f"The model does not know the labels {', '.join(labels[len(known) :][:12])}"
    if right < count and len(labels) <= _LARGEST_CONFUSION:
        rows = [[f"  {label}", *row] for label, row in zip(labels, confusion, strict=True)]
        yield table([["  true \\ predicted", *known], *rows])


def _errors(figures: Mapping[str, Any], where: str) -> Iterator[str]:
    yield f"MSE {figures['mse']:.4g} {where}, over {figures['steps']:,} steps after the washout"
    yield f"  RMSE {figures['rmse']:.4g}, mean error {figures['mae']:.4g}, R² {figures['r2']:.4f}"
    if "persistence_mse" in figures:
        yield f"  repeating the last value gives an MSE of {figures['persistence_mse']:.4g}"
        yield f"  the 90% interval held {figures['interval_coverage']:.1%} of what came"


def _detection(figures: Mapping[str, Any], where: str) -> Iterator[str]:
    if "roc_auc" in figures:
        yield f"ROC AUC {figures['roc_auc']:.3f} {where}"
    else:
        yield f"Alarms at {figures['steps_in_alarm']:.2%} of the steps {where}"
    if "false_alarm_rate" in figures:
        yield f"  {figures['false_alarm_rate']:.1%} of the normal recordings raise an alarm"
    if "detection_rate" in figures:
        yield f"  {figures['detection_rate']:.1%} of the others do"
    yield f"  the highest score is {figures['highest_score']:.3g}; above 1 is an alarm"


def _stream(stream: Mapping[str, Any] | None) -> Iterator[str]:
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


def _clipping(figures: Mapping[str, Any]) -> Iterator[str]:
    clipped = [f"{name} {share:.1%}" for name, share in figures["clipped"].items() if share >= 5e-4]
    if clipped:
        yield f"Samples beyond the range of the training data, and clipped: {', '.join(clipped)}"
