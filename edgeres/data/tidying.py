"""Making the rows of a table fit to be cut: sound, in order, and with plain labels."""

from bisect import bisect_left
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeres.core.errors import DataError
from edgeres.data.choosing import Request
from edgeres.data.naming import SAME_LABEL, label_key
from edgeres.data.notes import Notes, quoted, too_many
from edgeres.data.table import Rows, Table, Words, changes


def tidy(rows: Rows, table: Table, request: Request, notes: Notes) -> Rows:
    """`rows`, which may be none, with their damage counted."""
    rows = _without_stub(rows)
    notes.drop(table, rows.damage, len(rows.values))
    if not len(rows.values):
        return rows
    rows = _with_labels(_with_targets(rows, table, notes), table, request, notes)
    return _in_order(rows, table, notes)


def _without_stub(rows: Rows) -> Rows:
    """`rows` less a last one that was cut off within its label: `wal` after `walk`."""
    if rows.labels is None or len(rows.values) < 2:
        return rows
    codes = rows.labels.codes
    before, last = (rows.labels.words[code] for code in codes[-2:])
    if not before.startswith(last) or np.count_nonzero(codes == codes[-1]) > 1:
        return rows
    damage = [*rows.damage, (int(rows.lines[-1]), f"cut off in its label, {quoted(last)}")]
    return _selected(replace(rows, damage=damage), slice(-1))


def _with_targets(rows: Rows, table: Table, notes: Notes) -> Rows:
    """`rows` less the few that lack an optional target; without targets if many do."""
    if rows.targets is None or np.isfinite(rows.targets).all():
        return rows
    sound = np.asarray(np.isfinite(rows.targets).all(axis=1))
    if too_many(int((~sound).sum()), int(sound.sum())):
        notes.add("Too many targets are missing to use them", table.file)
        return replace(rows, targets=None)
    lines = np.asarray(rows.lines)[~sound].tolist()
    notes.drop(table, [(line, "the target is no number") for line in lines], int(sound.sum()))
    return _selected(rows, sound)


def _with_labels(rows: Rows, table: Table, request: Request, notes: Notes) -> Rows:
    """`rows` with one code for each label however it is spelled, if labels are wanted."""
    labels = rows.labels
    if not request.wants_labels:
        return rows if labels is None else replace(rows, labels=None)
    if labels is None and table.spans:
        steps = np.asarray(rows.lines) - min([rows.lines[0], *(line for line, _ in rows.damage)])
        codes = np.zeros(len(steps), dtype=np.int32)
        for code, (start, stop, _) in enumerate(table.spans, start=1):
            codes[bisect_left(steps, start) : bisect_left(steps, stop)] = code
        labels = Words(codes, ["", *(label for _, _, label in table.spans)])
    if labels is None or not any(labels.words):
        return rows if labels is None else replace(rows, labels=None)
    for code in (at for at, word in enumerate(labels.words) if "\ufffd" in word):
        for row in np.flatnonzero(labels.codes == code)[:1]:
            raise DataError(
                f"{table.place(rows.lines[row])}: the label {quoted(labels.words[code])} has "
                "unreadable characters; mend it, or save the file as UTF-8"
            )
    keys = [label_key(word) for word in labels.words]
    if len(set(keys)) < len(keys):
        first: dict[str, int] = {}
        same = np.arange(len(keys), dtype=np.int32)
        for code in labels.codes[[0, *changes(labels.codes)]].tolist():
            same[code] = first.setdefault(keys[code], code)
            if same[code] != code:
                notes.add(SAME_LABEL, f"{labels.words[code]} as {labels.words[same[code]]}")
        labels = Words(same[labels.codes], labels.words)
    return replace(rows, labels=labels)


def _in_order(rows: Rows, table: Table, notes: Notes) -> Rows:
    """`rows` with the oldest first, and with those of each recording together."""
    if rows.times is not None and len(rows.times) > 3:
        earlier, later = rows.times[:-1], rows.times[1:]
        if np.count_nonzero(later < earlier) > max(2, 9 * int(np.count_nonzero(later > earlier))):
            notes.add("Read from the bottom, since the newest row is first", table.file)
            rows = _selected(replace(rows, blank_lines=(), header_lines=()), slice(None, None, -1))
    mixed = [words.codes for words in rows.ids if len(changes(words.codes)) > len(words.codes) / 3]
    if mixed and len(rows.values) > 8:
        order = np.lexsort(mixed)
        apart = max(len(changes(codes[order])) for codes in mixed) > len(order) / 3
        if apart:
            raise DataError(
                f"{table.file}: the recording id is new on most rows; name the column that "
                "tells recordings apart with --recording, or remove this one"
            )
        notes.add("Rows of several recordings take turns, and were sorted by their id", table.file)
        rows = _selected(replace(rows, blank_lines=(), header_lines=()), order)
    return rows


def _selected(rows: Rows, which: slice | NDArray[Any]) -> Rows:
    def words(column: Words) -> Words:
        return Words(column.codes[which], column.words)

    return replace(
        rows,
        values=np.ascontiguousarray(rows.values[which]),
        lines=np.asarray(rows.lines)[which],
        targets=None if rows.targets is None else np.ascontiguousarray(rows.targets[which]),
        times=None if rows.times is None else rows.times[which],
        labels=None if rows.labels is None else words(rows.labels),
        ids=tuple(map(words, rows.ids)),
    )
