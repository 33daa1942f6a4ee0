"""Telling the blank line that ends a gesture from a stray one."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from edgeres.core.errors import DataError
from edgeres.data.dataset import as_array, listing
from edgeres.data.notes import Notes
from edgeres.data.request import Request
from edgeres.data.table import Rows
from edgeres.text.clock import typical_step

_SHORTEST = 4  # rows; blank lines that come more often are double spacing


def blank_breaks(
    file: str, rows: Rows, other_breaks: set[int], request: Request, notes: Notes
) -> set[int]:
    """The rows at which a blank line starts a new recording."""
    if not rows.blank_lines:
        return set()
    lines = as_array(rows.lines)
    places = np.searchsorted(lines, np.array(rows.blank_lines, dtype=lines.dtype))
    starts = np.unique(places[(places > 0) & (places < len(lines))])
    if other_breaks.issuperset(starts.tolist()):
        return set()
    if request.blank_lines is not None:
        chosen = starts.tolist() if request.blank_lines == "split" else []
    elif rows.ids and other_breaks:
        chosen = []
    else:
        # Lengths count damaged rows too, so that those do not make equal gestures unequal.
        edges = np.array([lines[0], *lines[starts], lines[-1] + 1])
        edges -= np.searchsorted(rows.blank_lines, edges)
        ends_blank = bool(places[-1] == len(lines))
        decided = _decide(edges - edges[0], starts.tolist(), ends_blank, rows, request)
        if decided is None:
            raise DataError(
                f"{file}: blank lines cut it into parts of {listing(np.diff(edges), 6)} rows, so "
                "they may end recordings or be stray; say which with --blank-lines split or "
                "--blank-lines ignore"
            )
        chosen = decided
    if chosen:
        notes.add("Blank lines end recordings", file)
    for start in sorted(set(starts.tolist()) - set(chosen) - other_breaks)[:100]:
        notes.add(
            "Ignored stray blank lines",
            f"{file}:{rows.blank_lines[np.searchsorted(places, start)]}",
        )
    return set(chosen)


def _decide(
    edges: Sequence[int] | np.ndarray,
    starts: list[int],
    ends_blank: bool,
    rows: Rows,
    request: Request,
) -> list[int] | None:
    """Those of `starts` that begin a recording, or None if only the user can tell."""
    lengths = np.diff(edges)
    middle = float(np.median(lengths))
    if middle < _SHORTEST:
        # In a double-spaced file a gesture ends where there are more blank lines than usual.
        spacing = np.diff(np.searchsorted(rows.blank_lines, as_array(rows.lines)))
        wider = np.flatnonzero(spacing > np.median(spacing)) + 1
        return wider.tolist() if 1 < len(wider) <= len(spacing) / _SHORTEST else []
    timed = rows.times is not None and not rows.on_arrival
    if timed and rows.times is not None:
        times, typical = rows.times, typical_step(np.diff(rows.times[:50_000]))
        jumps = [at for at in starts if not 0 <= times[at] - times[at - 1] <= 2.5 * typical]
        if len(jumps) >= len(starts) / 2:
            return jumps
        if not request.needs.labels:
            return []

    usual = max(Counter(lengths.tolist()).items(), key=lambda item: item[::-1])[0]
    kept = _without_strays(list(edges), usual)
    equal = int((np.diff([edges[at] for at in kept]) == usual).sum())
    if equal >= 0.6 * (len(kept) - 1) and equal >= (2 if request.needs.labels else 3):
        return [starts[at - 1] for at in kept[1:-1]]
    alike = ((lengths > middle / 3) & (lengths < middle * 3)).mean() >= 0.9
    gestures = request.needs.labels and not timed
    if alike and ((ends_blank and len(lengths) > 2) or (len(lengths) > 4 and gestures)):
        return starts
    if timed or (len(starts) == 1 and not (alike and ends_blank and request.needs.labels)):
        return []
    return [] if len(starts) == 2 and not (alike and request.needs.labels) else None


def _without_strays(edges: list[int], usual: int) -> list[int]:
    """The indices of `edges`, less those inside parts that add up to the `usual` length."""
    index = {edge: at for at, edge in enumerate(edges)}
    kept = [0]
    while kept[-1] < len(edges) - 1:
        kept.append(index.get(edges[kept[-1]] + usual, kept[-1] + 1))
    return kept
