"""What every file format is read into, before columns are chosen and recordings are cut."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from edgeres.data.dataset import Floats, Integers, Part

# "formatted" is a number that cannot be read safely, such as 1,234.5.
Kind = Literal["number", "stamp", "text", "formatted", "empty"]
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
    targets_optional: bool = False  # if so, a row without its target is loaded with NaN
    counted: bool = False  # the clock only counts rows, so it gives breaks but no rate


@dataclass(frozen=True, eq=False)
class Words:
    """A column of text: row i holds `words[codes[i]]`."""

    codes: NDArray[np.int32]
    words: Sequence[str]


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
    pauses: Sequence[int] = ()  # the lines that a serial monitor received after a long wait
    verdicts: tuple[Words, ...] = ()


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
) -> Table:
    """A table over (time, columns) numbers. Rows of NaN at the end are padding."""
    if len(values) and np.isnan(values[-1]).all():
        filled = np.flatnonzero(~np.isnan(values).all(axis=1))
        values = values[: filled[-1] + 1 if len(filled) else None]

    def load(picks: Picks) -> Rows:
        needed = [*picks.channels, *picks.clock, *(() if picks.targets_optional else picks.targets)]
        kept, damage = values, []
        lines: Integers | range = range(1, len(values) + 1)
        if not np.isfinite(values.sum()):
            finite = np.isfinite(values)[:, needed]
            sound = finite.all(axis=1)
            faults = [f"no finite value in {columns[at].name}" for at in needed]
            bad = np.flatnonzero(~sound).tolist()
            damage = [(row + 1, faults[int(finite[row].argmin())]) for row in bad]
            kept, lines = values[sound], np.flatnonzero(sound) + 1
        everything = picks.channels == tuple(range(len(columns)))
        return Rows(
            np.ascontiguousarray(kept) if everything else kept.take(picks.channels, axis=1),
            lines,
            kept.take(picks.targets, axis=1) if picks.targets else None,
            kept[:, picks.clock[0]] if picks.clock else None,
            None if picks.label is None else _as_words(kept[:, picks.label]),
            tuple(_as_words(kept[:, at]) for at in picks.ids),
            damage=damage,
            verdicts=tuple(_as_words(kept[:, at]) for at in picks.verdicts),
        )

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
