"""The sections of a regressor or a forecaster: outputs against the truth, and their errors."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from edgeres.core.arrays import Array
from edgeres.data.dataset import Recording
from edgeres.report import charts
from edgeres.report.parts import Bar, Block, Plot, Section, Table, count, number, place
from edgeres.report.subject import Subject
from edgeres.training.tasks.forecast.estimator import COVERAGE

_MOST_TARGETS = 3
_CLOSE_STEPS = 240
_CHUNK_VALUES = 2**20


def series_sections(subject: Subject) -> Iterator[Section]:
    yield _values(subject) if subject.model.network.pooled else _outputs(subject)
    figures = subject.figures
    if "mse_by_horizon" in figures:
        yield _horizon(subject)
    if len(figures.get("mse_by_target", ())) > 1:
        errors = {name: error**0.5 for name, error in figures["mse_by_target"].items()}
        largest = max(errors.values()) or 1
        rows: list[list[str | Bar]] = [
            [name, Bar(number(error), error / largest)] for name, error in errors.items()
        ]
        text = f"Each in its own units, {subject.where}."
        yield Section("Error by target", text, [Table(["Target", "RMSE"], rows)], "aside")


def _values(subject: Subject) -> Section:
    """One value for each recording."""
    names, dataset = subject.model.outputs[:_MOST_TARGETS], subject.dataset
    outputs = subject.estimator.predict(dataset.sequences).reshape(len(dataset.recordings), -1)
    truths = subject.estimator.truths(dataset) if subject.figures else None
    truth = None if truths is None else np.array([each.mean(axis=0) for each in truths])
    blocks: list[Block] = [
        Plot(name, charts.values(None if truth is None else truth[:, at], outputs[:, at]), [])
        for at, name in enumerate(names)
    ]
    title = "Predictions" + " against the truth" * (truth is not None)
    return Section(title, f"A dot for each recording, {subject.where}.", blocks)


def _outputs(subject: Subject) -> Section:
    model, estimator, recordings = subject.model, subject.estimator, subject.dataset.recordings
    forecast = model.forecast is not None
    horizon, names = 1, list(model.outputs)
    if model.forecast:
        names = [model.channels[column] for column in model.forecast.targets]
        horizon = len(model.outputs) // len(names)
    shown = min(len(names), _MOST_TARGETS)
    pieces = list(_predictions(estimator, recordings, horizon, shown))
    outputs, truth = np.concatenate(pieces), _truth(subject, shown)

    longest = int(np.argmax([len(each) for each in pieces]))
    close = _close_stretch(pieces[longest], horizon)
    start = sum(map(len, pieces[:longest]))
    stretch = slice(start + close.start, start + close.stop)
    keys = [("grey", "truth")] * (truth is not None) + [
        ("blue", "forecast" if forecast else "model")
    ]
    band = [("band", f"{COVERAGE:.0%} interval")] * forecast
    blocks: list[Block] = []
    for column, name in enumerate(names[:shown]):
        real, own = None if truth is None else truth[:, column], outputs[:, column]
        reach = None
        if forecast:
            reach = np.resize(estimator.interval(COVERAGE)[:, column], len(own[stretch]))
        if len(own) > 2 * len(own[stretch]) > 0:
            blocks.append(Plot(f"{name}: all the data", charts.traces(real, own), keys))
        picture = charts.close_up(
            stretch.start, None if real is None else real[stretch], own[stretch], reach, horizon
        )
        where = place(recordings[longest], close.start)
        blocks.append(Plot(f"{name}: from {where}", picture, keys + band))

    text = "The output at each step"
    if forecast:
        text = "Forecasts of one step ahead"
    if horizon > 1:
        text = f"A forecast of the next {horizon:,} steps, made anew every {horizon:,}"
    text += f", {subject.where}."
    if len(recordings) > 1:
        text += f" The {len(recordings):,} recordings stand end to end."
    if shown < len(names):
        text += f" These are the first {shown} of {len(names):,} targets."
    title = "Forecasts" if forecast else "Predictions"
    return Section(title + " against the truth" * (truth is not None), text, blocks)


def _predictions(
    estimator: Any, recordings: Sequence[Recording], horizon: int, shown: int
) -> Iterator[Array]:
    """For each recording, (steps, shown): what was said of each step, or NaN in the washout.

    Forecasts are taken every `horizon` steps, so that they join end to end.
    """
    stream, ahead = estimator.stream(), int(bool(estimator.model_.forecast))
    size = horizon * max(1, _CHUNK_VALUES // (horizon * len(estimator.model_.outputs)))
    for samples in (each.values for each in recordings):
        stream.reset()
        skip = estimator.washout_ if len(samples) > estimator.washout_ + ahead else 0
        stream.run_scores(samples[:skip])
        parts = [np.full((skip + ahead, shown), np.nan)]
        for start in range(skip, len(samples), size):
            outputs = stream.run_scores(samples[start : start + size])[::horizon]
            parts.append(outputs.reshape(len(outputs) * horizon, -1)[:, :shown].copy())
        yield np.concatenate(parts)[: len(samples)]


def _truth(subject: Subject, shown: int) -> Array | None:
    model, recordings = subject.model, subject.dataset.recordings
    if model.forecast:
        columns = list(model.forecast.targets[:shown])
        return np.concatenate([each.values[:, columns] for each in recordings])
    targets = [each.targets[:, :shown] for each in recordings if each.targets is not None]
    return np.concatenate(targets) if len(targets) == len(recordings) else None


def _close_stretch(outputs: Array, horizon: int) -> slice:
    """The last steps of a recording, from where a forecast starts."""
    first = int(np.isnan(outputs[:, 0]).argmin())
    earlier = max(0, len(outputs) - first - max(_CLOSE_STEPS, 2 * horizon))
    return slice(first + earlier // horizon * horizon, len(outputs))


def _horizon(subject: Subject) -> Section:
    figures = subject.figures
    errors, persistence = (
        np.sqrt(figures[key]).tolist() for key in ("mse_by_horizon", "persistence_mse_by_horizon")
    )
    text = f"Over {count(figures['steps'], 'forecast')}, {subject.where}."
    keys = [("blue", "model"), ("orange", "repeating the last value")]
    block: Block
    if len(errors) > 1:
        block = Plot("", charts.horizon_errors(errors, persistence), keys)
    else:
        row = ["1", number(errors[0]), number(persistence[0])]
        block = Table(["Steps ahead", "RMSE", "RMSE of repeating the last value"], [row])
    return Section("Error by horizon", text, [block], "full" if len(errors) > 1 else "aside")
