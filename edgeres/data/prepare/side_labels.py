"""Labels from a side file: which data file each interval belongs to, and which of its rows."""

import re
from collections.abc import Sequence
from pathlib import PurePath, PurePosixPath

import numpy as np

from edgeres.core.errors import DataError
from edgeres.data.dataset import Floats, listing
from edgeres.data.formats.label_files import Intervals
from edgeres.data.notes import Notes
from edgeres.data.prepare.takes import Take
from edgeres.data.prepare.verdicts import NORMAL, says_faulty
from edgeres.data.request import Request
from edgeres.data.sources import Source
from edgeres.data.table import Rows, Words
from edgeres.text.prefixes import DAY

_DATED = 1e8  # an interval that starts later than this is in Unix time
_LABEL_WORDS = re.compile(r"labels?|annotations?|segments?|intervals?|events?|tracks?", re.I)


def assign(
    files: Sequence[tuple[Source, Intervals]], takes: Sequence[Take]
) -> dict[Take, Intervals]:
    """The intervals of each take: by a column of file names, by name, or by lying beside it."""
    found: dict[Take, Intervals] = {}
    by_name: dict[str, list[Take]] = {}
    by_folder: dict[PurePath, list[Take]] = {}
    for take in takes:
        by_folder.setdefault(take.sources[0].path.parent, []).append(take)
        for name in {_key(take.stem), *(_key(each.stem) for each in take.sources)}:
            by_name.setdefault(name, []).append(take)
    for source, intervals in files:
        if not len(intervals.starts):  # the user has chosen another
            continue
        beside = by_folder.get(source.path.parent, [])
        if intervals.owners:
            found |= _by_owner(intervals, takes, by_name)
            continue
        namesakes = by_name.get(_key(source.stem), []) if _key(source.stem) else []
        near = [each for each in namesakes if each.sources[0].path.parent == source.path.parent]
        options = near or namesakes or beside or takes
        if len(options) > 1 and intervals.starts.min() < _DATED:
            raise DataError(
                f"{source.name} holds labelled intervals, but may belong to any of "
                f"{listing((each.sources[0].name for each in options), 3)}; give it its data "
                "file's name, as in walk_labels.csv, or a column `file`"
            )
        for take in options:
            if take in found:
                raise DataError(
                    f"{found[take].file} and {source.name} both label {take.sources[0].name}; "
                    "choose one with --label-file"
                )
            found[take] = intervals
    return found


def labels_of(
    rows: Rows, intervals: Intervals, tick: float | None, rate: float | None, request: Request,
    notes: Notes,
) -> Words:  # fmt: skip
    """The label of each row. Where intervals overlap, the one that starts later counts."""
    meaning, places = _meaning(rows, intervals, tick, rate)
    notes.add("Labels", f"{intervals.file} ({meaning})")
    starts, ends = intervals.starts, intervals.ends
    if meaning == "rows":
        # The last row belongs to an interval, unless the next one starts there.
        inclusive = not np.isin(ends, starts[ends > starts]).any()
        from_one = starts.min() == 1 or (
            inclusive and starts.min() > 0 and ends.max() == len(places)
        )
        ends, places = ends + inclusive, places + bool(from_one)
    slack = 1e-3 * (places[-1] - places[0]) / len(places)
    firsts, lasts = (np.searchsorted(places, each - slack) for each in (starts, ends))
    # A list of faults says that the rest is normal.
    faults_only = all(says_faulty(label) is not False for label in intervals.labels)
    words = {NORMAL if request.needs.conditions and faults_only else "": 0}
    codes = np.zeros(len(places), np.int32)
    for at in np.argsort(starts, kind="stable").tolist():
        codes[firsts[at] : lasts[at]] = words.setdefault(intervals.labels[at], len(words))
    return Words(codes, list(words))


def _meaning(
    rows: Rows, intervals: Intervals, tick: float | None, rate: float | None
) -> tuple[str, Floats]:
    """What the intervals count, and where each row lies in those terms."""
    numbers = rows.positions().astype(np.float64)
    if intervals.in_rows:
        return "rows", numbers
    readings: dict[str, Floats] = {}
    times = None if rows.times is None else np.maximum.accumulate(rows.times)
    seconds = times * tick if times is not None and tick else numbers / rate if rate else None
    if times is not None and not intervals.unit:
        readings["time, by the data's clock"] = times
    if seconds is not None:
        scale = intervals.unit or 1.0
        readings["time"] = seconds / scale
        readings["time from the start"] = (seconds - seconds[0]) / scale
        if seconds[0] > _DATED:
            readings["time of day"] = (seconds - seconds[0] // DAY * DAY) / scale
            if not intervals.unit:
                readings["milliseconds"] = seconds * 1e3
            if intervals.starts.min() > _DATED:  # one file may label many logs
                return min(readings.items(), key=lambda each: abs(each[1][0] - intervals.starts[0]))
    if not intervals.unit and (np.r_[intervals.starts, intervals.ends] % 1 == 0).all():
        readings["rows"] = numbers
    if not readings:
        raise DataError(f"{intervals.file} gives times, but its data has no clock; give --rate")
    return _best_fit(readings, intervals)


def _best_fit(readings: dict[str, Floats], intervals: Intervals) -> tuple[str, Floats]:
    """The reading in which the intervals lie within the data, and reach well into it."""
    first, last = intervals.starts.min(), intervals.ends.max()
    reach = {}
    for name, places in readings.items():
        span = places[-1] - places[0]
        slack = max(span / 10, 2 * span / len(places))
        if span > 0 and places[0] - slack <= first and last <= places[-1] + slack:
            reach[name] = (last - places[0]) / span
    if not reach:
        raise DataError(
            f"{intervals.file}: the intervals from {first:.12g} to {last:.12g} lie outside the "
            "data; name their unit in the header, as in start_ms, start_s or start_row"
        )
    best = next(name for name in reach if reach[name] > 0.5 * max(reach.values()))
    if "rows" in reach and len(reach) > 1:
        other = max((name for name in reach if name != "rows"), key=lambda name: reach[name])
        low, high = sorted([reach["rows"], reach[other]])
        if high - low > 2 / len(readings["rows"]) and (low > high / 3 or high < 0.4):
            raise DataError(
                f"{intervals.file}: the intervals may count rows or time; name their unit in the "
                "header, as in start_row,end_row,label or start_s,end_s,label"
            )
    return best, readings[best]


def _by_owner(
    intervals: Intervals, takes: Sequence[Take], by_name: dict[str, list[Take]]
) -> dict[Take, Intervals]:
    by_numbers = {_numbers_in(take.stem): [take] for take in takes}
    chosen: dict[Take, list[int]] = {}
    for at, owner in enumerate(intervals.owners):
        path = PurePosixPath(owner.replace("\\", "/"))
        options = by_name.get(_key(path.name)) or by_name.get(_key(path.stem)) or []
        if not options and owner.replace(" ", "").isdigit():
            options = by_numbers.get(_numbers_in(owner), [])
        inside = [take for take in options if take.folders[-1:] == path.parts[-2:-1]]
        if len(inside or options) > 1:
            raise DataError(f"{intervals.file}: several files are called {owner}; give its folder")
        for take in inside or options:
            chosen.setdefault(take, []).append(at)
    if not chosen:
        owners = listing(dict.fromkeys(intervals.owners), 3)
        raise DataError(f"{intervals.file} labels {owners}, none of which was given")
    return {take: intervals.only(places) for take, places in chosen.items()}


def _key(stem: str) -> str:
    """What `walk 1`, `walk_1.labels` and `labels-walk-1` share."""
    return " ".join(re.findall(r"[^\W_]+", _LABEL_WORDS.sub("", stem).casefold()))


def _numbers_in(text: str) -> tuple[str, ...]:
    return tuple(digits.lstrip("0") for digits in re.findall(r"\d+", text))
