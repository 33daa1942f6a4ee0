"""Files of labelled intervals: a CSV of start, end and label, and Audacity's label tracks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgeres.core.errors import DataError
from edgeres.data.dataset import Floats
from edgeres.data.formats.csv import dates
from edgeres.data.formats.decoding import check_legible, text_blocks
from edgeres.data.sources import TEXT_SUFFIXES, Source
from edgeres.data.table import as_numbers
from edgeres.text.cells import BARE, NUMBER, STAMP, number_marks, plain_number
from edgeres.text.columns import role, time_unit, words_of
from edgeres.text.lines import find_separator, is_blank, is_comment, split, trimmed

_START, _END = {"start", "begin", "from", "onset", "first"}, {"end", "stop", "to", "offset", "last"}
_ROWS = {"row", "rows", "sample", "samples", "index", "idx", "frame", "line", "step"}
_LABELS = {"name", "event", "annotation", "description", "text", "type", "state", "tag", "action"}
_FILES = {"file", "filename", "path", "recording"}
_NAMED_SO = re.compile(r"label|annot|segment|interval|event", re.I)
_TIME = r'"?\d[\d:]{0,20}(?:[.,]\d{1,20})?(?:e[-+]?\d+)?"?'
# Names of a start and an end, or two times and then a word or the tab before an empty label.
_CLUE = re.compile(
    r"(?im)(start|begin|from|onset|first).*(end|stop|to|offset|last|dur)"
    rf'|^{_TIME}[\t,; ]{_TIME}[\t,; ]"?(?!e[-+\d])[^\W\d]|^{_TIME}\t{_TIME}\t[^\d-]'
)
_TITLES = 8  # lines that may stand above the header


@dataclass(frozen=True, eq=False)
class Intervals:
    file: str
    starts: Floats
    ends: Floats
    labels: Sequence[str]
    owners: Sequence[str]  # for each, the name of its data file or the numbers in that; or none
    unit: float | None  # in seconds, if the file says
    in_rows: bool  # the file says that they count rows

    def only(self, chosen: Sequence[int]) -> "Intervals":
        starts, ends = self.starts[list(chosen)], self.ends[list(chosen)]
        labels = [self.labels[at] for at in chosen]
        return Intervals(self.file, starts, ends, labels, (), self.unit, self.in_rows)


def may_hold_intervals(source: Source) -> bool:
    """A quick look at the name and the first lines, which rules out nearly every data file."""
    if source.suffix not in TEXT_SUFFIXES:
        return False
    if _NAMED_SO.search(source.stem):
        return True
    with source.open() as file:
        start = file.read(256).replace(b"\0", b"").decode("ascii", "ignore").lstrip()
    return bool(_CLUE.search(start))


def read_intervals(source: Source, certain: bool = False) -> Intervals | None:
    """The intervals in a file, or None if it is of another kind. The user may be `certain`."""
    blocks = text_blocks(source)
    head = next(blocks, "")
    # Audacity gives the frequencies of a label on a second line, after a backslash.
    lines = [line for line in head.split("\n") if not (is_blank(line) or is_comment(line))]
    lines = [line for line in lines if not line.startswith("\\")]
    tabbed = sum("\t" in line for line in lines[:24]) > len(lines[:24]) / 2
    separator = (
        "\t" if tabbed else find_separator([each for each in lines[:24] if "sep=" not in each])
    )
    rows = [split(line, separator) for line in lines[:24]]
    first = next((at for at, row in enumerate(rows[:_TITLES]) if _by_name(row)), None)
    header = [] if first is None else rows[first]
    if first is None:
        first = next(
            (
                at
                for at, row in enumerate(rows)
                if len(trimmed(row)) > 1 and any(map(_is_time, row[:2]))
            ),
            len(rows),
        )
    if not (
        places := _by_name(header) or (rows[first:] and _by_place(rows[first:], source, certain))
    ):
        return None
    rest = [line for line in "".join(blocks).split("\n") if not is_blank(line)]
    rows = [split(line, separator) for line in lines[first + bool(header) :] + rest]
    start, end, label, *owners = places
    rows = [row for row in rows if len(trimmed(row)) > max(places)]
    if not rows:
        return None
    cells = [row[at] for at in (start, end) for row in rows]
    starts, ends = _numbers(cells, separator).reshape(2, -1)
    names = [header[at] for at in (start, end)] if header else []
    if names and "duration" in words_of(names[1]):
        ends = starts + ends
    if not (ends >= starts).all():
        if not header and not certain:
            return None
        wrong = rows[int(np.argmin(ends >= starts))]
        raise DataError(f"{source.name}: {', '.join(wrong)} is no interval from a start to an end")
    # In a data file of time, value and label, the rows would all overlap or all be points.
    in_turn = (
        np.mean(starts[1:] >= ends[:-1] - (ends - starts)[:-1] / 2) > 0.5 if len(rows) > 1 else True
    )
    if not (header or certain or owners or (in_turn and (ends > starts).any())):
        return None
    for name in {row[label] for row in rows} if source.encoding is None else ():
        check_legible(name, "label", source.name)
    in_rows = bool(_ROWS.intersection(words_of(names[0]))) if names else bool(owners)
    track = not header and separator == "\t" and not cells[0].isdigit()
    unit = 1.0 if track or STAMP.match(cells[0]) else time_unit(names[0]) if names else None
    belongs = [" ".join(row[at] for at in owners) for row in rows] if owners else []
    return Intervals(
        source.name, starts, ends, [row[label] for row in rows], belongs, unit, in_rows
    )


def _by_name(header: Sequence[str]) -> list[int]:
    """The places of the start, the end, the label and, if there is one, the data file's name."""

    def having(words: set[str]) -> list[int]:
        found = (words.intersection(words_of(name)) or name.lower() in words for name in header)
        return [at for at, hit in enumerate(found) if hit]

    def joined(stems: set[str]) -> list[int]:
        return having(stems | {f"{stem}time" for stem in stems})

    starts, ends, files = joined(_START), joined(_END) or having({"duration"}), having(_FILES)
    rest = [at for at in range(len(header)) if at not in (*starts[:1], *ends[:1], *files)]
    labels = [at for at in rest if header[at] and role(header[at]) == "label"]
    labels += [at for at in rest if at in having(_LABELS) or len(rest) == 1]
    if not (starts and ends and labels) or starts[0] == ends[0] or len(header) > 8:
        return []
    # InfluxDB's `_start` and `_stop` stand beside a `_time`.
    timed = any(role(header[at]) == "time" for at in rest)
    return [] if timed else [starts[0], ends[0], labels[0], *files[:1]]


def _by_place(rows: Sequence[Sequence[str]], source: Source, certain: bool) -> list[int]:
    first = trimmed(rows[0])
    timed = list(map(_is_time, first))
    named_so = certain or bool(_NAMED_SO.search(source.stem))
    track = bool(re.fullmatch(r"\d+[.,]\d{6}", rows[0][0])) and source.suffix == ".txt"
    if len(rows[0]) in (2, 3) and track and len(first) == 2:
        return [0, 1, 2]  # its first label is empty
    if len(first) == 3 and timed[:2] == [True, True] and (named_so or track or not timed[2]):
        return [0, 1, 2]
    if len(first) == 3 and timed == [False, True, True] and named_so:
        return [1, 2, 0]
    # The numbers in a data file's name, a class, and the first and last row.
    if len(first) in (4, 5) and named_so and all(cell.isdigit() for row in rows for cell in row):
        return [len(first) - 2, len(first) - 1, len(first) - 3, *range(len(first) - 3)]
    return []


def _is_time(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or STAMP.match(cell))


def _numbers(cells: Sequence[str], separator: str) -> Floats:
    if STAMP.match(cells[0]) and (forms := dates.formats(tuple(cells[:16]))):
        readings = [dates.seconds(cells, form) for form in forms]
        return min(readings, key=lambda each: (np.isnan(each).sum(), np.ptp(each)))
    marks = number_marks(cells, separator) or ","
    return as_numbers([plain_number(cell, BARE, marks) for cell in cells])
