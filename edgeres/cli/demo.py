"""`edgeres demo`"""

from pathlib import Path

import click

from edgeres.cli import common


@click.command(epilog="Example: edgeres demo -o demo")
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    default="edgeres-demo",
    show_default=True,
    help="Where to put the model and its exports.",
)
@common.json_option
def demo(output: Path, as_json: bool) -> None:
    """Train on bundled smart-watch data, export, and check each export."""
    from edgeres import Classifier
    from edgeres.data import basic_motions
    from edgeres.export import export, verify
    from edgeres.report import write_report
    from edgeres.training.evaluation.metrics import describe_figures
    from edgeres.training.summary import describe_size
    from edgeres.training.workflow import train_and_score

    say = common.tell if as_json else click.echo
    training, test = basic_motions()
    common.tell(f"BasicMotions, from the University of East Anglia\n{training.describe()}")
    trained = train_and_score(Classifier(units=60, progress=True), training, test)
    estimator, figures = trained.estimator, trained.figures or {}
    estimator.save(output / "motions.edgeres")
    say(describe_figures(estimator, figures, "the test recordings"))
    say(f"wrote {output / 'motions.edgeres'}: {describe_size(estimator.model_)}")
    write_report(estimator, test, output / "report.html", title="motions.edgeres")
    say(f"wrote {output / 'report.html'}: open it in a browser")
    reports = {}
    for format, target in (("c", "host"), ("onnx", "onnx"), ("tflite", "tflite")):
        written = export(estimator, format, output, name="motions")
        if written.report is None:
            say(str(written))
            continue
        reports[format] = verify(estimator, target, test.sequences, file=written.files[0])
        say(f"wrote {written.files[0]}\n  {reports[format].verdict}")
    if as_json:
        common.echo_json(figures | {name: report.as_dict() for name, report in reports.items()})
    if not all(report.ok for report in reports.values()):
        raise click.ClickException("an export differs from the model; please report this")
