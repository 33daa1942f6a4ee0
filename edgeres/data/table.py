"""What every file format is read into, before columns are chosen and recordings are cut."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeres.data.dataset import Floats, Integers, Part, as_array
from edgeres.text.cells import Kind

PREVIEW_ROWS = 256


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    kind: Kind
    cells: Sequence[str] | Floats = ()  # of the first rows; a number is spelled as Python does

    @cached_property
    def numbers(self) -> Floats:
        """The finite numbers among the first rows."""
        found = as_numbers(self.cells)
        return found.compress(np.isfinite(found))


@dataclass(frozen=True)
class Picks:
    """The columns to load, by position."""

    channels: tuple[int, ...]
    targets: tuple[int, ...] = ()
    clock: tuple[int, ...] = ()  # one column, or a date and a time of day
    label: int | None = None
    ids: tuple[int, ...] = ()
    verdicts: tuple[int, ...] = ()  # flags of faulty rows
    subject: int | None = None  # one of `ids`
    targets_optional: bool = False  # if so, a row without its target is loaded with NaN
    counted: bool = False  # the clock only counts rows, so it gives breaks but no rate


@dataclass(frozen=True, eq=False)
class Words:
    """A column of text: row i holds `words[codes[i]]`."""

    codes: NDArray[np.int32]
    words: Sequence[str]

    def numbers(self) -> Floats:
        return as_numbers(self.words)[self.codes]


@dataclass(frozen=True, eq=False)
class Rows:
    """The sound rows of a table."""

    values: Floats
    lines: Integers | range
    targets: Floats | None = None
    times: Floats | None = None  # seconds if they were dates, else as written
    labels: Words | None = None
    ids: tuple[Words, ...] = ()
    blank_lines: Sequence[int] = ()
    header_lines: Sequence[int] = ()  # where the header comes again, as in joined files
    damage: Sequence[tuple[int, str]] = ()  # the line and the fault of each row that was dropped
    verdicts: tuple[Words, ...] = ()
    tick: float | None = None  # the seconds in a unit of `times`, if they come from no column
    on_arrival: bool = False  # the times are a terminal's, so they come in bursts

    def positions(self) -> Integers:
        """The place of each row from 0, with the damaged ones counted."""
        damaged = sorted(line for line, _ in self.damage)
        before = np.searchsorted(damaged, np.sort(as_array(self.lines)))
        return np.asarray(np.arange(len(self.values)) + before)

    def selected(self, which: slice | NDArray[Any]) -> "Rows":
        def words(column: Words) -> Words:
            return Words(column.codes[which], column.words)

        return replace(
            self,
            values=np.ascontiguousarray(self.values[which]),
            lines=as_array(self.lines)[which],
            targets=None if self.targets is None else np.ascontiguousarray(self.targets[which]),
            times=None if self.times is None else self.times[which],
            labels=None if self.labels is None else words(self.labels),
            ids=tuple(map(words, self.ids)),
            verdicts=tuple(map(words, self.verdicts)),
        )


@dataclass(frozen=True, eq=False)
class Table:
    file: str
    columns: tuple[Column, ...]
    named: bool
    load: Callable[[Picks], Rows] = field(repr=False)
    label: str | None = None
    spans: tuple[tuple[int, int, str], ...] = ()  # start, stop and label, for labelled stretches
    targets: tuple[str, ...] = ()  # the columns that the format itself marks as targets
    rate: float | None = None
    part: Part | None = None
    case: int | None = None  # its line or number, in a file of many sequences
    tick: float | None = None  # the seconds in a unit of its time column, if the format says
    subject: str | None = None
    sheet: str | None = None  # its name, if a spreadsheet has several
    from_text: bool = False  # so nothing but its values says what a row is
    aligned: bool = False  # it was put together from series that had their own clocks

    def title(self, at: int) -> str:
        """A column's name, for messages."""
        return self.columns[at].name if self.named and self.columns[at].name else f"column {at + 1}"

    def place(self, line: int) -> str:
        """Where a row is, for messages."""
        if self.case is None:
            return f"{self.file}:{line}"
        return f"{self.file}:{self.case}, step {line}"


def changes(codes: NDArray[np.int32]) -> NDArray[np.intp]:
    """The rows whose code is not that of the row before."""
    return np.flatnonzero(codes[1:] != codes[:-1]) + 1


def as_numbers(cells: Sequence[str] | Floats) -> Floats:
    """`cells` as numbers, with NaN for any that is none."""
    try:
        return np.asarray(cells, dtype=np.float64)
    except ValueError:
        return np.array([_as_number(str(cell)) for cell in cells], dtype=np.float64)


def _as_number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan


def array_table(
    file: str,
    values: Floats,
    columns: tuple[Column, ...],
    *,
    named: bool = False,
    label: str | None = None,
    spans: tuple[tuple[int, int, str], ...] = (),
    targets: tuple[str, ...] = (),
    rate: float | None = None,
    part: Part | None = None,
    case: int | None = None,
    words: Mapping[int, Words] | None = None,
    lines: Integers | None = None,
) -> Table:
    """A table over (time, columns) numbers. Rows of NaN at the end are padding.

    The columns at the keys of `words` are text. `lines` are where its rows came from.
    """
    if len(values) and np.isnan(values[-1]).all():
        filled = np.flatnonzero(~np.isnan(values).all(axis=1))
        values = values[: filled[-1] + 1 if len(filled) else None]

    def load(picks: Picks) -> Rows:
        needed = [*picks.channels, *picks.clock, *(() if picks.targets_optional else picks.targets)]
        numbers = range(1, len(values) + 1) if lines is None else lines
        everything = picks.channels == tuple(range(len(columns)))

        def text(at: int) -> Words:
            return words[at] if words and at in words else _as_words(values[:, at])

        rows = Rows(
            np.ascontiguousarray(values) if everything else values.take(picks.channels, axis=1),
            numbers,
            values.take(picks.targets, axis=1) if picks.targets else None,
            values[:, picks.clock[0]] if picks.clock else None,
            None if picks.label is None else text(picks.label),
            tuple(map(text, picks.ids)),
            verdicts=tuple(map(text, picks.verdicts)),
        )
        if np.isfinite(values.sum()):
            return rows
        finite = np.isfinite(values)[:, needed]
        sound = np.asarray(finite.all(axis=1))
        faults = [f"no finite value in {columns[at].name}" for at in needed]
        bad = np.flatnonzero(~sound).tolist()
        damage = [(int(numbers[row]), faults[int(finite[row].argmin())]) for row in bad]
        return replace(rows.selected(sound), damage=damage)

    return Table(file, columns, named, load, label, spans, targets, rate, part, case)


def number_columns(names: Sequence[str], values: Floats | None = None) -> tuple[Column, ...]:
    """Columns of numbers. Given their values, one that only counts can be told from a channel."""
    return tuple(
        Column(name, "number", () if values is None else values[:PREVIEW_ROWS, at])
        for at, name in enumerate(names)
    )


def _as_words(numbers: Floats) -> Words:
    distinct, codes = np.unique(numbers, return_inverse=True)
    words = ["" if np.isnan(number) else f"{number:.15g}" for number in distinct]
    return Words(codes.astype(np.int32), words)
