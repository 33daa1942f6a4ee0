"""Telling time, index, label and id columns from measurements, by their names and first values."""

import re
from functools import lru_cache

import numpy as np

from edgeres.data.dataset import Floats
from edgeres.data.prepare.verdicts import is_verdict
from edgeres.data.table import Column, Table
from edgeres.text.columns import may_be_clock, normalise, role, time_unit, words_of

# Words that a measurement may have in its name too, so that the values decide.
_MAYBE_COUNTER = re.compile(
    r"[nik]|no|nr|num|number|samples?|steps?|count(er)?|cnt|frame|line|packet|seq|sequence"
    r"|index|idx|row|record|entry|iter(ation)?|scan"
)
_MAYBE_ID = re.compile(
    r"sample|run|rep|repeat|repetition|window|seq|sequence|series|event|file|rec|record|case"
    r"|instance|example|episode|group|batch|experiment|device|node|table"
)
_ANNOTATION = re.compile(r"changepoint|groundtruth|annotation")
_CALENDAR = {"year", "month", "day", "hour", "minute", "second"}
COUNTS_UP = "it only counts up"


def column_roles(table: Table) -> dict[int, str]:
    """What each column that is no measurement is for, judged by its name and its first values."""
    return _roles(table.columns, table.named)


@lru_cache(maxsize=1)  # files that look alike share their columns
def _roles(columns: tuple[Column, ...], named: bool) -> dict[int, str]:
    names = [normalise(column.name) for column in columns]
    calendar = named and len(_CALENDAR.intersection(names)) >= 3
    roles = {}
    for at, column in enumerate(columns):
        if calendar and names[at] in _CALENDAR:
            roles[at] = "calendar"
        elif names[at].endswith("id") and f"{names[at][:-1]}q" in names:
            continue  # a motor's currents, Id and Iq
        elif kind := _named_role(column, at) if named else _unnamed_role(columns, at):
            roles[at] = kind
    for at in range(min(2, len(names) - 2)):
        if roles.get(at) in (None, "recording") and _numbers_runs(*columns[at : at + 2]):
            roles |= {at: "recording", at + 1: "time" if roles.get(at + 1) == "time" else "index"}
    return roles


def measured_columns(table: Table, roles: dict[int, str]) -> list[int]:
    return [
        at for at, each in enumerate(table.columns) if each.kind == "number" and at not in roles
    ]


def _numbers_runs(first: Column, second: Column) -> bool:
    """Whether `first` numbers runs, and `second` counts the rows of each: an engine, its cycles."""
    if not (first.kind == second.kind == "number") or len(first.cells) < 16:
        return False
    runs, counts = first.numbers, second.numbers
    if len(runs) != len(counts) or not len(runs) or counts[0] not in (0, 1) or (runs % 1).any():
        return False
    same = np.diff(runs) == 0
    counted = np.where(same, np.diff(counts) == 1, counts[1:] == counts[0])
    return bool(same.mean() > 0.8 and counted.all())


def _unnamed_role(columns: tuple[Column, ...], at: int) -> str | None:
    column = columns[at]
    if column.kind != "number":
        return "time" if column.kind == "stamp" else None
    numbers = column.numbers
    if _rises_steadily(numbers):
        return COUNTS_UP
    # 33,Jogging,0.69: a whole number that stands before the words and stays is someone's id.
    if at == 0 and len(numbers) > 16 and any(each.kind == "text" for each in columns[1:2]):
        stays = (numbers == np.rint(numbers)).all() and (np.diff(numbers) == 0).mean() > 0.95
        return "recording" if stays else None
    return None


def _named_role(column: Column, at: int) -> str | None:
    kind, name, words = role(column.name), normalise(column.name), words_of(column.name)
    is_id = words[-1:] == ("id",)
    maybe_id = kind is None and (is_id or bool(_MAYBE_ID.fullmatch(name)))
    if column.name == "dt" or (words[:1] == ("dt",) and time_unit(column.name)):
        return "the time between rows"
    if is_verdict(column) or _ANNOTATION.fullmatch("".join(words)):
        return "a verdict, which --label can name"
    if column.kind == "stamp":
        return kind if kind in ("label", "recording") else "time"
    if column.kind != "number":
        repeats = len(set(column.cells)) <= len(column.cells) / 4
        return "recording" if maybe_id and column.kind == "text" and repeats else kind
    maybe_clock = may_be_clock(column.name)
    maybe_counter = any(map(_MAYBE_COUNTER.fullmatch, words))
    if not (kind or at == 0 or maybe_id or maybe_clock or maybe_counter):
        return None

    numbers = column.numbers
    steps = np.diff(numbers)
    whole = bool((numbers == np.rint(numbers)).all())
    rising = len(steps) > 0 and (steps >= 0).mean() > 0.8 and (steps > 0).mean() > 0.6
    if kind == "time":  # T is as often a temperature
        clock = len(name) > 2 or (rising and (column.name != "T" or _rises_steadily(numbers)))
        return "time" if clock else None
    if kind == "recording" and whole and rising:
        return "index"
    if kind is not None:
        return kind if whole or not name else None
    if whole and is_id:
        return "recording" if len(set(numbers)) <= len(numbers) / 4 else "index"
    if whole and maybe_id and len(steps) and (steps == 0).mean() > 0.8:
        return "recording"
    # A phone stamps its samples in bursts, so that its clock rises, but not steadily.
    if (
        {"time", "timestamp"} & {*words}
        and len(steps) > 15
        and (steps >= 0).mean() > 0.98
        and (steps > 0).mean() > 0.2
    ):
        return "time"
    if not rising or not _rises_steadily(numbers):
        return None
    if maybe_clock:
        return "time"
    if whole and maybe_counter:
        return "index"
    # A first column that counts is an index or time, in any language; a slow signal is neither.
    strides = steps[steps > 0] / steps[steps > 0].min()  # whole, even where rows were lost
    even = np.abs(strides - np.rint(strides)).max() < 1e-6
    counts = even and len(steps) > 6 and (numbers[0] == 0 or steps[0] == 1)
    ticks = len(steps) >= 50 and (whole or numbers[0] > 1e9)
    return COUNTS_UP if at == 0 and (counts or ticks) else None


def takes_turns(column: Column) -> bool:
    """Whether a few words come round and round, as the tags of sensors that share a log do."""
    cells = list(map(str, column.cells))
    period = len(set(cells))
    tags = all(cells) and 1 < period <= len(cells) / 8 and cells[0].lower() not in ("true", "false")
    return tags and cells[period:] == cells[:-period]


def _rises_steadily(numbers: Floats) -> bool:
    """Whether `numbers` rise as a clock or a counter does, jitter and new starts allowed."""
    steps = np.diff(numbers)
    if len(steps) < 3 or (steps > 0).mean() < 0.9:
        return False
    forward = steps[steps > 0]
    forward = forward[forward < 5 * np.median(forward)]
    if np.ptp(forward) <= 1e-6 * forward.min():
        return True
    if len(forward) < 16 or (steps <= 0).mean() > 0.03:
        return False
    # Jitter averages out, where the slope of a smooth signal drifts.
    paces = [quarter.mean() for quarter in np.array_split(forward, 4)]
    return bool(np.ptp(paces) < min(0.2 * min(paces), 8 * np.abs(np.diff(forward)).mean()))


def counter_column(table: Table, roles: dict[int, str]) -> tuple[int, ...]:
    """An index that counts the rows, and may start again with each recording."""
    indices = (at for at, kind in roles.items() if kind == "index")
    numeric = (at for at in indices if table.columns[at].kind == "number")
    return tuple(at for at in numeric if _rises_steadily(table.columns[at].numbers))[:1]


def clock_columns(table: Table, roles: dict[int, str]) -> tuple[int, ...]:
    """The best of the time columns, or a date and a time of day that belong together."""
    columns = table.columns
    stamps = [at for at, kind in roles.items() if kind == "time" and columns[at].kind == "stamp"]
    timed = [at for at in stamps if any(":" in str(cell) for cell in columns[at].cells[:3])]
    dates = [at for at in stamps if at not in timed]
    of_day = [at for at in timed if re.match(r"\d\d?:", str(columns[at].cells[0]))]
    options: list[tuple[int, ...]] = [(dates[0], of_day[0])] if dates and of_day else []
    options += [(at,) for at in (*timed, *dates)]
    options += [
        (at,)
        for at, kind in roles.items()
        if columns[at].kind == "number" and kind in ("time", COUNTS_UP)
    ]

    def merit(option: tuple[int, ...]) -> tuple[bool, bool, bool, bool]:
        column = columns[option[-1]]
        count = len(set(column.cells))
        stated = column.kind == "stamp" or time_unit(column.name) is not None
        return count > len(column.cells) / 2, count > 1, stated, roles[option[-1]] == "time"

    return max(options, key=merit, default=())
