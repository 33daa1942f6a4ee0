"""`edgeres stream`"""

import os
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import click

_Command = TypeVar("_Command", bound=Callable[..., None])


def source_parameters(command: _Command) -> _Command:
    """Where the lines come from, here and in `edgeres record`."""
    path = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
    command = click.option(
        "--baud", type=click.IntRange(min=1), default=115200, show_default=True, help="Of the port."
    )(command)
    command = click.option("--port", help="Read this serial port: /dev/ttyACM0, COM3.")(command)
    return click.argument("file", required=False, type=path)(command)


def tell(message: str) -> None:
    click.echo(message, err=True)


def split_names(names: str | None) -> list[str]:
    return [name.strip() for name in names.split(",")] if names else []


@click.command(
    epilog="""\b
Examples:
  edgeres stream activity.edgeres walk.csv
  edgeres stream gesture.edgeres --port /dev/ttyACM0 --events
  ./read-sensor | edgeres stream pump.onnx --json"""
)
@click.argument("model_path", metavar="MODEL", type=click.Path(dir_okay=False, path_type=Path))
@source_parameters
@click.option("--events", is_flag=True, help="Print only a classifier's events, as step,label.")
@click.option("--json", "as_json", is_flag=True, help="Write JSON Lines, not CSV.")
@click.option(
    "--columns",
    metavar="A,B",
    help="The columns that are the model's channels, in its order: names, or positions from 1.",
)
@click.option(
    "--backend",
    type=click.Choice(["auto", "numpy", "numba", "c", "onnx", "tflite"]),
    default="auto",
    show_default=True,
    help="What computes the model. auto starts at once, and speeds up if samples pile up.",
)
@click.option(
    "--precision",
    type=click.Choice(["q15", "float32", "float64"]),
    help="By default the model's own.",
)
@click.option(
    "--state",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Carry on from this file if it exists, and save the state to it at the end.",
)
def stream(
    model_path: Path,
    file: Path | None,
    port: str | None,
    baud: int,
    events: bool,
    as_json: bool,
    columns: str | None,
    backend: str,
    precision: str | None,
    state: Path | None,
) -> None:
    """Run a model on lines of samples as they arrive.

    MODEL is a model file, or an .onnx or .tflite export. Lines come from FILE, a serial port or
    standard input. Each sample gives one line: label,probability for a classifier, else the
    outputs. Other lines are skipped and counted. A blank line ends a gesture.
    """
    from edgeres.runtime.fields import Tally
    from edgeres.runtime.parsing import SampleParser
    from edgeres.runtime.pump import Pump
    from edgeres.runtime.sources import Mark, open_source, read_lines

    pump = Pump(model_path, backend, precision, events=events, as_json=as_json)
    model, tally = pump.stream.model, Tally(tell)
    parser = SampleParser(model.channels, model.named, split_names(columns), tally)
    with (
        pump.keeping_state(state),
        closing(read_lines(open_source(file, port, baud, tell))) as lines,
    ):
        try:
            for text in pump.results(lines, parser):
                sys.stdout.write(text)
                sys.stdout.flush()
        except BrokenPipeError:
            # The reader has had enough. Python would flush once more at exit, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return
    if tally.skipped or pump.last is Mark.END:
        tally.require_a_sample()
    if tally.skipped or port:
        tell(str(tally))
