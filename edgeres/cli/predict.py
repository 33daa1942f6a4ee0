"""`edgeres predict`"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edgeres.cli import common

if TYPE_CHECKING:
    from edgeres.data import Dataset

_CHUNK_VALUES = 2**16


@click.command(
    epilog="""\b
Examples:
  edgeres predict gesture.edgeres new-logs/ > labels.csv
  edgeres predict pump.edgeres today.csv --each-step"""
)
@common.model_argument
@common.data_argument
@click.option("--each-step", is_flag=True, help="A row for each sample, not for each recording.")
@common.precision_option
@common.reading_options
def predict(
    model_path: Path, data: tuple[Path, ...], each_step: bool, precision: str | None, **reading: Any
) -> None:
    """Run a model on recordings, and print CSV.

    Each recording starts from a zero state. A classifier, and a detector or a regressor that was
    trained on whole recordings, give a row for each; the others give one for each sample.
    """
    estimator = common.load_estimator(model_path, precision)
    model = estimator.model_
    dataset = common.read_for(model, data, **reading)
    results = None if each_step else estimator.recording_results(dataset.sequences)
    lines = (
        _recordings(estimator, dataset, results) if results else _steps(estimator, dataset.uncut())
    )
    sys.stdout.writelines(lines)
    sys.stdout.flush()


def _recordings(
    estimator: Any, dataset: "Dataset", results: list[tuple[Any, ...]]
) -> Iterator[str]:
    from edgeres.runtime.serial.output import csv_line

    yield csv_line(["recording", *(estimator.recording_titles or estimator.model_.outputs)]) + "\n"
    for recording, row in zip(dataset.recordings, results, strict=True):
        yield csv_line([recording.source, *row]) + "\n"


def _steps(estimator: Any, dataset: "Dataset") -> Iterator[str]:
    from edgeres.runtime.serial.output import Formatter, csv_line

    stream = estimator.stream()
    formatter, size = Formatter(stream, False), max(64, _CHUNK_VALUES // len(stream.model.outputs))
    yield csv_line(["file", "line", *(estimator.step_titles or stream.model.outputs)]) + "\n"
    for recording in dataset.recordings:
        stream.reset()
        file = csv_line([recording.file])
        for start in range(0, len(recording.values), size):
            outputs = stream.run_scores(recording.values[start : start + size])
            lines = recording.rows[start : start + size]
            yield formatter.rows(outputs, [f"{file},{line}," for line in lines])
