"""Putting series that have their own time stamps side by side, in one table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from edgeres.core.errors import DataError
from edgeres.core.limits import MAX_CHANNELS, MAX_HELD_VALUES, check_limit
from edgeres.data.dataset import Floats, Integers, numbered
from edgeres.data.notes import HELD, Notes
from edgeres.data.table import PREVIEW_ROWS, Column, Table, Words, array_table, number_columns
from edgeres.text.clock import LONG_GAP, gap_limit, interval, typical_step


@dataclass(frozen=True, eq=False)
class Series:
    names: tuple[str, ...]
    times: Floats  # never falling
    values: Floats  # (time, names); NaN where a sensor was not available
    lines: Integers
    words: tuple[tuple[Column, Words], ...] = ()  # its labels and ids


def written_on_change(times: Floats, values: Floats) -> bool:
    """Whether a log of one channel got a row only when its value changed.

    It then never repeats a value, and either moves by its last digit at uneven times or has lone
    rows between long gaps.
    """
    if values.shape[1] != 1 or len(times) < 20:
        return False
    moves = np.abs(np.diff(values[:, 0]))
    if not moves.all():
        return False
    steps = np.diff(times)
    typical = typical_step(steps)
    if typical < 1 or steps.min() < 0:
        return False
    long = steps > LONG_GAP * typical
    lone = np.count_nonzero(long[1:] & long[:-1]) >= max(3, len(steps) / 100)
    uneven = np.mean(np.abs(steps - typical) > typical / 4) > 0.5
    return bool(lone or (uneven and np.mean(moves < 1.5 * np.nanmin(moves)) > 0.5))


def even_times(series: Sequence[Series], rate: float | None, file: str) -> Floats:
    """Times at `rate`, else at the shortest usual step, from when every series has a value."""
    usual = [typical_step(np.diff(each.times)) for each in series]
    step = 1 / rate if rate else min(filter(None, usual), default=1.0)
    start = max(each.times[0] for each in series)
    count = (max(each.times[-1] for each in series) - start) / step + 1 + 1e-6
    if not count * sum(len(each.names) for each in series) <= MAX_HELD_VALUES:
        raise DataError(
            f"{file}: a row every {step:.3g} s would make {count:,.0f} rows, beyond the limit of "
            f"{MAX_HELD_VALUES:,} values; give a lower --rate, or --gaps split"
        )
    return np.asarray(start + step * np.arange(int(count)))


def latest_rows(times: Floats, grid: Floats) -> NDArray[np.intp]:
    """For each time of `grid`, the last of `times` that is not later."""
    slack = 1e-3 * typical_step(np.diff(grid[:1000]))
    return np.maximum(np.searchsorted(times, grid + slack, "right") - 1, 0)


def held_table(like: Table, series: Sequence[Series], rate: float | None, notes: Notes) -> Table:
    """`series` at even times, each value holding until its next row."""
    grid = even_times(series, rate, like.file)
    notes.add(HELD, like.file)
    blocks = [each.values[latest_rows(each.times, grid)] for each in series]
    return _table(like, series, grid, blocks, np.ones(len(grid), np.bool_), True, notes)


def sampled_table(like: Table, series: Sequence[Series], timed: bool, notes: Notes) -> Table:
    """`series` at the times of the fastest, where all have samples. Others are interpolated."""
    steps = [np.diff(each.times) for each in series]
    usual = [interval(each[each <= gap_limit(each)]) or typical_step(each) for each in steps]
    fastest = next(at for at, each in enumerate(usual) if each <= 1.02 * min(usual))
    grid = series[fastest].times
    covered = np.ones(len(grid), np.bool_)
    blocks = []
    for each, own, step in zip(series, steps, usual, strict=True):
        if len(each.times) == len(grid) and np.abs(each.times - grid).max() <= step / 2:
            blocks.append(each.values)
            continue
        times = _untied(each.times)
        blocks.append(np.column_stack([np.interp(grid, times, one) for one in each.values.T]))
        before = np.maximum(np.searchsorted(times, grid, "right") - 1, 0)
        bridged = np.append(own <= gap_limit(own), False)[before] & (grid >= times[0])
        covered &= bridged | (np.abs(grid - times[before]) < 0.999 * step)
    if np.count_nonzero(covered) < len(grid) / 10:
        raise DataError(
            f"{like.file}: the clocks of {series[0].names[0]} and the other sensors hardly "
            "overlap; give them one clock, or read one sensor by itself"
        )
    return _table(like, series, grid, blocks, covered, timed, notes, series[fastest])


def _untied(times: Floats) -> Floats:
    """`times`, with the rows that share a stamp spread out up to the next."""
    ticks = np.flatnonzero(np.diff(times, prepend=-np.inf) > 0)
    return np.asarray(np.interp(np.arange(len(times)), ticks, times[ticks]))


def _table(
    like: Table,
    series: Sequence[Series],
    grid: Floats,
    blocks: Sequence[Floats],
    kept: NDArray[np.bool_],
    timed: bool,
    notes: Notes,
    leader: Series | None = None,
) -> Table:
    names = [name for each in series for name in each.names]
    check_limit(len(names), MAX_CHANNELS, f"channels in {like.file}")
    values = np.hstack(blocks)
    kept = kept & np.isfinite(values).all(axis=1)
    if not kept.any():
        raise DataError(f"{like.file}: at no time do all of its series have a value; use --columns")
    if np.count_nonzero(~kept) > len(kept) / 100:
        share = f"{np.mean(~kept):.0%}"
        notes.add("Left out, where not every channel has a value", f"{share} of {like.file}")
    grid, values = grid[kept], values[kept]
    # With names, the time comes first, so that no channel is taken for a row count.
    clock = [Column("time", "stamp", grid[:PREVIEW_ROWS])] if timed else []
    numbers = number_columns(names, values) if like.named else number_columns(numbered(len(names)))
    columns = [*clock, *numbers] if like.named else [*numbers, *clock]
    stamps = [grid[:, None]] * timed
    parts = [*stamps, values] if like.named else [values, *stamps]
    words = {}
    for each in series:
        for column, cells in each.words:
            if all(column.name != other.name for other in columns):
                own = Words(cells.codes[latest_rows(each.times, grid)], cells.words)
                words[len(columns)] = own
                columns.append(column)
                parts.append(own.numbers()[:, None])
    lines = leader.lines[kept] if leader else series[0].lines[latest_rows(series[0].times, grid)]
    table = array_table(
        like.file,
        np.hstack(parts),
        tuple(columns),
        words=words,
        lines=lines,
    )
    return replace(like, columns=table.columns, load=table.load, from_text=False, aligned=True)
