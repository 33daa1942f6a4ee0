"""Telling a sensor's samples from its other lines, with no model to go by."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from edgeres.runtime.serial.line_reader import Line, LineReader
from edgeres.runtime.serial.pace import Clock
from edgeres.runtime.serial.ports import Lines, Mark
from edgeres.runtime.serial.tally import Tally
from edgeres.runtime.serial.time_sources import timed_lines
from edgeres.text import columns
from edgeres.text.cells import STAMP, number
from edgeres.text.headers import stated_rate
from edgeres.text.lines import is_comment

_AGREEING = 4  # lines in a row of one form that are data, and not a boot message or a countdown


@dataclass(frozen=True)
class Form:
    """The lines of a recording have `width` cells, of which those at `kept` are saved."""

    width: int
    kept: tuple[int, ...]
    names: tuple[str, ...]  # one for each cell, or none
    tag: str = ""  # before the pairs
    timed: bool = False  # one of the saved cells is the time


@dataclass(frozen=True)
class Row:
    form: Form
    text: str
    seconds: float  # by `clock`; NaN if not known
    clock: Clock | None
    announced: float | None  # the rate that the device gave before its samples


class RowReader:
    """Trusts a form of line once it repeats. `names` stand in for a header."""

    def __init__(self, names: Sequence[str], tally: Tally) -> None:
        self._given, self._tally = tuple(names), tally
        self._header = self._given
        self._headings: list[Line] = []  # words that may turn out a header
        self._form: Form | None = None
        self._held: list[tuple[Line, Row]] = []  # lines of a form that is not yet trusted
        self._reader = LineReader()
        self._clock: Clock | None = None
        self._announced: float | None = None
        self._place = 0
        self._cut_place = 0  # of the line that may lack its start
        self._unbroken = 0  # samples since the last blank line

    def rows(self, batches: Iterable[Lines | Mark]) -> Iterator[list[Row | None]]:
        """The samples of each batch, with None where a recording ends."""
        for batch in batches:
            if isinstance(batch, Mark):
                yield [*self._read(self._reader.finish()), *self._settle(), None]
                continue
            texts, times, self._clock = timed_lines(batch, self._clock)
            if batch.midway:
                self._cut_place = self._place + 1
            rows: list[Row | None] = []
            for text, seconds in zip(texts, times, strict=True):
                self._place += 1
                rows += self._read(self._reader.read(self._place, text, seconds))
            yield rows
        yield [*self._read(self._reader.finish()), *self._settle()]

    def _read(self, lines: Sequence[Line]) -> Iterator[Row | None]:
        for line in lines:
            if self._form is None:
                self._announced = stated_rate([line.text]) or self._announced
            if not line.text:
                # After each sample, a blank line is double spacing.
                ends, self._unbroken = self._unbroken > 1, 0
                yield from [*self._settle(), None] if ends else []
            elif not line.cells:
                self._drop_headings(keep=1)
                self._headings.append(line)
            elif line.place == self._cut_place:
                self._tally.skip(line.place, line.text, "may lack its start")
            elif row := self._row(line):
                if self._held and self._held[0][1].form != row.form:
                    self._drop_held()
                self._unbroken += 1
                self._held.append((line, row))
                if row.form == self._form or len(self._held) >= _AGREEING:
                    yield from self._release()

    def _row(self, line: Line) -> Row | None:
        self._adopt_heading(line)
        headers = (self._header, self._form.names if self._form else ())
        names = line.names or next((each for each in headers if line.fits(len(each))), ())
        texts = [*line.cells, *[""] * (len(names) - len(line.cells))]
        values = [number(text) for text in texts]
        stamps = [at for at, text in enumerate(texts) if values[at] is None and STAMP.match(text)]
        kept = tuple(
            at
            for at, value in enumerate(values)
            if (value is not None or at in stamps) and not (names and _is_label(names[at]))
        )
        timed = bool(stamps) or any(_is_time(names[at]) for at in kept if names)
        form, known = Form(len(texts), kept, names, line.tag, timed), self._form
        ignored = len(line.words) + (not texts[0])  # a tag, or a separator at the start
        given = len(self._given)
        if given and given != form.width and given == len(kept) == form.width - ignored:
            spread = dict(zip(kept, self._given, strict=True))
            titles = tuple(spread.get(at, "") for at in range(form.width))
            form = Form(form.width, kept, titles, line.tag, timed or any(map(_is_time, titles)))
            given = form.width
        if any(value is not None and not math.isfinite(value) for value in values):
            reason = "holds a value that is not finite"
            self._tally.skip(line.place, line.text, reason, lasting=False)
        elif given and given != form.width:
            reason = f"has {form.width} values, but --names gives {given}"
            self._tally.skip(line.place, line.text, reason)
        elif (
            not kept
            or (not names and len(kept) < form.width - ignored)
            or (known and known.names == names != () and len(kept) < len(known.kept))
        ):
            self._tally.skip(line.place, line.text, "holds something that is not a number")
        else:
            cells = (texts[at].replace(",", ".") for at in kept)
            return Row(form, ",".join(cells) + "\n", line.seconds, self._clock, self._announced)
        return None

    def _adopt_heading(self, line: Line) -> None:
        """Words are a header if a line of their form follows. Amid data, only known names are."""
        if not self._headings or line.names or self._given:
            return
        names = line.header_among([each.text for each in self._headings])
        if len(names) == 1 and " " in columns.split_unit(names[0])[0]:
            return  # a sentence
        new = self._form is None or self._form.width != len(names)
        if names and (new or sorted(names) == sorted(self._header)):
            self._header = names
            self._headings.pop()
            self._drop_headings()

    def _settle(self) -> list[Row]:
        """Where the input pauses, a few lines are a recording if there has been no other."""
        if self._form is None and self._held:
            return self._release()
        self._drop_held()
        self._drop_headings()
        return []

    def _release(self) -> list[Row]:
        rows = [row for _, row in self._held]
        self._form, self._held = rows[0].form, []
        self._tally.used += len(rows)
        self._drop_headings()
        return rows

    def _drop_held(self) -> None:
        for line, _ in self._held:
            self._tally.skip(line.place, line.text, "is not like the lines around it")
        self._held = []

    def _drop_headings(self, keep: int = 0) -> None:
        while len(self._headings) > keep:
            line = self._headings.pop(0)
            if not is_comment(line.text):
                self._tally.skip(line.place, line.text, "is not a sample")


def _is_time(name: str) -> bool:
    return columns.role(name) == "time" and name != "T"


def _is_label(name: str) -> bool:
    """A column of labels is left out, since it would contradict the name of the folder."""
    return columns.role(name) == "label"
