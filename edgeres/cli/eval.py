"""`edgeres eval`"""

from pathlib import Path
from typing import Any

import click

from edgeres.cli import common


@click.command(
    epilog="""\b
Examples:
  edgeres eval gesture.edgeres new-logs/
  edgeres eval laser.edgeres test.csv --precision float32 --json"""
)
@common.model_argument
@common.data_argument
@common.precision_option
@common.reading_options
@common.json_option
def eval(
    model_path: Path, data: tuple[Path, ...], precision: str | None, as_json: bool, **reading: Any
) -> None:
    """Score a model on data whose answers are known.

    If DATA comes with a split of its own, only its test part counts. A classifier is also run on
    the uncut logs, or else on the recordings joined into a stream, to count its events.
    """
    from edgeres.training.evaluation.metrics import describe_figures, evaluate

    estimator = common.load_estimator(model_path, precision)
    dataset, name = common.test_part(common.read_for(estimator.model_, data, **reading))
    figures = evaluate(estimator, dataset)
    if as_json:
        common.echo_json(figures)
    else:
        click.echo(describe_figures(estimator, figures, name))
