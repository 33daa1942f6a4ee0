"""The rows of a text table, parsed a block at a time so that memory holds little else."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from edgeres.core.errors import DataError
from edgeres.data.dataset import Integers
from edgeres.data.formats.csv import dates
from edgeres.data.formats.csv.block import Block
from edgeres.data.formats.csv.dialect import Dialect
from edgeres.data.formats.csv.whole_lines import CUT
from edgeres.data.notes import too_many
from edgeres.data.table import Picks, Rows, Words
from edgeres.text.cells import quoted
from edgeres.text.columns import normalise
from edgeres.text.lines import is_blank, is_comment, pairs, split

_TOTALS = re.compile(r"(?:^|[\t;,|])\"?(?:grand )?(?:totals?|sum|summe|average|mean)\b", re.I)
_HOPELESS = 50_000  # damaged rows, after which a file that has too many is read no further


def load_rows(file: str, dialect: Dialect, blocks: Iterator[str], picks: Picks) -> Rows:
    worded = [at for at in (picks.label, *picks.ids, *picks.verdicts) if at is not None]
    dated = bool(picks.clock) and dialect.columns[picks.clock[0]].kind == "stamp"
    previews = zip(*(dialect.columns[at].cells[:16] for at in picks.clock), strict=True)
    forms = dates.formats(tuple(" ".join(map(str, cells)) for cells in previews)) if dated else []
    clock = picks.clock if forms or not dated else ()
    # A bytearray grows in place, where joining arrays at the end would hold everything twice.
    values, targets = bytearray(), bytearray()
    times = [bytearray() for _ in forms or clock]
    codes = [bytearray() for _ in worded]
    words: list[dict[str, int]] = [{} for _ in worded]
    others = _OtherLines(file, dialect)
    line, count = dialect.start + 1, 0

    for text, following in itertools.pairwise(itertools.chain(blocks, [""])):
        data, shaped = _well_shaped(text, dialect, is_last=not following)
        sound = shaped.copy()
        faulty: dict[int, int] = {}  # the column at fault, by the row in this block
        if data:
            numeric = [*picks.channels, *picks.targets, *(() if dated else clock)]
            parsed = Block(data, dialect, numeric, [*worded, *(clock if dated else ())], file)
            if parsed.length != np.count_nonzero(shaped):
                raise DataError(f"{file}: a quotation mark after line {line} is never closed")
            block = parsed.numbers(picks.channels)
            wanted = parsed.numbers(picks.targets)
            readings = parsed.seconds(clock, forms) if forms else list(parsed.numbers(clock).T)
            checks = [(picks.channels, block)]
            if not picks.targets_optional:
                checks.append((picks.targets, wanted))
            if readings:
                checks.append((clock[-1:], np.fmax.reduce(readings)[:, None]))
            keep: slice | NDArray[np.bool_] = slice(None)
            if not all(np.isfinite(numbers).all() for _, numbers in checks):
                finite = np.isfinite(np.hstack([numbers for _, numbers in checks]))
                whole = np.asarray(finite.all(axis=1))
                keep = sound[shaped] = whole
                order = np.array([at for columns, _ in checks for at in columns])
                rows, culprits = np.flatnonzero(shaped)[~whole], order[finite[~whole].argmin(1)]
                faulty = dict(zip(rows.tolist(), culprits.tolist(), strict=True))
            values += np.ascontiguousarray(block[keep]).ravel().data
            targets += wanted[keep].tobytes()
            for store, reading in zip(times, readings, strict=True):
                store += reading[keep].tobytes()
            for store, at, known in zip(codes, worded, words, strict=True):
                store += parsed.codes(at, known)[keep].tobytes()
        if not sound.all():
            lines = text.split("\n")
            for row in np.flatnonzero(~sound).tolist():
                others.sort(line + row, lines[row], faulty.get(row))
        line, count = line + len(sound), count + int(sound.sum())
        if len(others.damage) > _HOPELESS and too_many(len(others.damage), count):
            break

    readings = [np.frombuffer(store) for store in times]
    coded = [
        Words(np.frombuffer(store, np.int32), list(known))
        for store, known in zip(codes, words, strict=True)
    ]
    return Rows(
        np.frombuffer(values).reshape(count, len(picks.channels)),
        _line_numbers(dialect.start + 1, line, others.lines),
        np.frombuffer(targets).reshape(count, len(picks.targets)) if picks.targets else None,
        dates.steadiest(readings, forms) if forms else next(iter(readings), None),
        None if picks.label is None else coded.pop(0),
        tuple(coded[: len(picks.ids)]),
        others.blanks,
        others.headers,
        others.damage,
        verdicts=tuple(coded[len(picks.ids) :]),
    )


def _well_shaped(text: str, dialect: Dialect, is_last: bool) -> tuple[bytes, NDArray[np.bool_]]:
    """The lines that have the right number of fields, and which lines those are.

    A parser would stop at the first cut-off or merged row, or mend it without a word.
    """
    separator = dialect.separator
    if "\0" in text:  # a parser may end a cell there, and read what stood before it
        text = text.replace("\0", "\ufffd")
    data = text.encode(errors="replace")
    if separator == " ":
        data = data.replace(b"\t", b" ")
        while b"  " in data:
            data = data.replace(b"  ", b" ")
        data = data.replace(b"\n ", b"\n").replace(b" \n", b"\n").lstrip(b" ")
    # Only the separators and quotes of each line are compared, which takes one pass in C.
    marks = f'{separator}"\n'.encode()
    skeleton = data.translate(None, bytes(range(256)).translate(None, marks))
    usual = marks[:1] * (dialect.fields - 1)
    if b'"' in skeleton:
        common = Counter(skeleton.split(b"\n", 64)[:-1]).most_common(1)[0][0]
        if re.sub(b'"[^"]*"', b"", common) == usual:
            usual = common
    shaped = np.ones(skeleton.count(b"\n"), dtype=np.bool_)
    unsound = _unsound_end(text) if is_last else None
    regular = len(skeleton) == (len(usual) + 1) * len(shaped)
    if regular and skeleton == (usual + b"\n") * len(shaped) and unsound is None:
        return data, shaped
    lines = data.split(b"\n")[:-1]
    for at in [at for at, bones in enumerate(skeleton.split(b"\n")[:-1]) if bones != usual]:
        lines[at] = _reshaped(lines[at].decode(), dialect).encode()
        shaped[at] = bool(lines[at])
    if unsound is not None:
        shaped[unsound] = False
    return b"\n".join([*itertools.compress(lines, shaped.tolist()), b""]), shaped


def _reshaped(line: str, dialect: Dialect) -> str:
    """A line that differs only in its quotes or empty last fields, made usual; else nothing."""
    if not line or line.count('"') % 2:
        return ""
    cells = split(line, dialect.separator)
    columns = dialect.columns
    if any(cells[len(columns) :]) or any(each.kind != "empty" for each in columns[len(cells) :]):
        return ""
    written = io.StringIO()
    writer = csv.writer(written, delimiter=dialect.separator, lineterminator="")
    writer.writerow([*cells, *[""] * dialect.fields][: dialect.fields])
    return written.getvalue()


def _unsound_end(text: str) -> int | None:
    """The line of the last row, if that is cut off or sums up the others."""
    if CUT in text[-3:]:
        return text.count("\n") - 1
    last = text[-4096:].rstrip().split("\n")[-2:]
    if len(last) == 2 and _TOTALS.search(last[1]) and not _TOTALS.search(last[0]):
        return text.rstrip().count("\n")
    return None


class _OtherLines:
    """The lines that gave no row, sorted by what they are."""

    def __init__(self, file: str, dialect: Dialect) -> None:
        self._file, self._dialect = file, dialect
        self._header = [normalise(name) for name in dialect.header if name]
        self.lines: list[int] = []
        self.blanks: list[int] = []
        self.headers: list[int] = []
        self.damage: list[tuple[int, str]] = []

    def sort(self, number: int, line: str, column: int | None) -> None:
        """File a line; `column` is the one at fault if the line has the right shape."""
        self.lines.append(number)
        if is_blank(line):
            self.blanks.append(number)
            return
        cells = split(line, self._dialect.separator)
        names = [normalise(cell.lstrip("# ")) for cell in cells if cell]
        if names == self._header:
            self.headers.append(number)
        elif len(names) > 1 and sorted(names) == sorted(self._header):
            raise DataError(
                f"{self._file}:{number}: the header comes again with its columns in another "
                "order; save the two parts as two files"
            )
        elif not is_comment(line):
            self.damage.append((number, self._fault(line, cells, column)))

    def _fault(self, line: str, cells: Sequence[str], column: int | None) -> str:
        columns = self._dialect.columns
        if CUT in line[-2:]:
            return f"cut off inside its last number: {quoted(line.replace(CUT, ''))}"
        if column is not None and column < len(cells):
            wanted = "a time" if columns[column].kind == "stamp" else "a finite number"
            found = f"holds {quoted(cells[column])}, not {wanted}" if cells[column] else "is empty"
            return f"{columns[column].name} {found}"
        if len(cells) == 1 < self._dialect.fields and pairs(line):
            return f"another tag or other names than most lines have: {quoted(line)}"
        if len(cells) == self._dialect.fields or not re.search(r"\d", line):
            return f"not a row of samples: {quoted(line)}"
        fault = "cut off" if len(cells) < self._dialect.fields else "merged"
        return f"{fault}, with {len(cells)} fields for {self._dialect.fields}: {quoted(line)}"


def _line_numbers(start: int, stop: int, absent: Sequence[int]) -> Integers | range:
    """The numbers from `start` to `stop` that are not `absent`; a range costs no memory."""
    if not absent or absent[0] == stop - len(absent):
        return range(start, stop - len(absent))
    numbers = np.ones(stop - start - len(absent), dtype=np.int32)
    places = np.array(absent) - start - np.arange(len(absent))
    np.add.at(numbers, places[places < len(numbers)], 1)
    numbers[:1] += start - 1
    return np.cumsum(numbers, out=numbers)
