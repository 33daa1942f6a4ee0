"""Making the rows of a table fit to be cut: sound, in order, and with plain labels."""

from bisect import bisect_left
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from edgeres.core.errors import DataError
from edgeres.data.dataset import as_array
from edgeres.data.formats.decoding import check_legible
from edgeres.data.notes import Notes, too_many
from edgeres.data.prepare.path_labels import SAME_LABEL, label_key
from edgeres.data.prepare.verdicts import with_verdicts
from edgeres.data.request import Request
from edgeres.data.table import Picks, Rows, Table, Words, changes
from edgeres.text.cells import quoted


def tidy(rows: Rows, table: Table, picks: Picks, request: Request, notes: Notes) -> Rows:
    """`rows` with sound targets, and one spelling for each label."""
    if picks.verdicts:
        rows = with_verdicts(rows, table, picks.verdicts)
    rows = _with_labels(_with_targets(rows, table, notes), table, request, notes)
    return _without_lone_labels(rows, table, request, notes)


def _without_lone_labels(rows: Rows, table: Table, request: Request, notes: Notes) -> Rows:
    """`rows` less the few whose label no other row has: `wal` after `walk` is no class."""
    if rows.labels is None:
        return rows
    codes, words = rows.labels.codes, rows.labels.words
    counts = _counts(rows.labels)
    alone = counts == 1
    if request.needs.conditions:  # a fault may last one row, so only a cut-off word is damage
        common = [word for word, count in zip(words, counts, strict=True) if count > 1][:64]
        alone &= [bool(word) and any(each.startswith(word) for each in common) for word in words]
    if alone.any():
        lone = np.flatnonzero(alone[codes])
        markers = "" in words and counts[words.index("")] > len(codes) / 2
        if not markers and not too_many(len(lone), len(codes) - len(lone)):
            fault = "no other row has the label {}"
            damage = [(rows.lines[at], fault.format(quoted(words[codes[at]]))) for at in lone]
            notes.drop(table, damage, len(codes) - len(lone))
            rows = rows.selected(~alone[codes])
    for word, count in zip(words, counts, strict=True):
        if count > 1 and (request.encoding is None or "\ufffd" in word):
            check_legible(word, "label", table.file)
    return rows


def _counts(labels: Words) -> NDArray[np.float64]:
    """How many rows have each word; counted by runs, which are far fewer than rows."""
    edges = np.concatenate([[0], changes(labels.codes), [len(labels.codes)]])
    return np.asarray(np.bincount(labels.codes[edges[:-1]], np.diff(edges), len(labels.words)))


def _with_targets(rows: Rows, table: Table, notes: Notes) -> Rows:
    """`rows` less the few that lack an optional target; without targets if many do."""
    if rows.targets is None or np.isfinite(rows.targets).all():
        return rows
    sound = np.asarray(np.isfinite(rows.targets).all(axis=1))
    if too_many(int((~sound).sum()), int(sound.sum())):
        notes.add("Too many targets are missing to use them", table.file)
        return replace(rows, targets=None)
    lines = as_array(rows.lines)[~sound].tolist()
    notes.drop(table, [(line, "the target is no number") for line in lines], int(sound.sum()))
    return rows.selected(sound)


def _with_labels(rows: Rows, table: Table, request: Request, notes: Notes) -> Rows:
    """`rows` with one code for each label however it is spelled, if labels are wanted."""
    labels = rows.labels
    if not request.needs.labels:
        return rows if labels is None else replace(rows, labels=None)
    if labels is None and table.spans:
        steps = rows.positions()
        codes = np.zeros(len(steps), dtype=np.int32)
        for code, (start, stop, _) in enumerate(table.spans, start=1):
            codes[bisect_left(steps, start) : bisect_left(steps, stop)] = code
        labels = Words(codes, ["", *(label for _, _, label in table.spans)])
    if labels is None or not any(labels.words):
        return rows if labels is None else replace(rows, labels=None)
    keys = [label_key(word) for word in labels.words]
    if len(set(keys)) < len(keys):
        first: dict[str, int] = {}
        same = np.arange(len(keys), dtype=np.int32)
        for code in np.argsort(-_counts(labels), kind="stable").tolist():
            same[code] = first.setdefault(keys[code], code)
            if labels.words[same[code]] != labels.words[code]:
                notes.add(SAME_LABEL, f"{labels.words[code]} as {labels.words[same[code]]}")
        labels = Words(same[labels.codes], labels.words)
    return replace(rows, labels=labels)


def in_order(rows: Rows, table: Table, notes: Notes) -> Rows:
    """`rows` with the oldest first, and with those of each recording together."""
    if rows.times is not None and len(rows.times) > 3:
        earlier, later = rows.times[:-1], rows.times[1:]
        if np.count_nonzero(later < earlier) > max(2, 9 * int(np.count_nonzero(later > earlier))):
            notes.add("Read from the bottom, since the newest row is first", table.file)
            rows = replace(rows, blank_lines=(), header_lines=()).selected(slice(None, None, -1))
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
        rows = replace(rows, blank_lines=(), header_lines=()).selected(order)
    return rows
