"""The headline figures, and the scores of each precision side by side."""

from collections.abc import Callable, Iterator

from edgeres.report.parts import Section, Table, Tile, count, number, percent
from edgeres.report.probe import Probe
from edgeres.report.subject import Subject, precisions
from edgeres.training.evaluation.metrics import subject_table

# The key in an evaluation, its title and its format, with the most telling first.
_FIGURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "accuracy": ("Accuracy", percent),
    "rmse": ("RMSE", number),
    "r2": ("R²", "{:.4f}".format),
    "mse": ("MSE", number),
    "mae": ("Mean absolute error", number),
    "interval_coverage": ("Within the 90% interval", percent),
    "roc_auc": ("ROC AUC", "{:.3f}".format),
    "detection_rate": ("Anomalies found", percent),
    "false_alarm_rate": ("False alarms", percent),
    "steps_in_alarm": ("Steps in alarm", percent),
    "highest_score": ("Highest score", number),
}


def score_tiles(subject: Subject) -> list[Tile]:
    figures = subject.figures
    remark = f"in {subject.model.precision}, on this data"
    tiles = [
        Tile(title, spell(figures[key]), remark)
        for key, (title, spell) in _FIGURES.items()
        if key in figures
    ]
    if (stream := figures.get("stream")) and not stream["simulated"]:
        settled = stream.get("settled_accuracy")
        title, share = (
            ("Events found", stream["recall"])
            if settled is None
            else ("Right once settled", settled)
        )
        tiles.append(Tile(title, percent(share), "on the uncut logs"))
    if "accuracy" in figures:
        recordings = figures["recordings"]
        wrong = recordings - round(figures["accuracy"] * recordings)
        tiles.append(Tile("Mistakes", f"{wrong:,}", f"in {count(recordings, 'recording')}"))
    return tiles[:2]


def subject_sections(subject: Subject) -> Iterator[Section]:
    if people := subject.figures.get("subjects"):
        titles, *rows = subject_table(people)
        text = f"The figures of each person or machine, {subject.where}."
        yield Section("By subject", text, [Table([each.capitalize() for each in titles], rows)])


def precision_section(subject: Subject, probe: Probe) -> Section:
    own, *others = precisions(subject.model)
    rows = [
        [title, *(spell(figures[key]) for figures in subject.scores.values())]
        for key, (title, spell) in _FIGURES.items()
        if key in subject.figures
    ]
    moved, meaning, _ = probe.titles
    estimators = (subject.estimator.with_precision(each) for each in others)
    changes = (probe.movement(probe.run(each, probe.sample.sequences))[1] for each in estimators)
    text = f"Each precision has a readout of its own. The rest of this page is in {own}."
    if rows:
        text += f" The scores are on {subject.name}."
    text += f" “{moved}” is {meaning}, compared with {own}"
    text += "." if rows and probe.sample is subject.dataset else f", on {probe.words}."
    rows.append([moved, "–", *changes])
    return Section("Precisions side by side", text, [Table(["", own, *others], rows)], "aside")
