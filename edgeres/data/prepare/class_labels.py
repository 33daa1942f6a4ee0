"""The classes of a data set: one spelling for each, and none of them among the inputs."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from edgeres.core.errors import DataError
from edgeres.core.limits import MAX_CLASSES, check_limit
from edgeres.data.dataset import Layout, Recording, listing
from edgeres.data.notes import Notes
from edgeres.data.prepare.path_labels import SAME_LABEL, label_key
from edgeres.data.prepare.resampling import Timed
from edgeres.data.request import Request


def settle_labels(
    timed: Sequence[Timed], request: Request, notes: Notes
) -> tuple[list[Timed], tuple[str, ...]]:
    """The recordings with one spelling for each class, and the classes."""
    spellings = {label_key(name): name for name in (request.like.classes if request.like else ())}
    # A classifier cannot learn from what has no label; with a model, it can still be predicted.
    labelled = any(recording.label is not None for recording, _ in timed)
    needed = request.like is None and request.needs.classes
    if needed and not labelled:
        raise DataError(
            f"{timed[0][0].file} has no labels; name its label column with --label, or put the "
            "files of each class in a folder"
        )

    def settled() -> Iterator[Timed]:
        for at, (recording, rate) in enumerate(timed):
            in_log = recording.continues or (at + 1 < len(timed) and timed[at + 1][0].continues)
            if recording.label is None and needed and not in_log:
                notes.add("Left out, no label", recording.source)
                continue
            if recording.label is not None:
                name = spellings.setdefault(label_key(recording.label), recording.label)
                if name != recording.label:
                    notes.add(SAME_LABEL, f"{recording.label} as {name}")
                    recording = replace(recording, label=name)
            yield recording, rate

    kept = list(settled())
    if request.needs.classes:
        check_limit(len(spellings), MAX_CLASSES, "classes")
    return kept, tuple(sorted(spellings.values()))


def with_unlabelled_aside(recordings: Sequence[Recording], notes: Notes) -> list[Recording]:
    """The labelled stretches of logs, each with the unlabelled samples around it."""
    kept: list[Recording] = []
    for at, each in enumerate(recordings):
        if each.label is None:
            continue
        earlier = recordings[at - 1] if each.continues else None
        if earlier and earlier.label is None:
            each = replace(each, before=earlier.values, continues=earlier.continues)
        # An unlabelled stretch goes with the next labelled one, unless it ends the log.
        later = list(
            itertools.takewhile(lambda other: other.continues, recordings[at + 1 : at + 3])
        )
        if len(later) == 1 and later[0].label is None:
            each = replace(each, after=later[0].values)
        kept.append(each)
    if aside := [len(each.values) for each in recordings if each.label is None]:
        notes.add(
            "Without a label, so no examples",
            f"{len(aside):,} stretches of {sum(aside):,} samples in all",
        )
    return kept


def without_echoes(timed: list[Timed], layout: Layout, notes: Notes) -> tuple[list[Timed], Layout]:
    """Leave out channels that hold one whole number for each class: the label by another name."""
    firsts = {each.label: each.values[0] for each, _ in timed if len(each.values) > 1}
    firsts.pop(None, None)
    if len(firsts) < 2:
        return timed, layout
    codes = np.array(list(firsts.values()))
    echoes = np.flatnonzero((codes == np.rint(codes)).all(axis=0) & (np.ptp(codes, axis=0) > 0))
    for each, _ in timed:
        if len(echoes) and each.label in firsts:
            echoes = echoes[(each.values[:, echoes] == firsts[each.label][echoes]).all(axis=0)]
    if len(echoes) in (0, len(layout.channels)):
        return timed, layout
    names = [layout.channels[at] for at in echoes]
    if not layout.named:  # without names, a model could not tell later which one to pass over
        raise DataError(
            f"{timed[0][0].file}: {listing(names)} only repeats the class of each recording; "
            "name it with --label, or name the inputs with --columns"
        )
    for name in names:
        notes.add("Left out", f"{name} (it only repeats the class)")
    kept = [(replace(each, values=np.delete(each.values, echoes, 1)), rate) for each, rate in timed]
    return kept, replace(layout, channels=tuple(c for c in layout.channels if c not in names))
