"""Long tables, with one quantity a row, and logs that are written only when a value changes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from edgeres.core.errors import DataError
from edgeres.core.limits import MAX_CHANNELS, check_limit
from edgeres.data.dataset import Floats, as_array, listing
from edgeres.data.notes import HELD, Notes
from edgeres.data.prepare.alignment import (
    Series,
    even_times,
    held_table,
    latest_rows,
    sampled_table,
    written_on_change,
)
from edgeres.data.prepare.roles import clock_columns, column_roles, takes_turns
from edgeres.data.prepare.takes import names_a_sensor
from edgeres.data.prepare.tick import seconds_per_tick
from edgeres.data.request import Request
from edgeres.data.table import Picks, Rows, Table, Words
from edgeres.text.cells import number
from edgeres.text.columns import find, words_of

_VALUE = re.compile(r"value|val|state|reading|measurement|payload|wert|(value|val)(num|float)")
_QUANTITY = re.compile(
    r"field|entity(id)?|statisticid|(variable|metric|quantity|parameter|sensor|channel|signal)"
    r"(name|type|key)?"
)
_MAYBE_QUANTITY = re.compile(r"name|(tag|key|topic|item)(name)?|measurement|type|sensorid")
_ON_CHANGE = re.compile(r"last(changed|updated)|changed(at)?")
_SWITCH = {"on": 1.0, "true": 1.0, "open": 1.0, "off": 0.0, "false": 0.0, "closed": 0.0}


def widened(table: Table, request: Request, notes: Notes) -> list[Table] | None:
    """A long table with a column for each quantity, once for each recording id; else None."""
    columns = table.columns
    if not table.named or table.aligned or all(each.kind != "text" for each in columns):
        return None
    roles = column_roles(table)
    clock = clock_columns(table, roles)
    header = [each.name for each in columns]
    like = request.like
    told = [
        request.label,
        request.subject_choice,
        request.recording,
        like and like.label,
        like and like.recording,
    ]
    reserved = {find(name, header) for name in told if name} - {None}
    values, keys, certain = _layout(table, roles, reserved)
    if certain and not clock:
        quantities = table.load(Picks((), ids=(keys[0],))).ids[0].words
        if len(quantities) > 1:
            raise DataError(
                f"{table.file} holds {listing(quantities, 4)} one below another, but no time "
                f"stamps to match them by; give each a column, or --recording {header[keys[0]]}"
            )
    if not (clock and values and keys):
        return None
    carried = [
        at
        for at in range(len(columns))
        if at not in (*keys, *values) and (at in reserved or roles.get(at) == "label")
    ]
    ids = [at for at, kind in roles.items() if kind == "recording" and columns[at].kind == "text"]
    ids = [at for at in ids if at not in keys] if request.recording is None else []
    ids += [at for at in carried if request.recording and at == find(request.recording, header)]
    worded = (*keys, *ids, *carried, *(values if len(values) == 1 else ()))
    rows = table.load(Picks(() if len(values) == 1 else tuple(values), clock=clock, ids=worded))
    tick = seconds_per_tick(table, clock, rows, notes)
    if rows.times is None or not len(rows.times) or not tick:
        return None
    cells = dict(zip(worded, rows.ids, strict=True))
    times = rows.times * tick
    numbers = _numbers(cells[values[0]]) if len(values) == 1 else rows.values
    said = bool(_ON_CHANGE.fullmatch(_letters(header[clock[0]])))
    tables = []
    for own in _groups([cells[at] for at in ids], np.arange(len(times))):
        used = _telling_keys([cells[at] for at in keys], times, own)
        groups = list(_groups(used, own))
        if not certain and not _overlap([times[each] for each in groups]):
            return None
        check_limit(len(groups), MAX_CHANNELS, f"quantities in {table.file}")
        series = []
        for group in (each[np.argsort(times[each], kind="stable")] for each in groups):
            key = " ".join(each.words[each.codes[group[0]]] for each in used)
            names = [f"{key} {header[at]}".strip() for at in values]
            one = Series(
                (key,) if len(values) == 1 and len(groups) > 1 else tuple(names),
                times[group],
                numbers[group],
                as_array(rows.lines)[group],
                tuple(
                    (columns[at], Words(cells[at].codes[group], cells[at].words)) for at in carried
                ),
            )
            series.append(
                one if len(groups) > 1 else replace(one, names=tuple(header[at] for at in values))
            )
        tables.append(_wide(table, series, said, request, notes))
    notes.drop(table, rows.damage, len(times))
    return tables


def held(table: Table, picks: Picks, rows: Rows, request: Request, notes: Notes) -> Rows:
    """`rows` at even times if they were written on change, else as they are."""
    if rows.times is None or table.aligned or request.gaps == "split" or not picks.clock:
        return rows
    said = request.gaps == "hold" or _ON_CHANGE.fullmatch(
        _letters(table.columns[picks.clock[0]].name)
    )
    if not said and rows.values.shape[1] > 1:
        return rows
    tick = seconds_per_tick(table, picks.clock, rows, notes)
    if not tick or not (said or written_on_change(rows.times * tick, rows.values)):
        return rows
    if (np.diff(rows.times) < 0).any():
        raise DataError(f"{table.file}: the clock steps back, so no value can be held; sort it")
    series = Series(
        ("",) * rows.values.shape[1], rows.times * tick, rows.values, as_array(rows.lines)
    )
    grid = even_times([series], request.held_rate, table.file)
    notes.add(HELD, table.file)
    chosen = rows.selected(latest_rows(series.times, grid))
    return replace(chosen, times=grid, tick=1.0, blank_lines=())


def _layout(
    table: Table, roles: dict[int, str], reserved: set[int | None]
) -> tuple[list[int], list[int], bool]:
    """The columns of values, those that may name the quantity, and whether that is certain."""
    columns = table.columns
    names = [_letters(each.name) for each in columns]
    free = [at for at in range(len(columns)) if at not in reserved]
    texts = [at for at in free if columns[at].kind == "text"]
    strong = [at for at in texts if _QUANTITY.fullmatch(names[at])]
    weak = [at for at in texts if _MAYBE_QUANTITY.fullmatch(names[at])]
    measured = [at for at in free if columns[at].kind == "number" and at not in roles]
    named = [at for at in free if _VALUE.fullmatch(names[at]) and at not in weak]
    named = [at for at in named if at in measured or (strong and not measured)]
    others = [at for at in texts if at not in roles and at not in named]
    keys = list(dict.fromkeys([*strong, *weak, *others]))
    if len(named) == 1 and (strong or len(measured) == 1):
        dated = any(each.kind == "stamp" for each in columns)
        turns = any(takes_turns(columns[at]) for at in keys)
        return named, keys if strong or weak or dated or turns else [], bool(strong)
    if len(measured) == 1:
        return measured, keys if strong else [at for at in keys if takes_turns(columns[at])], False
    sensors = [at for at in keys if all(map(names_a_sensor, set(map(str, columns[at].cells))))]
    return measured, sensors[:1], False


def _wide(table: Table, series: list[Series], said: bool, request: Request, notes: Notes) -> Table:
    wanted = request.wanted
    if wanted and all(
        any(find(name, each.names) is not None for each in series) for name in wanted
    ):
        series = [
            each for each in series if any(find(name, each.names) is not None for name in wanted)
        ]
    usable = [each for each in series if np.isfinite(each.values).mean() > 0.5]
    for each in series:
        if each not in usable:
            notes.add("Left out", f"{each.names[0]} (text)")
    if not usable:
        raise DataError(f"{table.file}: none of its quantities holds numbers")
    if len(series) > 1:
        notes.add("A row holds one quantity, and each became a channel", table.file)
    changing = said or any(written_on_change(each.times, each.values) for each in usable)
    if request.gaps == "hold" or (changing and request.gaps is None):
        return held_table(table, usable, request.held_rate, notes)
    return sampled_table(table, usable, True, notes)


def _letters(name: str) -> str:
    return "".join(words_of(name))


def _numbers(cells: Words) -> Floats:
    """Each cell as a number, with NaN for words such as `unavailable`."""
    values = [_SWITCH.get(word.lower(), number(word.replace(",", "."))) for word in cells.words]
    return np.array(values, dtype=np.float64)[cells.codes, None]


def _groups(keys: Sequence[Words], rows: NDArray[np.intp]) -> Iterator[NDArray[np.intp]]:
    """Those of `rows` that agree in every key, in the order in which they first appear."""
    if not keys:
        return iter([rows])
    codes = np.stack([each.codes[rows] for each in keys])
    order = np.lexsort(codes)
    edges = np.flatnonzero(np.diff(codes[:, order]).any(axis=0)) + 1
    return iter(sorted(np.split(rows[order], edges), key=lambda group: int(group[0])))


def _telling_keys(keys: Sequence[Words], times: Floats, rows: NDArray[np.intp]) -> list[Words]:
    """The first key, and each further one that parts rows whose clocks run side by side."""
    used = [keys[0]]
    for key in keys[1:]:
        for group in _groups(used, rows):
            steps = np.diff(times[group])
            in_order = (steps > 0).all() or (steps < 0).all()
            if not in_order and _overlap([times[each] for each in _groups([key], group)]):
                used.append(key)
                break
    return [key for key in used if np.ptp(key.codes[rows])] or used[:1]


def _overlap(clocks: Sequence[Floats]) -> bool:
    """Whether several series cover mostly the same time."""
    starts, stops = [each.min() for each in clocks], [each.max() for each in clocks]
    return len(clocks) > 1 and bool(min(stops) - max(starts) > (max(stops) - min(starts)) / 2)
