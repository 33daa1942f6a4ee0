"""`edgeres verify`"""

import json
from pathlib import Path

import click

from edgeres_export import TARGETS


@click.command(
    epilog="""\b
Examples:
  edgeres verify gesture.edgeres --on cortex-m4
  edgeres verify gesture.edgeres logs/ --on avr --json
  edgeres verify gesture.edgeres --on host --file firmware/gesture.h"""
)
@click.argument("model_path", metavar="MODEL", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("data", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--on",
    "target",
    type=click.Choice(TARGETS),
    default="host",
    show_default=True,
    help="Where to run it. The chips are emulated.",
)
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
    help="For C: whether `init` computes the weights' signs, or they are baked into the code.",
)
@click.option(
    "--file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Run this exported header or graph, in place of a fresh export.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def verify(
    model_path: Path,
    data: tuple[Path, ...],
    target: str,
    precision: str | None,
    signs: str,
    file: Path | None,
    as_json: bool,
) -> None:
    """Run an export and compare it with the model.

    It runs on DATA, or on the check vectors kept in MODEL. On a chip it also measures
    instructions, flash and RAM. The exit status is 1 if a value differs.
    """
    from edgeres.cli.common import read_for
    from tqdm import tqdm

    from edgeres import export
    from edgeres.core.model_file import load_model

    model = load_model(model_path)
    sequences = [each.values for each in read_for(model, data).recordings] if data else model.checks
    total = sum(map(len, sequences))
    with tqdm(total=total, unit=" samples", delay=2, leave=False, disable=None) as bar:
        report = export.verify(
            model,
            target,
            sequences,
            precision=precision,
            signs=signs,
            file=file,
            progress=bar.update,
        )
    click.echo(json.dumps(report.as_dict(), indent=2) if as_json else report)
    if not report.ok:
        raise SystemExit(1)
