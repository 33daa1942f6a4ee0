"""`edgeres record`"""

from contextlib import closing
from itertools import islice
from pathlib import Path

import click

from edgeres.cli.common import names_option, tell
from edgeres.cli.stream import source_parameters


@click.command(
    epilog="""\b
Examples:
  edgeres record -o gestures --label punch --port /dev/ttyACM0 --count 20
  ./read-sensor | edgeres record -o activities --label walk --length 1000 --names x,y,z"""
)
@click.option(
    "-o",
    "--output",
    "folder",
    metavar="FOLDER",
    type=click.Path(file_okay=False, path_type=Path),
    default="recordings",
    show_default=True,
    help="The folder to give to `edgeres train` afterwards.",
)
@click.option("--label", required=True, help="The class of what is being recorded.")
@source_parameters
@names_option("--names", help="The columns' names, if the device sends no header.")
@click.option("--length", type=click.IntRange(min=1), help="End a recording after so many samples.")
@click.option("--count", type=click.IntRange(min=1), help="Stop after so many recordings.")
def record(
    folder: Path,
    label: str,
    file: Path | None,
    port: str | None,
    baud: int,
    encoding: str | None,
    names: list[str] | None,
    length: int | None,
    count: int | None,
) -> None:
    """Save labelled recordings as FOLDER/LABEL/001.csv, 002.csv, ...

    Lines come from a serial port, FILE or standard input, and a blank line ends a recording. No
    file is overwritten. Samples are written as they arrive, so stop with Ctrl-C at any time. If
    the lines have no time column, the sample rate is measured and noted in the file.
    """
    from edgeres.runtime.serial.ports import open_source, read_lines
    from edgeres.runtime.serial.recorder import label_folder, save_recordings
    from edgeres.runtime.serial.row_reader import RowReader
    from edgeres.runtime.serial.tally import Tally

    home, tally = label_folder(folder, label), Tally(tell)
    reader = RowReader(names or (), tally)
    samples = recordings = 0
    with closing(read_lines(open_source(file, port, baud, tell), encoding)) as lines:
        for saved in islice(save_recordings(reader.rows(lines), home, length), count):
            samples, recordings = samples + saved.samples, recordings + 1
            click.echo(saved.path)
            columns = ", ".join(saved.columns) or "unnamed columns"
            rate = f", at {saved.rate:g} Hz" if saved.rate else ""
            tell(f"  {saved.samples:,} samples of {columns}{rate}")
    tally.require_a_sample()
    tell(f"Recordings: {recordings:,}; samples: {samples:,}; lines skipped: {tally.skipped:,}")
