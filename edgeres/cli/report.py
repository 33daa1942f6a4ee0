"""`edgeres report`"""

from pathlib import Path
from typing import Any

import click

from edgeres.cli import common


@click.command(
    epilog="""\b
Examples:
  edgeres report gesture.edgeres new-logs/ -o gesture.html
  edgeres report oil.edgeres last-month.csv -o oil.html"""
)
@common.model_argument
@common.data_argument
@click.option(
    "-o",
    "--output",
    metavar="PAGE",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    help="The HTML file to write. Only an earlier report is replaced.",
)
@common.precision_option
@common.reading_options
def report(
    model_path: Path, data: tuple[Path, ...], output: Path, precision: str | None, **reading: Any
) -> None:
    """Show how a model does on data, in one HTML page that works offline.

    If DATA comes with a split of its own, only its test part is shown. Without labels or targets
    the page shows what the model says, but no score.
    """
    from edgeres.report.page import check_page, write_report

    common.check_output(output, [model_path, *data])
    check_page(output)
    estimator = common.load_estimator(model_path, precision)
    dataset = common.read_for(estimator.model_, data, **reading)
    write_report(estimator, dataset, output, title=model_path.name)
    click.echo(f"Wrote {output}")
