"""Tables in which each row is a whole window of a signal, as NanoEdge AI Studio logs them."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from edgeres.core.errors import DataError
from edgeres.core.limits import MAX_CHANNELS, check_limit
from edgeres.data.dataset import Floats, Layout, numbered
from edgeres.data.notes import Notes
from edgeres.data.prepare.roles import column_roles
from edgeres.data.request import Request
from edgeres.data.table import Picks, Table, array_table, as_numbers, number_columns
from edgeres.text.columns import find, names_subjects

_NARROWEST = 32  # columns; a narrower table is taken for windows only if the user says so
_MOST_AXES = 12
_SAMPLE_NAME = re.compile(r"(?!ch|sensor)[a-z]{0,8}[_ .]?\d+", re.I)  # x0, x1 and so on


def windows(
    table: Table, request: Request, known: Layout | None, notes: Notes
) -> Iterator[Table] | None:
    """A table for each row of `table`, if its rows are windows.

    `known` is the layout of the model or of the files before.
    """
    axes = request.window_axes
    if axes == 0 or table.case is not None or table.aligned:
        return None
    if axes is None and (len(table.columns) < _NARROWEST or request.columns):
        return None
    samples, label = _columns(table, request)
    header = [each.name for each in table.columns]
    told = find(request.subject_choice or "\n", header)
    people = [at for at, name in enumerate(header) if at == told or names_subjects(name)][:1]
    people = [at for at in people if at != label and request.subject_choice != "none"]
    samples = [at for at in samples if at not in people]
    axes = axes or _axes(table, samples, known)
    if not axes:
        return None
    check_limit(axes, MAX_CHANNELS, "axes")
    if len(samples) % axes or not samples:
        raise DataError(
            f"{table.file}: a row has {len(samples)} values, which are no window of {axes} axes; "
            "mend --window-axes, or name a column that is no sample with --label"
        )
    return _tables(table, Picks(tuple(samples), label=label, ids=tuple(people)), axes, notes)


def _tables(table: Table, picks: Picks, axes: int, notes: Notes) -> Iterator[Table]:
    rows = table.load(picks)
    notes.drop(table, rows.damage, len(rows.values))
    notes.add("Each row is a window (--window-axes 0 if it is one sample)", table.file)
    columns = number_columns(numbered(axes))
    for at, (line, values) in enumerate(zip(rows.lines, rows.values, strict=True)):
        label = rows.labels.words[rows.labels.codes[at]] if rows.labels else table.label
        window = array_table(
            table.file, values.reshape(-1, axes), columns, label=label or None, rate=table.rate,
            part=table.part, case=int(line),
        )  # fmt: skip
        yield (
            replace(window, subject=rows.ids[0].words[rows.ids[0].codes[at]])
            if rows.ids
            else window
        )


def _columns(table: Table, request: Request) -> tuple[list[int], int | None]:
    """The columns of samples, and that of the label."""
    columns = table.columns
    header = [each.name for each in columns]
    roles = column_roles(table) if table.named else {}
    numeric = [at for at, each in enumerate(columns) if each.kind == "number" and at not in roles]
    told = request.label or ""
    label = (
        int(told) - 1 if told in map(str, range(1, len(header) + 1)) else find(told or "\n", header)
    )
    labels = [at for at, kind in roles.items() if kind == "label"]
    labels += [at for at, each in enumerate(columns) if each.kind == "text" and not table.named]
    # A whole number at either end of a row of fractions is its class.
    for end, beside in zip(numeric[:1] + numeric[-1:], numeric[1:2] + numeric[-2:-1], strict=False):
        own, other = columns[end].numbers, columns[beside].numbers
        few = len(own) >= 8 and len(set(own)) <= len(own) / 2
        if few and (own % 1 == 0).all() and (other % 1 != 0).mean() > 0.5:
            labels.append(end)
    label = next(iter(labels), None) if label is None else label
    return [at for at in numeric if at != label], label


def _axes(table: Table, samples: list[int], like: Layout | None) -> int:
    """How many axes the rows of a wide table hold; 0 if each row is one sample."""
    width = len(samples)
    numbered_names = all(_SAMPLE_NAME.fullmatch(table.columns[at].name) for at in samples)
    if width < _NARROWEST or (table.named and not numbered_names):
        return 0
    if like and (width < 2 * len(like.channels) or like.named):
        return 0
    values = np.array([as_numbers(table.columns[at].cells) for at in samples]).T
    values = values[np.isfinite(values).all(axis=1)]
    if not len(values):
        return 0
    lags = [lag for lag in range(1, _MOST_AXES + 1) if width % lag == 0]
    along = {lag: _roughness(_rows_of_axes(values, lag)) for lag in lags}
    best = min(along, key=lambda lag: along[lag] * lag**0.25)
    smooth_along = along[best] < 0.5
    smooth_down = len(values) > 8 and _roughness(_scaled(values)) < 0.7
    if smooth_down and not smooth_along:
        return 0
    if like:
        return len(like.channels) if width % len(like.channels) == 0 else 0
    one, two = (np.mean((values[:, lag:] - values[:, :-lag]) ** 2) for lag in (1, 2))
    down = np.mean(np.diff(values, axis=0) ** 2) if smooth_down else np.inf
    # A curve moves further in two steps than in one; interleaved axes and channels do not.
    if along[1] < 0.5 and 1.5 * one < two and one <= down:
        return 1
    # Noise tells nothing. Recorders fill buffers whose length is a power of two.
    buffer = any(_is_power_of_two(width // lag) and width // lag >= 64 for lag in lags)
    if not smooth_along and (table.named or not table.from_text or not (buffer or width >= 100)):
        return 0
    likely = f" (it looks like {best})" if smooth_along else ""
    raise DataError(
        f"{table.file}: a row of {width:,} values may be a window of a signal, or one sample of "
        f"{width:,} channels; give the number of interleaved axes with --window-axes N{likely}, "
        "or --window-axes 0 for channels"
    )


def _rows_of_axes(values: Floats, axes: int) -> Floats:
    """(steps, signals): each axis of each row as a signal of its own."""
    return (
        values.reshape(len(values), -1, axes)
        .transpose(1, 0, 2)
        .reshape(values.shape[1] // axes, -1)
    )


def _scaled(values: Floats) -> Floats:
    return np.asarray(values / np.maximum(values.std(axis=0), 1e-300))


def _roughness(signals: Floats) -> float:
    """1 for white noise down the columns of `signals`, near 0 for smooth curves."""
    spread = signals.var(axis=0).mean()
    return float(np.mean(np.diff(signals, axis=0) ** 2) / (2 * spread)) if spread > 0 else 1.0


def _is_power_of_two(count: int) -> bool:
    return count & (count - 1) == 0
