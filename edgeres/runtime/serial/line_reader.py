"""The grammar of `edgeres.text` for lines that come one at a time."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from edgeres.core.errors import DataError
from edgeres.text import cells as spelling
from edgeres.text.cells import BARE, Affix, Kind
from edgeres.text.headers import distinct, find_header, numbers_columns
from edgeres.text.lines import find_separator, is_blank, is_comment, pairs, split, trimmed

_SETTLED = 8  # lines of one shape, after which another shape of that width is damage
_VOTES = 24  # numbers with a point or a comma that decide what those mean
_MOST_HELD = 64
_NOT_FINITE = re.compile(r"[-+]?(nan|inf)|ovf", re.I)
_PLAIN_NUMBERS = re.compile(r"(?:-?[0-9]++(?:\.[0-9]++)?+(?:\||$))++")
_Shape = tuple[tuple[Kind, Affix], ...]  # a word's affix is the word itself
_PLAIN: tuple[Kind, Affix] = ("number", BARE)


class Line(NamedTuple):
    place: int  # from 1
    text: str
    seconds: float  # by its prefix or its arrival; NaN if not known
    cells: Sequence[str] = ()  # numbers as Python spells them; none if it is blank or words alone
    separator: str = ","
    spare: int = 0  # empty cells at the end, which are left out
    names: tuple[str, ...] = ()  # of `name:value` pairs
    tag: str = ""  # before the pairs
    words: tuple[int, ...] = ()  # the cells that hold words in the lines around it too

    def fits(self, width: int) -> bool:
        return len(self.cells) <= width <= len(self.cells) + self.spare

    def header_among(self, above: Sequence[str]) -> tuple[str, ...]:
        """The names of its cells, if one of the lines `above` gives them."""
        width = len(self.cells)
        found = find_header(above, self.separator, width, width + self.spare)
        names = trimmed(found[0]) if found else ()
        return distinct([*names, *[""] * (width - len(names))]) if names else ()


class LineReader:
    """Learns how the numbers are spelled, as the file reader does from many lines at once.

    A line with tags, units or words waits until the next has borne them out, and one whose commas
    may mark decimals or thousands waits until some line tells. Plain lines never wait.
    """

    def __init__(self) -> None:
        self._separator, self._marks = ",", "."
        self._marked: list[str] = []
        self._unclear = False
        self._shape: _Shape = ()
        self._before: _Shape = ()
        self._steady = 0
        self._heading = ""
        self._held: list[Line] = []

    @property
    def is_plain(self) -> bool:
        """Whether `float` can be trusted with the next line's cells, without asking here."""
        return self._steady >= _SETTLED and not self._held and self._marks[0] == "."

    def read(self, place: int, text: str, seconds: float) -> list[Line]:
        """The lines that are ready, now that `text` has come."""
        line = self._split(place, text.lstrip(" \ufeff\0"), seconds)
        settled = self._steady >= _SETTLED and len(line.cells) == len(self._shape)
        if settled and not self._held and (cells := self._plain_numbers(line.cells)):
            self._before = self._shape
            return [line if cells == line.cells else line._replace(cells=cells)]
        shape = tuple(map(_shape, line.cells))
        if not _holds_samples(line.cells, shape) or is_comment(line.text):
            self._heading = line.text or self._heading
            self._held.append(line._replace(cells=()))
            return self.finish() if len(self._held) in (1, _MOST_HELD) else []
        self._vote(line, shape)
        before, self._before = self._before, shape
        ready, waits = [], self._unclear
        if len(shape) == len(self._shape) and (shape == self._shape or self._steady >= _SETTLED):
            self._steady += 1
        elif len(shape) == len(before):
            self._shape = tuple(a if a == b else _PLAIN for a, b in zip(shape, before, strict=True))
            self._steady, self._separator = 0, line.separator
            self._drop_numbering(line)
        elif self._needs_proof(line, shape):
            ready, waits = [] if self._unclear else self.finish(), True
        self._held.append(line)
        return ready if waits and len(self._held) < _MOST_HELD else ready + self.finish()

    def finish(self) -> list[Line]:
        """The lines that still wait."""
        held, self._held = self._held, []
        if self._unclear and held:
            raise DataError(f"line {held[0].place:,}: {spelling.unclear_comma(self._marked)}")
        return list(map(self._spelled, held))

    def _split(self, place: int, text: str, seconds: float) -> Line:
        if is_blank(text):
            return Line(place, "", seconds)
        if found := pairs(text):
            return Line(
                place, text, seconds, found.values, ":", 0, distinct(found.names), found.tag
            )
        inner, separator = text.rstrip(" ,;\t|"), self._separator
        cells = split(inner, separator) if self._steady and separator != ":" else []
        if len(cells) < 2 or len(trimmed(cells)) != len(self._shape):
            separator = find_separator([inner if _is_parted(inner) else text.strip()])
            cells = split(inner, separator)
        filled = trimmed(cells)
        spare = len(cells) - len(filled) + text.count(separator, len(inner)) * (separator != " ")
        return Line(place, text, seconds, filled, separator, spare)

    def _plain_numbers(self, cells: Sequence[str]) -> list[str] | None:
        """A short cut for most lines: `cells` if all are numbers whose marks are beyond doubt."""
        joined = "|".join(cells)
        if self._marks == "," and len(self._marked) >= _VOTES:
            joined = joined.replace(".", "?").replace(",", ".")
        elif self._marks[0] != ".":
            return None
        return (
            joined.split("|")
            if _PLAIN_NUMBERS.fullmatch(joined) and "|" not in "".join(cells)
            else None
        )

    def _vote(self, line: Line, shape: _Shape) -> None:
        if len(self._marked) < _VOTES or self._unclear:
            self._marked += [
                cell.removeprefix(affix[0]).removesuffix(affix[1])
                for cell, (kind, affix) in zip(line.cells, shape, strict=True)
                if kind == "number" and ("," in cell or "." in cell)
            ]
            marks = spelling.number_marks(self._marked, line.separator)
            self._marks, self._unclear = marks or ".", marks is None

    def _needs_proof(self, line: Line, shape: _Shape) -> bool:
        if any(kind == "number" and affix != BARE for kind, affix in shape):
            return True
        if line.place == 1 and numbers_columns([line.text, "."], line.separator):
            return True
        worded = any(kind == "text" for kind, _ in shape)
        return worded and not line.names and not line.header_among([self._heading])

    def _drop_numbering(self, line: Line) -> None:
        first = self._held[0] if self._held else line
        if first.place == 1 and numbers_columns([first.text, line.text], line.separator):
            self._held[0] = first._replace(cells=())

    def _spelled(self, line: Line) -> Line:
        shape = self._shape if len(self._shape) == len(line.cells) else [_PLAIN] * len(line.cells)
        cells = [
            plain if kind == "number" and spelling.number(plain) is not None else cell
            for cell, (kind, affix) in zip(line.cells, shape, strict=True)
            for plain in [spelling.plain_number(cell, affix, self._marks)]
        ]
        words = tuple(at for at, (kind, _) in enumerate(shape) if kind == "text")
        # `Starting in 3` is a sentence, where `Accel: 3` and `1 2 3 walk` are rows.
        prose = sum(not cells[at].endswith(":") for at in words) * 2 >= len(cells)
        return line._replace(cells=cells, words=() if prose and line.separator == " " else words)


def _is_parted(text: str) -> bool:
    """Whether the cells can be told without the separator at the end, which `1,5;` needs."""
    return not spelling.NUMBER.fullmatch(text)


def _shape(cell: str) -> tuple[Kind, Affix]:
    kind, affix = spelling.kind_of([cell])
    if kind in ("text", "formatted"):
        return "text", (cell, "")
    return _PLAIN if kind == "empty" else (kind, affix)


def _holds_samples(cells: Sequence[str], shape: _Shape) -> bool:
    numbers = [affix for cell, (kind, affix) in zip(cells, shape, strict=True) if kind == "number"]
    if any(spelling.NUMBER.fullmatch(cell) or _NOT_FINITE.fullmatch(cell) for cell in cells):
        return True
    # A name such as `2nd` looks like a number with a unit, but few names of a header do.
    return sum(affix != BARE for affix in numbers) > len(cells) // 4
