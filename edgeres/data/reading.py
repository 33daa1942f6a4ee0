"""From paths to a data set."""

import math
import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from edgeres.core.errors import DataError
from edgeres.data.dataset import Dataset, Layout, listing
from edgeres.data.notes import Notes
from edgeres.data.prepare.class_labels import settle_labels, with_unlabelled_aside, without_echoes
from edgeres.data.prepare.collecting import collect
from edgeres.data.prepare.resampling import at_one_rate
from edgeres.data.request import NEEDS, Request
from edgeres.data.sources import gather


def read(
    paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    *,
    task: str | None = None,
    columns: Sequence[str] | None = None,
    label: str | None = None,
    label_file: str | os.PathLike[str] | None = None,
    targets: Sequence[str] | None = None,
    recording: str | None = None,
    subject: str | None = None,
    rate: float | None = None,
    like: Layout | None = None,
    blank_lines: str | None = None,
    gaps: str | None = None,
    window_axes: int | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Read recordings from files, folders and zip archives, as their recorders saved them.

    task: "classify", "regress", "forecast" or "anomaly"; None takes labels if there are any.
    columns: the inputs, by name or by number from 1; otherwise every column of measurements.
    label: the label column, or where the class is in a path: "folder", "top-folder", "file", or
        "file:2" for the second field of the file's name.
    label_file: a file of labelled intervals; one that lies among the data is found without this.
    targets: the columns to predict. They stay inputs only in a forecast.
    recording: the column that tells recordings apart.
    subject: the column that says who was recorded; "folder", "file" or "file:1" for a part of the
        path; or "none".
    rate: the true rate in Hz, whatever the time stamps say.
    like: a model's layout. Its channels are found by name and brought to its rate; labels and
        targets are then optional.
    blank_lines: "split" if they end recordings, "ignore" if they are stray; None works it out.
    gaps: "split" if a gap in time ends a segment, "hold" if a value holds until the next row.
    window_axes: each row is a window of so many interleaved axes; 0 if each row is one sample.
    encoding: of text files, if it is not UTF-8, UTF-16 or Windows-1252.

    Raises DataError, naming the file, the line and the way out, for whatever cannot be read safely.
    """
    request = Request(
        task=task,
        columns=_names(columns),
        label=label,
        label_file=None if label_file is None else Path(label_file),
        targets=_names(targets),
        recording=recording,
        subject=subject,
        rate=rate,
        like=like,
        blank_lines=blank_lines,
        gaps=gaps,
        window_axes=window_axes,
        encoding=encoding,
    )
    _check(request)
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not given:
        raise DataError("no files were given")
    notes = Notes()
    # Absurd stamps and values may overflow; what comes of them is checked where it is used.
    with ExitStack() as stack, np.errstate(all="ignore"):
        try:
            sources = gather([Path(path) for path in given], encoding, stack, notes)
            timed, layout, notes = collect(sources, request, notes)
        except OSError as error:
            where = error.filename or listing(given)
            raise DataError(f"{where} cannot be read: {error.strerror or error}") from None
        timed, classes = settle_labels(timed, request, notes)
        if like is None and not request.columns:
            timed, layout = without_echoes(timed, layout, notes)
        recordings, rate = at_one_rate(timed, rate, like.rate if like else None, notes)
    if like is None and request.needs.classes:
        recordings = with_unlabelled_aside(recordings, notes)
    layout = replace(layout, rate=rate)
    if like is None:
        layout = replace(layout, classes=classes, subject=subject)
    return Dataset(tuple(recordings), layout, notes.lines())


def _names(names: Sequence[str] | None) -> tuple[str, ...]:
    found = (names,) if isinstance(names, str) else tuple(map(str, () if names is None else names))
    if len(set(found)) < len(found):
        raise DataError(f"a column is named twice in {listing(found)}")
    return found


def _check(request: Request) -> None:
    rate, axes = request.rate, request.window_axes
    if request.task is not None and request.task not in NEEDS:
        raise DataError(f"the task must be one of {listing(NEEDS)}, not {request.task!r}")
    if request.blank_lines not in (None, "split", "ignore"):
        raise DataError(f"--blank-lines must be split or ignore, not {request.blank_lines!r}")
    if request.gaps not in (None, "split", "hold"):
        raise DataError(f"--gaps must be split or hold, not {request.gaps!r}")
    if rate is not None and not (math.isfinite(rate) and rate > 0):
        raise DataError(f"--rate must be a positive number of samples a second, not {rate}")
    if axes is not None and not (isinstance(axes, int) and axes >= 0):
        raise DataError(f"--window-axes must be a whole number from 0, not {axes!r}")
    try:
        b"0".decode(request.encoding or "ascii", "ignore")
    except LookupError:
        raise DataError(f"--encoding {request.encoding!r} is not known") from None
