"""How a text table is written: its separator, decimal mark, header and kinds of column."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from edgeres.core.errors import DataError
from edgeres.core.limits import check_limit
from edgeres.data.cells import (
    AFFIXED,
    MISSING,
    NUMBER,
    STAMP,
    Affix,
    column_of,
    kind_of,
    number_marks,
)
from edgeres.data.dataset import numbered
from edgeres.data.notes import quoted
from edgeres.data.sources import NoSamplesError
from edgeres.data.table import PREVIEW_ROWS, Column, Kind
from edgeres.text.columns import normalise, role, time_unit

# In order of preference: a file of semicolons often holds commas too, but not the reverse.
SEPARATORS = "\t;,| "
MAX_FIELDS = 2**15  # a row of a UCR file is a whole sequence
_PLAIN = re.compile(r"[-+.,;\t0-9eE]+")
_DIGIT = re.compile(r"\d")
_SEPARATED = re.compile(r"[\t;|]|\D,|,\D|,\S*,")  # by something other than spaces
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_SPELLED_DATE = re.compile(rf"\b(?:\d\d? {_MONTH},? \d{{2,4}}|{_MONTH} +\d\d?,? \d{{2,4}})\b", re.I)
_INNER_BREAK = re.compile(r",\d+[\t;]-?\d")
_UNITS = re.compile(
    r"|[(\[].*[)\]]|.*[/°%^].*|-|units?|[mkμuhn]?(g|v|a|t|pa|m|w|n|hz|bar)|dps|deg ?[cf]?|rad|rpm"
    r"|[cfk]|lux|ppm|counts?|lsb|db|utc"
)


@dataclass(frozen=True)
class Dialect:
    separator: str
    marks: str  # the decimal mark, and then the thousands mark if there is one
    start: int  # the lines above the first row
    fields: int  # in a row as it is written, with any empty ones at its end
    columns: tuple[Column, ...]
    affixes: tuple[Affix, ...]
    header: tuple[str, ...]  # as written; empty if there is none
    named: bool


def split(line: str, separator: str) -> list[str]:
    """The cells of one line."""
    if separator == " ":
        line = " ".join(line.split())
    if '"' in line:
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            return [cell.strip() for cell in cells]
        except csv.Error:
            return [line]
    return list(map(str.strip, line.split(separator)))


def is_blank(line: str) -> bool:
    return not line.strip(SEPARATORS + '"\u00a0\x1a')


def is_comment(line: str) -> bool:
    return line.startswith(("# ", "//", "```")) or line == "#"


def spread(lines: Sequence[str], count: int) -> Sequence[str]:
    """About `count` lines from all over `lines`."""
    return lines[len(lines) // count // 2 :: len(lines) // count | 1]


def sniff(lines: Sequence[str], file: str, names: Sequence[str] = ()) -> Dialect:
    """The dialect of a table that starts with `lines`. `names` stand in for a header."""
    sample = spread([line for line in filter(_DIGIT.search, lines) if line[0] != "#"], 24)
    present = [mark for mark in SEPARATORS if any(mark in line for line in sample)]
    separator = max(present or ",", key=lambda mark: len(present) > 1 and _merit(sample, mark))
    rows = [split(line, separator) for line in sample]
    rows = [row for row in rows if any(map(AFFIXED.fullmatch, row))]
    if not rows:
        fault = "is empty" if all(map(is_blank, lines)) else "holds no rows of numbers"
        raise NoSamplesError(f"{file} {fault}")
    if separator == " " and sum(map(_has_bare_date, sample)) > len(sample) / 2:
        raise DataError(
            f"{file}: in {quoted(sample[-1])}, spaces part the date as well as the columns; "
            "separate the columns with commas or tabs, or write dates as 2024-03-01"
        )
    fields = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    check_limit(fields, MAX_FIELDS, f"values in a row of {file}")
    rows = [row for row in rows if len(row) == fields]
    kinds, affixes = zip(*map(kind_of, zip(*rows, strict=True)), strict=True)
    width = max(len(_trimmed(row)) for row in rows)

    first = _first_row(lines, separator, kinds)
    header, start = (
        (list(names), 0) if names else _header(lines, first, separator, width, fields, file)
    )
    if not header and start and separator == "," and _cut_at_decimal_commas(rows):
        if not any(re.match(r"0\d", row[1]) for row in rows):
            raise DataError(
                f"{file}:{first + 1}: {quoted(lines[first])} may be one number with a decimal "
                "comma, or two; use decimal points, or name both columns in the header"
            )
        return replace(sniff([f"{line};" for line in lines], file), fields=1)

    preview = _preview(lines[start : start + PREVIEW_ROWS], separator, fields, header)
    cells = preview or list(zip(*rows, strict=True))
    named = not all(name.isdigit() or not name for name in header)
    width = max(width, len(_trimmed(header)))
    titles = _distinct([*header, *[""] * width][:width]) if named else numbered(width)
    numeric = [at for at, kind in enumerate(kinds) if kind == "number"]
    marks = number_marks([row[at] for row in rows for at in numeric], separator, file)
    columns = tuple(
        column_of(title, kinds[at], cells[at], affixes[at], marks)
        for at, title in enumerate(titles)
    )
    return Dialect(separator, marks, start, fields, columns, affixes, tuple(header), named)


def _preview(
    lines: Sequence[str], separator: str, fields: int, header: Sequence[str]
) -> Sequence[Sequence[str]]:
    """The columns of those `lines` that have all their fields."""
    joined = separator.join(line for line in lines if line.count(separator) == fields - 1)
    # Many small files are read faster if plain rows are split all at once.
    if _PLAIN.fullmatch(joined) and separator * fields not in joined and fields > 1:
        flat = joined.split(separator)
        return [flat[at::fields] for at in range(fields)]
    rows = (split(line, separator) for line in lines)
    whole = [row for row in rows if len(row) == fields and row != header and any(row)]
    return list(zip(*whole, strict=True))


def _merit(sample: Sequence[str], separator: str) -> tuple[int, int]:
    """The right separator gives the most numbers, and then the least else."""
    undated = (_SPELLED_DATE.sub("date", line) for line in sample)  # its day is no number
    cells = [cell for line in undated for cell in split(line, separator)[:64] if cell]
    numbers = sum(1 for cell in cells if NUMBER.fullmatch(cell))
    # Splitting at spaces also frees numbers from their units, dates and free text.
    if separator == " " and sum(bool(_SEPARATED.search(line)) for line in sample) > len(sample) / 2:
        return -1, 0
    # Beside semicolons or tabs, commas are part of the numbers: 101.325,5;4,5
    if (
        separator == ","
        and sum(bool(_INNER_BREAK.search(each)) for each in sample) > len(sample) / 2
    ):
        return -1, 0
    return numbers, numbers - len(cells)


def _has_bare_date(line: str) -> bool:
    return '"' not in line and bool(_SPELLED_DATE.search(line))


def _cut_at_decimal_commas(rows: Sequence[Sequence[str]]) -> bool:
    return all(len(row) == 2 and row[0].lstrip("+-").isdigit() and row[1].isdigit() for row in rows)


def _first_row(lines: Sequence[str], separator: str, kinds: Sequence[Kind]) -> int:
    """The first of three sound rows in a row; a lone one may be `Rate,100` above the header."""
    patterns = {"number": AFFIXED.fullmatch, "stamp": STAMP.match}
    run: list[int] = []
    earliest = None
    for at, line in enumerate(lines):
        if is_blank(line):
            continue
        cells = split(line, separator)
        sound = len(cells) == len(kinds) and all(
            patterns[kind](cell) or MISSING.fullmatch(cell)
            for cell, kind in zip(cells, kinds, strict=True)
            if kind in patterns
        )
        run = [*run, at] if sound and any(map(AFFIXED.fullmatch, cells)) else []
        if len(run) == 3:
            return run[0]
        if run and earliest is None:
            earliest = at
    return (run[0] if run else len(lines)) if earliest is None else earliest


def _header(
    lines: Sequence[str], first: int, separator: str, width: int, fields: int, file: str
) -> tuple[list[str], int]:
    """The names of the columns, if there are any, and the line after them."""
    above = [at for at in range(first) if not is_blank(lines[at])]
    candidates = [
        (at, names) for at in above if (names := _names(lines[at], separator, width, fields))
    ]
    if candidates:
        at, names = candidates[-1]
        if len(candidates) > 1 and candidates[-2][0] == at - 1:
            upper = candidates[-2][1]
            if _likeness(upper) > _likeness(names):  # the lower row gives units
                return upper, at + 1
        return names, at + 1
    if first < len(lines) and _numbers_columns(lines[first : first + 4], separator):
        return split(lines[first], separator), first + 1
    # What follows a title is a row, even if it is a damaged one.
    numeric = (at for at in above if any(map(NUMBER.fullmatch, split(lines[at], separator)[:1])))
    start = next((at for at in numeric if first - at < 8), first)
    title = next((lines[at] for at in reversed(above) if at < start), "")
    names = list(_trimmed(split(title, separator)))
    wordy = not any(map(NUMBER.fullmatch, names))
    if separator != " " and len(names) > 1 and wordy and not is_comment(title):
        raise DataError(
            f"{file}: the header {quoted(title)} has {len(names)} names, but line {first + 1} has "
            f"{width} values; give each column a name, and use no decimal commas between commas"
        )
    return [], start


def _names(line: str, separator: str, width: int, fields: int) -> list[str]:
    """The cells of `line` if it can be the header of `fields` columns, `width` of them filled."""
    line = re.sub(r"^(#|//|%) *(?=[^\t;,|])", "", line)
    # Sketches often print their header with another separator than their rows.
    for mark in dict.fromkeys(separator + "\t;,"):
        cells = split(line, mark)
        if mark == " " and '"' not in line:  # a unit belongs to the name before it
            cells = re.findall(r"\S+(?: +[(\[][^()\[\]]*[)\]])?", line)
        count = len(_trimmed(cells))
        if width <= count <= fields or 1 < count < width <= len(cells) <= fields:
            data = [cell for cell in cells if AFFIXED.fullmatch(cell) or STAMP.match(cell)]
            numbering = len(data) > 1 and _counts_up(data) and len(data) < count
            if (len(data) <= count // 4 or numbering) and not all(map(MISSING.fullmatch, cells)):
                return cells if numbering or not any(map(NUMBER.fullmatch, data)) else []
    return []


def _likeness(names: Sequence[str]) -> tuple[bool, float]:
    """How much a row looks like names rather than like units or titles of groups."""
    plain = {normalise(name) for name in names}
    proper = [name for name in plain if not _UNITS.fullmatch(name) and not _is_time_unit(name)]
    return any(role(name) for name in proper), len(proper)


def _is_time_unit(name: str) -> bool:
    return name.isalpha() and time_unit(name) is not None


def _numbers_columns(lines: Sequence[str], separator: str) -> bool:
    """Whether the first line is the `0,1,2` that pandas writes over unnamed columns."""
    cells = split(lines[0].removeprefix(separator), separator)
    fractions = len(lines) > 1 and all("." in line for line in lines[1:] if line)
    return fractions and cells[0] == "0" and len(cells) > 1 and _counts_up(cells)


def _counts_up(cells: Sequence[str]) -> bool:
    return any(list(cells) == [str(at + base) for at in range(len(cells))] for base in (0, 1))


def _trimmed(cells: Sequence[str]) -> Sequence[str]:
    return cells[: max((at + 1 for at, cell in enumerate(cells) if cell), default=0)]


def _distinct(names: Sequence[str]) -> tuple[str, ...]:
    """`names`, with a number after each that comes again: x, y, x 2, y 2."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(f"{name} {seen[name]}" if name and seen[name] > 1 else name)
    return tuple(distinct)
