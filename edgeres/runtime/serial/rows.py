"""Telling a sensor's samples from its other lines, with no model to go by."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from edgeres.runtime.serial.fields import Cells, Tally, is_header, is_stamp, number, split
from edgeres.runtime.serial.ports import Lines, Mark
from edgeres.text import columns

_AGREEING = 4  # lines in a row of one form that are data, and not a boot message or a countdown


@dataclass(frozen=True)
class Form:
    """The lines of a recording have `width` cells, of which those at `kept` are saved."""

    width: int
    kept: tuple[int, ...]
    names: tuple[str, ...]  # one for each cell, or none


@dataclass(frozen=True)
class Row:
    form: Form
    text: str


class RowReader:
    """Trusts a form of line once it repeats. `names` stand in for a header."""

    def __init__(self, names: Sequence[str], tally: Tally) -> None:
        self._given, self._tally = tuple(names), tally
        self._header = self._given
        self._heading: tuple[int, str, Cells] | None = None  # text that may turn out a header
        self._form: Form | None = None
        self._held: list[tuple[int, str, Row]] = []  # lines of a form that is not yet trusted
        self._place = 0
        self._unbroken = 0  # samples since the last blank line

    def rows(self, batches: Iterable[Lines | Mark]) -> Iterator[list[Row | None]]:
        """The samples of each batch, with None where a recording ends."""
        for batch in batches:
            if isinstance(batch, Mark):
                yield [*self._settle(), None]
                continue
            rows: list[Row | None] = []
            for index, line in enumerate(batch.texts):
                self._place += 1
                rows += self._read(line, batch.midway and index == 0)
            yield rows
        yield [*self._settle()]

    def _read(self, line: str, midway: bool) -> Sequence[Row | None]:
        cells = split(line)
        if not cells.values:
            ends, self._unbroken = self._unbroken > 1, 0  # after each sample, it is double spacing
            return [*self._settle(), None] if ends else []
        if is_header(cells):
            self._drop_heading()
            self._heading = self._place, line, cells
            return []
        if midway:
            self._tally.skip(self._place, line, "may lack its start")
            return []
        row = self._row(line, cells)
        if row is None:
            return []
        if self._held and self._held[0][2].form != row.form:
            self._drop_held()
        self._unbroken += 1
        self._held.append((self._place, line, row))
        return self._release() if row.form == self._form or len(self._held) >= _AGREEING else []

    def _row(self, line: str, cells: Cells) -> Row | None:
        self._adopt_heading(cells)
        headers = (self._header, self._form.names if self._form else ())
        names = cells.names or next((each for each in headers if cells.fit(len(each))), ())
        texts = cells.values + [""] * (len(names) - len(cells.values))
        values = [number(text) for text in texts]
        kept = tuple(
            at
            for at, (text, value) in enumerate(zip(texts, values, strict=True))
            if (value is not None or is_stamp(text)) and not (names and _is_label(names[at]))
        )
        form, known = Form(len(texts), kept, names), self._form
        if any(value is not None and not math.isfinite(value) for value in values):
            self._tally.skip(self._place, line, "holds a value that is not finite", lasting=False)
        elif self._given and len(self._given) != form.width:
            reason = f"has {form.width} values, but --names gives {len(self._given)}"
            self._tally.skip(self._place, line, reason)
        elif (
            not kept
            or (not names and len(kept) < form.width)
            or (known and known.names == names != () and len(kept) < len(known.kept))
        ):
            self._tally.skip(self._place, line, "holds something that is not a number")
        else:
            return Row(form, ",".join(texts[at].replace(",", ".") for at in kept) + "\n")
        return None

    def _adopt_heading(self, cells: Cells) -> None:
        """Text is a header if a line of its form follows. Amid data, only known names are."""
        if self._heading is None or cells.names:
            return
        heading = self._heading[2]
        names = tuple(heading.values)
        if heading.separator != cells.separator or not cells.fit(len(names)):
            return
        new = self._form is None or self._form.width != len(names)
        if not self._given and (new or sorted(names) == sorted(self._header)):
            self._header, self._heading = names, None

    def _settle(self) -> list[Row]:
        """Where the input pauses, a few lines are a recording if there has been no other."""
        if self._form is None and self._held:
            return self._release()
        self._drop_held()
        self._drop_heading()
        return []

    def _release(self) -> list[Row]:
        rows = [row for *_, row in self._held]
        self._form, self._held = rows[0].form, []
        self._tally.used += len(rows)
        self._drop_heading()
        return rows

    def _drop_held(self) -> None:
        for place, line, _ in self._held:
            self._tally.skip(place, line, "is not like the lines around it")
        self._held = []

    def _drop_heading(self) -> None:
        if self._heading:
            self._tally.skip(*self._heading[:2], "is not a sample")
        self._heading = None


@lru_cache(maxsize=1024)
def _is_label(name: str) -> bool:
    """A column of labels is left out, since it would contradict the name of the folder."""
    return columns.role(name) == "label"
