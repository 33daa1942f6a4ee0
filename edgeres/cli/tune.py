"""`edgeres tune`"""

from pathlib import Path

import click

from edgeres.cli import common
from edgeres.text.tables import table


@click.command(
    epilog="""\b
Examples:
  edgeres tune activity.edgeres
  edgeres tune activity.edgeres --false-events 10 -o calm.edgeres"""
)
@common.model_argument
@click.option(
    "--false-events", metavar="PER_HOUR", type=click.FloatRange(min=0), help="The most to allow."
)
@click.option(
    "-o",
    "--output",
    metavar="MODEL",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The model file to write.",
)
def tune(model_path: Path, false_events: float | None, output: Path | None) -> None:
    """List a classifier's operating points, or write it with another one.

    They were measured on held-out streams in training, so this needs no data and no search.
    """
    from edgeres.training.summary import operating_table

    if (false_events is None) != (output is None):
        raise click.UsageError("give --false-events and -o together, or neither")
    estimator = common.load_estimator(model_path)
    if not estimator.model_.training.operating_points:
        raise click.UsageError(
            "this model has no operating points; only a classifier has them, from format 2 on"
        )
    if output:
        common.check_model_output(output, [])
        estimator = estimator.with_false_events(false_events)
        estimator.save(output)
    click.echo(table(operating_table(estimator.model_)))
