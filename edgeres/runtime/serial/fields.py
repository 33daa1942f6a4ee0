"""One line of a sensor's text as cells, and the count of the lines that were of no use."""

import csv
import re
from collections.abc import Callable
from typing import NamedTuple

from edgeres.core.errors import DataError
from edgeres.text.columns import strip_prefix

_PAIR = re.compile(r'[\s,;|{]*"?([^\W\d][^\t,;|:="]{0,60}?)"? ?[:=] *([^\s,;|}]+(?:,\d+)?)')
_DECIMAL_COMMAS = re.compile(r"-?\d+,\d+(?: +-?\d+(?:,\d+)?)+")
_STAMP = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{2,4}([T ][\d:.,+Z-]+)?|\d\d?:\d\d:\d\d([.,:]\d+)?")
_NO_VALUE = {"ovf", "na", "n/a", "null", "none"}  # Arduino prints ovf for a float beyond 2^32
_HOPELESS = 10_000  # unusable lines, with no usable one before, after which an input is given up
_FIRST_REPORTS = 3


class Cells(NamedTuple):
    """`names` are those of `name:value` pairs. `spare` empty cells at the end are left out."""

    values: list[str]
    separator: str | None  # None for runs of spaces
    names: tuple[str, ...] = ()
    spare: int = 0

    def fit(self, width: int) -> bool:
        return len(self.values) <= width <= len(self.values) + self.spare


def split(line: str) -> Cells:
    line = (strip_prefix(line) if "->" in line else line).lstrip(" \ufeff\0")
    if (":" in line or "=" in line) and (pairs := _pairs(line)):
        return pairs
    inner = line.rstrip(" ,;\t")
    separator = ";" if ";" in inner else "\t" if "\t" in inner else "," if "," in inner else None
    if separator == "\t" and ",\t" in inner:
        separator = ","
    elif separator == "," and _DECIMAL_COMMAS.fullmatch(inner):
        separator = None
    values = inner.split(separator)
    if '"' in inner:
        try:
            values = next(csv.reader([inner], delimiter=separator or " ", skipinitialspace=True))
        except csv.Error:  # a cell beyond the csv module's limit of size
            values = [inner]
    spare = line.count(separator, len(inner)) if separator else 0
    return Cells([value.strip() for value in values], separator, (), spare)


def _pairs(line: str) -> Cells | None:
    """Only if pairs are all that the line holds: anything between them may be part of a value."""
    names, values, at = [], [], 0
    while match := _PAIR.match(line, at):
        names.append(match[1])
        values.append(match[2])
        at = match.end()
    if not names or line[at:].strip(" \t,;|}"):
        return None
    return Cells(values, ":", tuple(names))


def number(cell: str) -> float | None:
    """The cell's value, with a decimal point or comma; NaN if it marks a missing one."""
    try:
        return None if "_" in cell else float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return float("nan") if cell.lower() in _NO_VALUE else None


def is_stamp(cell: str) -> bool:
    """Whether the cell is a date, a time of day, or both."""
    return bool(_STAMP.fullmatch(cell))


def is_header(cells: Cells) -> bool:
    return not cells.names and all(number(cell) is None for cell in cells.values)


class Tally:
    """Counts lines. It tells of the first few that are skipped, and then of every tenfold."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self.used = self.skipped = 0
        self._tell = tell
        self._reason = "the input is empty"
        self._next_report = 10

    def skip(self, place: int, line: str, reason: str, lasting: bool = True) -> None:
        """A fault that is not `lasting`, such as NaN from a sensor warming up, may pass."""
        self.skipped += 1
        if self.used and _FIRST_REPORTS < self.skipped < self._next_report:
            return
        self._reason = f"line {place:,} {reason}: {line[:60]!r}"
        if self.skipped <= _FIRST_REPORTS:
            self._tell(f"Skipped: {self._reason}")
        elif self.skipped == self._next_report:
            self._tell(f"Skipped {self.skipped:,} lines so far; {self._reason}")
            self._next_report *= 10
        if lasting and self.skipped >= _HOPELESS:
            self.require_a_sample()

    def require_a_sample(self) -> None:
        if not self.used:
            garbled = "; on a serial port, check --baud" if "\ufffd" in self._reason else ""
            raise DataError(f"no line could be used; {self._reason}{garbled}")

    def __str__(self) -> str:
        samples, lines = "s" * (self.used != 1), "s" * (self.skipped != 1)
        return f"{self.used:,} sample{samples}, {self.skipped:,} line{lines} skipped"
