"""From the rows of a table to recordings: cut by label, id, blank line and clock."""

import itertools
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeres.core.errors import DataError
from edgeres.data import clock
from edgeres.data.blanks import blank_breaks
from edgeres.data.choosing import Request
from edgeres.data.dataset import Recording
from edgeres.data.naming import label_key
from edgeres.data.notes import Notes, too_many
from edgeres.data.table import Picks, Rows, Table, Words

_CUTS = {
    "gap": "New segment after a gap in time",
    "back": "New segment where the clock steps back",
    "restart": "New recording where the clock starts again",
    "rate": "New segment where the rate changes",
}
_TIMED_ALONE = 20  # steps; a shorter segment takes the rate of its file


def cut(
    table: Table, picks: Picks, request: Request, trust_clock: bool, notes: Notes
) -> Iterator[tuple[Recording, float | None]]:
    """The recordings in `table`, each with its own rate. Those without a label have None."""
    rows = table.load(picks)
    notes.drop(table, rows.damage, len(rows.values))
    if not len(rows.values):
        return
    rows = _in_order(_with_labels(_with_targets(rows, table, notes), table, request), table, notes)
    count = len(rows.values)
    breaks = {bisect_left(rows.lines, line) for line in rows.header_lines}
    for words in rows.ids:
        breaks.update(_changes(words.codes).tolist())
    if rows.labels is not None:
        changes = _changes(rows.labels.codes)
        if len(changes) > max(8, count / 3):
            raise DataError(
                f"{table.file}: the label changes on {len(changes):,} of {count:,} rows, but a "
                "recording is a run of rows with one label; keep the rows in the order of time "
                "with a label on each, or name another column with --label"
            )
        breaks.update(changes.tolist())
    breaks |= blank_breaks(table.file, rows, breaks, request, notes)

    runs = list(itertools.pairwise(sorted({0, *breaks, count})))
    seconds, timed = _timing(table, picks, rows, runs, trust_clock, notes)
    pieces = [(each.stop - each.start, each.interval) for run in timed for each in run]
    known = [(steps, interval) for steps, interval in pieces if interval]
    usual = sum(n * interval for n, interval in known) / sum(n for n, _ in known) if known else None
    # One id for the whole file (one subject, say) would leave nothing to validate on.
    by_id = request.recording is not None or any(np.ptp(words.codes) for words in rows.ids)
    for (first, _), run in zip(runs, timed, strict=True):
        group = ""
        for segment in run:
            start, stop = first + segment.start, first + segment.stop
            source = f"{table.file}:{table.case or rows.lines[start]}"
            if segment.cause:
                notes.add(_CUTS[segment.cause], source)
            if by_id:
                group = f"{table.file}#" + "/".join(
                    each.words[each.codes[start]] for each in rows.ids
                )
            elif segment.cause in (None, "restart"):
                # The two parts of one .npz file both count their sequences from 1.
                group = f"{source} {table.part}" if table.part else source
            interval = (segment.interval if stop - start >= _TIMED_ALONE else None) or usual
            rate = 1 / (interval * seconds) if interval and seconds and interval > 1e-200 else None
            recording = Recording(
                rows.values[start:stop],
                rows.labels.words[rows.labels.codes[start]] or None if rows.labels else table.label,
                None if rows.targets is None else rows.targets[start:stop],
                source,
                group,
                rows.lines[start:stop],
                table.file,
                table.part,
            )
            yield recording, rate if rate and 1e-12 < rate < 1e12 else table.rate


def _changes(codes: NDArray[np.int32]) -> NDArray[np.intp]:
    return np.flatnonzero(codes[1:] != codes[:-1]) + 1


def _timing(
    table: Table,
    picks: Picks,
    rows: Rows,
    runs: list[tuple[int, int]],
    trust_clock: bool,
    notes: Notes,
) -> tuple[float | None, list[list[clock.Segment]]]:
    """The seconds in a unit of the table's clock, and the segments of each run."""
    untimed = None, [[clock.Segment(0, stop - start, None, None)] for start, stop in runs]
    if rows.times is None:
        if picks.clock:
            notes.add("The time stamps are of no known form, and were not used", table.file)
        return untimed
    column = table.columns[picks.clock[0]]
    name = column.name if table.named else f"column {picks.clock[0] + 1}"
    # Counted first, because a column that is no clock would give a segment for every few rows.
    back = np.count_nonzero(rows.times[1:] < rows.times[:-1]) - (len(runs) - 1)
    timed = (
        []
        if back > len(rows.times) / 5 + 3
        else [clock.segments(rows.times[start:stop]) for start, stop in runs]
    )
    stumbles = sum(segment.cause == "back" for run in timed for segment in run)
    if not timed or stumbles > max(3, len(rows.times) / 20):
        if not trust_clock:
            return untimed
        raise DataError(
            f"{table.file}: {name} steps back {back:,} times, so it gives no order or rate; sort "
            "the rows, name the column that tells recordings apart with --recording, or give "
            "--rate to take the rows as they stand"
        )
    if column.kind == "stamp":
        return 1.0, timed
    seconds, guessed = clock.unit(column.name, rows.times)
    if guessed and seconds and trust_clock:
        unit = clock.UNIT_NAMES.get(seconds, "days")
        notes.add(f"No unit given, so taken as {unit} (--rate overrides)", name)
    return seconds, timed


def _with_targets(rows: Rows, table: Table, notes: Notes) -> Rows:
    """`rows` less the few that lack an optional target; without targets if many do."""
    if rows.targets is None or np.isfinite(rows.targets).all():
        return rows
    sound = np.isfinite(rows.targets).all(axis=1)
    if too_many(int((~sound).sum()), int(sound.sum())):
        notes.add("Too many targets are missing to use them", table.file)
        return replace(rows, targets=None)
    lines = np.asarray(rows.lines)[~sound].tolist()
    notes.drop(table, [(line, "the target is no number") for line in lines], int(sound.sum()))
    return _selected(rows, sound)


def _with_labels(rows: Rows, table: Table, request: Request) -> Rows:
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
    first: dict[str, int] = {}
    same = [first.setdefault(label_key(word), at) for at, word in enumerate(labels.words)]
    if len(first) < len(same):
        labels = Words(np.array(same, dtype=np.int32)[labels.codes], labels.words)
    return replace(rows, labels=labels)


def _in_order(rows: Rows, table: Table, notes: Notes) -> Rows:
    """`rows` with the oldest first, and with those of each recording together."""
    if rows.times is not None and len(rows.times) > 3:
        earlier, later = rows.times[:-1], rows.times[1:]
        if np.count_nonzero(later < earlier) > max(2, 9 * np.count_nonzero(later > earlier)):
            notes.add("Read from the bottom, since the newest row is first", table.file)
            rows = _selected(replace(rows, blank_lines=(), header_lines=()), slice(None, None, -1))
    mixed = [words.codes for words in rows.ids if len(_changes(words.codes)) > len(words.codes) / 3]
    if mixed and len(rows.values) > 8:
        order = np.lexsort(mixed)
        apart = max(len(_changes(codes[order])) for codes in mixed) > len(order) / 3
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
