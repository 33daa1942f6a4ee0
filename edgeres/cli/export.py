"""`edgeres export`"""

import json
from pathlib import Path

import click

from edgeres_export import FORMATS


@click.command(
    epilog="""\b
Examples:
  edgeres export gesture.edgeres --format c -o firmware --name gesture
  edgeres export gesture.edgeres --format arduino -o ~/Arduino/libraries/gesture --name gesture
  edgeres export gesture.edgeres --format onnx -o gesture.onnx"""
)
@click.argument("model_path", metavar="MODEL", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--format",
    type=click.Choice(FORMATS),
    required=True,
    help="A C header, a project around that header, or a graph.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(),
    required=True,
    help="A project's folder; for a header or a graph, a folder or the file itself.",
)
@click.option("--name", help="The prefix of the C names, and the file's name.  [default: model]")
@click.option(
    "--precision",
    type=click.Choice(["q15", "float32"]),
    help="By default q15 for C, and float32 for a graph.",
)
@click.option(
    "--signs",
    type=click.Choice(["regenerate", "baked"]),
    default="regenerate",
    show_default=True,
    help="For C: compute the weights' signs at start-up, or spend flash on them.",
)
@click.option("--sequence", is_flag=True, help="For ONNX: take a whole sequence in one call.")
@click.option("--force", is_flag=True, help="Overwrite files that were edited or are not exports.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def export(
    model_path: Path,
    format: str,
    output: str,
    name: str | None,
    precision: str | None,
    signs: str,
    sequence: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Write a model as C, a firmware project, ONNX or TFLite.

    The export is first run on the check vectors kept in MODEL, and is written only if it agrees
    with the model.
    """
    from edgeres.export import export as write

    result = write(
        model_path,
        format,
        output,
        name=name,
        precision=precision,
        signs=signs,
        sequence=sequence,
        force=force,
    )
    click.echo(json.dumps(result.as_dict(), indent=2) if as_json else result)
