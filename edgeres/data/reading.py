"""From paths to a data set."""

import math
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from edgeres.core.errors import DataError
from edgeres.data import arrays, edge_impulse
from edgeres.data.choosing import choose
from edgeres.data.cutting import cut
from edgeres.data.dataset import Dataset, Layout, Recording, listing
from edgeres.data.labels import settle_labels, without_echoes
from edgeres.data.naming import PATH_LABELS, name_files, only_conditions
from edgeres.data.notes import Notes
from edgeres.data.rates import Timed, at_one_rate
from edgeres.data.request import NEEDS, Request
from edgeres.data.sources import NoSamplesError, Source, gather
from edgeres.data.table import Picks, Table
from edgeres.data.text import text_tables
from edgeres.data.uea import ts_tables

_FOREIGN = {
    ".cbor": "export the project as JSON or CSV",
    **dict.fromkeys((".xlsx", ".xls", ".ods", ".parquet", ".mat", ".h5"), "save it as CSV"),
    **dict.fromkeys((".gz", ".tgz", ".tar", ".bz2", ".xz", ".7z"), "unpack it, or use zip"),
}


def read(
    paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    *,
    task: str | None = None,
    columns: Sequence[str] | None = None,
    label: str | None = None,
    targets: Sequence[str] | None = None,
    recording: str | None = None,
    rate: float | None = None,
    like: Layout | None = None,
    blank_lines: str | None = None,
) -> Dataset:
    """Read recordings from files, folders and zip archives, as their recorders saved them.

    task: "classify", "regress", "forecast" or "anomaly"; None takes labels if there are any.
    columns: the inputs, by name or by number from 1; otherwise every column of measurements.
    label: the label column, or where the class is in a path: "folder", "top-folder" or "file".
    targets: the columns to predict. They stay inputs only in a forecast.
    recording: the column that tells recordings apart.
    rate: the true rate in Hz, whatever the time stamps say.
    like: a model's layout. Its channels are found by name and brought to its rate; labels and
        targets are then optional.
    blank_lines: "split" if they end recordings, "ignore" if they are stray; None works it out.

    Raises DataError, naming the file, the line and the way out, for whatever cannot be read safely.
    """
    if task is not None and task not in NEEDS:
        raise DataError(f"the task must be one of {listing(NEEDS)}, not {task!r}")
    if blank_lines not in (None, "split", "ignore"):
        raise DataError(f"--blank-lines must be split or ignore, not {blank_lines!r}")
    if rate is not None and not (math.isfinite(rate) and rate > 0):
        raise DataError(f"--rate must be a positive number of samples a second, not {rate}")
    request = Request(task, _names(columns), label, _names(targets), recording, like, blank_lines)
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not given:
        raise DataError("no files were given")
    notes = Notes()
    # Absurd stamps and values may overflow; what comes of them is checked where it is used.
    with ExitStack() as stack, np.errstate(all="ignore"):
        try:
            sources = gather([Path(path) for path in given], stack, notes)
            timed, layout = _recordings(sources, request, rate is None, notes)
        except OSError as error:
            where = error.filename or listing(given)
            raise DataError(f"{where} cannot be read: {error.strerror or error}") from None
        timed, classes = settle_labels(timed, request, notes)
        if like is None and not request.columns:
            timed, layout = without_echoes(timed, layout, notes)
        recordings, rate = at_one_rate(timed, rate, like.rate if like else None, notes)
    layout = replace(layout, rate=rate) if like else replace(layout, rate=rate, classes=classes)
    return Dataset(tuple(recordings), layout, notes.lines())


def _names(names: Sequence[str] | None) -> tuple[str, ...]:
    found = (names,) if isinstance(names, str) else tuple(map(str, () if names is None else names))
    if len(set(found)) < len(found):
        raise DataError(f"a column is named twice in {listing(found)}")
    return found


def _recordings(
    sources: Sequence[Source], request: Request, trust_clock: bool, notes: Notes
) -> tuple[list[Timed], Layout]:
    like = request.like
    entries = edge_impulse.entries(sources)
    answers = _answer_files(sources)
    helpers = set(answers.values())
    sources = [each for each in sources if each.suffix != ".labels" and each not in helpers]
    choice = request.label or (like.label if like else None)
    naming = name_files(sources, choice, like.classes if like else ()) if sources else None
    if naming and request.needs.conditions and choice not in PATH_LABELS:
        naming = only_conditions(naming, like.classes if like else ())
    timed: list[Timed] = []
    known, passed_over = like, []

    for at, source in enumerate(sources):
        assert naming is not None
        entry = entries.get(source.path)
        if entry is not None and not entry.enabled:
            notes.add("Left out, disabled in info.labels", source.name)
            continue
        by_path = request.needs.labels and entry is None
        by_path &= not naming.weak or request.needs.classes
        chosen: tuple[object, Picks] | None = None
        try:
            for table in _tables(source, answers.get(source), request, notes):
                # The sequences of one file share their columns, which are chosen once.
                if chosen is None or chosen[0] is not table.columns:
                    picks, layout = choose(table, request, known, naming.weak, notes)
                    if known is None or (like is None and table.named and not known.named):
                        known = layout
                    chosen = table.columns, picks
                picks = chosen[1]
                if entry is not None:
                    table = replace(table, label=entry.label, spans=entry.spans, part=entry.part)
                    table = replace(table, tick=1e-3)
                own = table.label is not None or table.spans or picks.label is not None
                if by_path and not own and not picks.targets:
                    if naming.doubt and not request.needs.conditions and like is None:
                        raise DataError(naming.doubt)
                    if not picks.verdicts:
                        notes.add("Labels", f"the {naming.origin}")
                    table = replace(table, label=naming.labels[at])
                if table.part is None and naming.parts[at] is not None:
                    table = replace(table, part=naming.parts[at])
                timed += cut(table, picks, request, trust_clock, notes)
        except NoSamplesError as error:
            if source.given:
                raise
            passed_over.append(str(error))
            notes.add("Left out, no samples", source.name)
    if known is None or not timed:
        raise DataError(f"found no samples: {listing(passed_over, 3) or 'the files hold none'}")
    if naming and naming.weak and request.needs.classes and not (like or request.label):
        _refuse_numbered_takes([recording for recording, _ in timed], naming.labels)
    if like is None and known.label is None and request.label in PATH_LABELS:
        known = replace(known, label=request.label)
    return timed, known


def _refuse_numbered_takes(recordings: Sequence[Recording], names: Sequence[str | None]) -> None:
    """Files that differ only in a number and hold one recording each may be takes of one class."""
    labels = {each.label for each in recordings}
    if len({each.group for each in recordings}) == len(labels) > 1 and labels <= set(names):
        raise DataError(
            f"the names {listing(sorted(map(str, labels)), 4)} differ only in a number, and each "
            "has one recording; give the folder that holds a folder for each class or, if these "
            "are the classes, say so with --label file"
        )


def _answer_files(sources: Sequence[Source]) -> dict[Source, Source]:
    """The y.npy that lies beside each X.npy."""
    files = [source for source in sources if source.suffix == ".npy"]
    named = [
        each for each in files if re.search(r"(?i)(?<![^_])(y|label|target)s?[_.]", each.path.name)
    ]
    return {
        samples: answers
        for answers in named
        for samples in files
        if samples.path.parent == answers.path.parent
        and re.fullmatch(arrays.answers_name(samples.path.name), answers.path.name)
    }


def _tables(
    source: Source, answers: Source | None, request: Request, notes: Notes
) -> Iterable[Table]:
    regress = not request.needs.labels
    if source.suffix in _FOREIGN:
        raise DataError(f"{source.name}: {source.suffix} is not read; {_FOREIGN[source.suffix]}")
    match source.suffix:
        case ".ts":
            return ts_tables(source)
        case ".npy":
            return arrays.npy_tables(source, answers, regress)
        case ".npz":
            return arrays.npz_tables(source, regress)
        case ".wav":
            return [arrays.wav_table(source, notes)]
        case ".json":
            return [edge_impulse.json_table(source)]
    return text_tables(source, notes)
