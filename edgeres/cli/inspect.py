"""`edgeres inspect`"""

from pathlib import Path

import click

from edgeres.cli import common
from edgeres.text.tables import table


@click.command(epilog="Example: edgeres inspect gesture.edgeres --json")
@common.model_argument
@common.json_option
def inspect(model_path: Path, as_json: bool) -> None:
    """Show what a model is, and what it costs on each chip.

    The costs are estimates that need no compiler; `edgeres verify` measures them.
    """
    from edgeres.core.model_file import load_model
    from edgeres.training.summary import chip_table, describe_model, summarise_model

    model = load_model(model_path)
    if as_json:
        common.echo_json(summarise_model(model))
        return
    click.echo(table(describe_model(model), text_columns=2))
    click.echo("\nEstimated for the Q15 header; counts are instructions, on avr cycles:")
    click.echo(table(chip_table(model)))
