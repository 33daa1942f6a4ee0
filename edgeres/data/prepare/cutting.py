"""From the rows of a table to recordings: cut by label, id, blank line and clock."""

import itertools
from bisect import bisect_left
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from edgeres.core.errors import DataError
from edgeres.data.dataset import Recording
from edgeres.data.notes import UNREAD_STAMPS, Notes
from edgeres.data.prepare.blank_lines import blank_breaks
from edgeres.data.prepare.segments import Segment, segments
from edgeres.data.prepare.tick import seconds_per_tick
from edgeres.data.request import Request
from edgeres.data.table import Picks, Rows, Table, Words, changes
from edgeres.text.clock import TERMINAL_DELAY, TERMINAL_SPAN, gap_limit

_CUTS = {
    "gap": "New segment after a gap in time",
    "back": "New segment where the clock steps back",
    "restart": "New recording where the clock starts again",
    "rate": "New segment where the rate changes",
}
_TIMED_ALONE = 20  # steps; a shorter segment takes the rate of its file
_ARRIVALS = 50  # rows that a terminal must have stamped, to give a rate


def cut(
    table: Table, picks: Picks, rows: Rows, request: Request, notes: Notes
) -> Iterator[tuple[Recording, float | None]]:
    """The recordings in `rows`, each with its own rate. Those without a label have None."""
    count = len(rows.values)
    breaks = {bisect_left(rows.lines, line) for line in rows.header_lines}
    for words in rows.ids:
        breaks.update(changes(words.codes).tolist())
    turns = changes(rows.labels.codes) if rows.labels else np.zeros(0, np.intp)
    if request.needs.conditions and len(turns):
        notes.add("Cut into stretches where the label changes", table.file)
    elif rows.labels is not None:
        if len(turns) > max(8, count / 3):
            raise DataError(
                f"{table.file}: the label changes on {len(turns):,} of {count:,} rows, but a "
                "recording is a run of rows with one label; keep the rows in the order of time "
                "with a label on each, or name another column with --label"
            )
        _refuse_markers(table, rows.labels, turns)
        breaks.update(_new_takes(rows, rows.labels, turns).tolist())
    known_breaks = breaks if request.needs.conditions else breaks | {*turns.tolist()}
    breaks |= blank_breaks(table.file, rows, known_breaks, request, notes)

    runs = list(itertools.pairwise(sorted({0, *breaks, count})))
    seconds, timed = _timing(table, picks, rows, runs, request.rate is None, notes)
    pieces = [(each.stop - each.start, each.interval) for run in timed for each in run]
    known = [(steps, interval) for steps, interval in pieces if interval]
    usual = sum(n * interval for n, interval in known) / sum(n for n, _ in known) if known else None
    people = None if picks.subject is None else rows.ids[picks.ids.index(picks.subject)]
    # One id for the whole file (one subject, say) would leave nothing to validate on.
    by_id = request.recording is not None or any(np.ptp(words.codes) for words in rows.ids)
    for (first, _), run in zip(runs, timed, strict=True):
        group = ""
        for segment in run:
            start, stop = first + segment.start, first + segment.stop
            source = f"{table.file}:{table.case or rows.lines[start]}"
            if stop - start == 1 and run[-1].stop > 2 * len(run):
                notes.add("Left out, a lone row between jumps of the clock", source)
                continue
            if segment.cause:
                notes.add(_CUTS[segment.cause], source)
            if by_id:
                group = f"{table.file}#" + "/".join(
                    each.words[each.codes[start]] for each in rows.ids
                )
            elif not group or segment.cause == "restart":
                # The two parts of one .npz file both count their sequences from 1.
                group = f"{source} {table.part}" if table.part else source
            alone = stop - start >= _TIMED_ALONE and (
                not rows.on_arrival or (stop - start) * (usual or 0) > 5 * TERMINAL_SPAN
            )
            interval = (segment.interval if alone else None) or usual
            rate = 1 / (interval * seconds) if interval and seconds and interval > 1e-200 else None
            rate = rate if rate and 1e-12 < rate < 1e12 else table.rate
            inside = turns[np.searchsorted(turns, start, "right") : np.searchsorted(turns, stop)]
            for begin, end in itertools.pairwise([start, *inside.tolist(), stop]):
                label = rows.labels.words[rows.labels.codes[begin]] if rows.labels else table.label
                recording = Recording(
                    rows.values[begin:end],
                    label or None,
                    None if rows.targets is None else rows.targets[begin:end],
                    f"{table.file}:{table.case or rows.lines[begin]}",
                    group,
                    rows.lines[begin:end],
                    table.file,
                    table.part,
                    continues=begin > start,
                    subject=(people.words[people.codes[begin]] if people else None)
                    or table.subject,
                )
                yield recording, rate


def _new_takes(rows: Rows, labels: Words, turns: NDArray[np.intp]) -> NDArray[np.intp]:
    """The changes of label at which another recording starts; at the others, one log runs on.

    It runs on if the clock does or, without one, if unlabelled rows lie between the classes.
    """
    if not len(turns):
        return turns
    blank = np.isin(turns, [bisect_left(rows.lines, line) for line in rows.blank_lines])
    if rows.times is None:
        return turns[blank] if "" in labels.words else turns
    times, edges = rows.times, np.r_[0, turns, len(rows.times)]
    lengths = np.diff(edges)
    paces = (times[edges[1:] - 1] - times[edges[:-1]]) / np.maximum(lengths - 1, 1)
    slower, faster = np.maximum(paces[1:], paces[:-1]), np.minimum(paces[1:], paces[:-1])
    other_rate = (slower > 1.2 * faster) & (np.minimum(lengths[1:], lengths[:-1]) >= _TIMED_ALONE)
    steps = times[turns] - times[turns - 1]
    limit = max(gap_limit(np.diff(times[:50_000])), TERMINAL_DELAY * rows.on_arrival)
    return np.asarray(turns[blank | other_rate | (steps < 0) | (steps > limit)])


def _refuse_markers(table: Table, labels: Words, turns: NDArray[np.intp]) -> None:
    starts = np.array([0, *turns])
    named = np.array(list(map(bool, labels.words)))[labels.codes[starts]]
    lengths = np.diff(starts, append=len(labels.codes))[named]
    if len(lengths) and not named.all() and np.median(lengths) == 1:
        raise DataError(
            f"{table.file}: labels stand on single rows, with none between them; "
            "fill each label down over all the rows of its recording"
        )


def _timing(
    table: Table,
    picks: Picks,
    rows: Rows,
    runs: list[tuple[int, int]],
    trust_clock: bool,
    notes: Notes,
) -> tuple[float | None, list[list[Segment]]]:
    """The seconds in a unit of the table's clock, and the segments of each run."""
    untimed = None, [[Segment(0, stop - start, None, None)] for start, stop in runs]
    if rows.times is None:
        if picks.clock:
            notes.add(UNREAD_STAMPS, table.file)
        return untimed
    name = table.title(picks.clock[0]) if picks.clock else "the time before each line"
    shortest_gap = TERMINAL_DELAY if rows.on_arrival else 0.0
    counts = picks.counted and not rows.tick
    tick = (
        None
        if counts
        else seconds_per_tick(table, picks.clock, rows, notes if trust_clock else None)
    )
    # Counted first, because a column that is no clock would give a segment for every few rows.
    back = np.count_nonzero(rows.times[1:] < rows.times[:-1]) - (len(runs) - 1)
    timed = (
        []
        if back > len(rows.times) / 5 + 3
        else [segments(rows.times[start:stop], tick, shortest_gap) for start, stop in runs]
    )
    stumbles = sum(segment.cause == "back" for run in timed for segment in run)
    if not timed or stumbles > max(3, len(rows.times) / 20):
        if not trust_clock:
            return untimed
        raise DataError(
            f"{table.file}: {name} steps back {back:,} times, so it gives no order or rate; sort "
            "the rows, name the column that tells recordings apart with --recording, or give "
            "--rate to take the rows as they stand. If it is an input, name it with --columns"
        )
    if rows.on_arrival:
        spans = [(each.stop - each.start) * (each.interval or 0) for run in timed for each in run]
        return 1.0 if len(rows.times) > _ARRIVALS and sum(spans) >= TERMINAL_SPAN else None, timed
    return tick, timed
