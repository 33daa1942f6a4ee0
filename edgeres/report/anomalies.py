"""A detector's sections: its scores against the threshold, and where they are highest."""

from collections.abc import Iterator

import numpy as np

from edgeres.core.arrays import Array
from edgeres.report import charts
from edgeres.report.parts import Bar, Plot, Section, Table, count, number, place
from edgeres.report.subject import Subject

_MOST_ROWS = 8
_TITLE = "Anomaly scores against the threshold"
_THRESHOLD = ("dashed", "threshold")


def alarm_sections(subject: Subject) -> Iterator[Section]:
    """A detector that learned from many recordings judges whole ones; others judge each step."""
    recordings = subject.dataset.recordings
    whole = len(recordings) > 1 and subject.model.alarm and subject.model.alarm.by_recording
    return _by_recording(subject) if whole else _by_step(subject)


def _by_recording(subject: Subject) -> Iterator[Section]:
    recordings = subject.dataset.recordings
    scores = subject.estimator.anomaly_score(subject.dataset.sequences)
    anomalous = subject.anomalous
    keys = [("dot", "labelled normal"), ("diamond", "labelled otherwise"), _THRESHOLD]
    if anomalous is None:
        anomalous, keys = np.zeros(len(scores), bool), [("dot", "recording"), _THRESHOLD]
    text = f"The score of each recording, {subject.where}. Above 1 is an alarm."
    yield Section(_TITLE, text, [Plot("", charts.recording_scores(scores, anomalous), keys)])

    def section(title: str, text: str, ranked: Array) -> Section:
        ranked, labelled = ranked[:_MOST_ROWS], subject.dataset.labels is not None
        rows: list[list[str | Bar]] = [
            [
                recordings[each].source,
                *[str(recordings[each].label)] * labelled,
                Bar(number(scores[each]), scores[each] / max(scores[ranked].max(), 1)),
            ]
            for each in ranked
        ]
        table = Table(["Recording", *["Label"] * labelled, "Score"], rows, 1 + labelled)
        return Section(title, text, [table], "half" if len(set(anomalous)) == 2 else "aside")

    order = np.argsort(-scores, kind="stable")
    if not anomalous.all():
        which = "labelled normal " * bool(anomalous.any())
        text = f"The recordings {which}that score highest."
        yield section("Highest scores", text, order[~anomalous[order]])
    if anomalous.any():
        text = "The recordings not labelled normal that score lowest."
        yield section("Faintest anomalies", text, order[anomalous[order]][::-1])


def _by_step(subject: Subject) -> Iterator[Section]:
    recordings, stream = subject.dataset.recordings, subject.estimator.stream()
    pieces, alarms = [], []
    for recording in recordings:
        if not recording.continues:
            stream.reset()
        cold = max(subject.model.warmup - 1 - stream.steps, 0)
        pieces.append(stream.run(recording.values))
        alarms.append(stream.alarms(pieces[-1]))
        pieces[-1][:cold] = np.nan
    scores, firsts = np.concatenate(pieces), np.cumsum([0, *map(len, pieces)])
    text = f"The score at each step after the warm-up, {subject.where}. Above 1 is an alarm."
    if len(recordings) > 1:
        text += f" The {len(recordings):,} recordings stand end to end."
    if np.isnan(scores).all():
        yield Section(_TITLE, f"No recording outlasts the warm-up of {subject.model.warmup} steps.")
        return
    anomalous = subject.anomalous
    keys = [("blue", "labelled normal"), ("orange", "labelled otherwise"), _THRESHOLD]
    if anomalous is None:
        anomalous, keys = np.zeros(len(pieces), bool), [("blue", "score"), _THRESHOLD]
    picture = charts.step_scores(scores, np.repeat(anomalous, np.diff(firsts)))
    yield Section(_TITLE, text, [Plot("", picture, keys)])

    starts, stops = np.flatnonzero(np.diff(np.r_[False, *alarms, False])).reshape(-1, 2).T
    if not len(starts):
        return
    peaks = np.fmax.reduceat(scores, starts)  # what lies between two alarms is below 1
    rows: list[list[str | Bar]] = []
    for alarm in np.argsort(-peaks, kind="stable")[:_MOST_ROWS]:
        start, peak = starts[alarm], peaks[alarm]
        index = np.searchsorted(firsts, start, "right") - 1
        where = place(recordings[index], start - firsts[index])
        rows.append([where, f"{stops[alarm] - start:,}", Bar(number(peak), peak / peaks.max())])
    table = Table(["Starts at", "Steps", "Peak"], rows)
    text = f"There {'is' if len(starts) == 1 else 'are'} {count(len(starts), 'alarm')} in all."
    yield Section("Strongest alarms", text, [table], "aside")
