"""From lines of text to a model's samples. A line is used whole, or skipped and counted."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import DataError
from edgeres.runtime.serial.fields import Cells, Tally, is_header, is_stamp, number, split
from edgeres.runtime.serial.pace import PaceCheck
from edgeres.runtime.serial.ports import Lines
from edgeres.text import columns

_BULK_LINES = 32


class _Unusable(Exception):
    """Why a line is skipped, as the rest of a sentence that starts with "line 7"."""


@dataclass(frozen=True)
class _Layout:
    """Lines have `width` cells, and the channels stand at `places`."""

    width: int
    places: tuple[int, ...]
    names: tuple[str, ...] = ()


def _clean_table(texts: list[str], width: int, separator: str | None) -> Array | None:
    """A backlog of lines in one call, if each of them is `width` finite numbers."""
    if width < 0 or len(texts) < _BULK_LINES or not texts[0].strip():
        return None
    try:
        table = np.loadtxt(texts, delimiter=separator, comments=None, ndmin=2)
    except ValueError:
        return None
    return table if table.shape == (len(texts), width) and np.isfinite(table).all() else None


class SampleParser:
    """Learns from the lines which cells are the channels.

    Names in a header or in pairs are matched with `channels` if those are `named`. `chosen` are
    the user's names or positions, from 1, and go before both.
    """

    def __init__(
        self,
        channels: Sequence[str],
        named: bool,
        chosen: Sequence[str],
        tally: Tally,
        pace: PaceCheck,
    ) -> None:
        if chosen and len(chosen) != len(channels):
            raise DataError(
                f"--columns gives {len(chosen)} columns, but the model takes {len(channels)}: "
                + ", ".join(channels[:12])
            )
        by_position = all(name.isdecimal() and int(name) for name in chosen)
        self._positions = tuple(int(name) - 1 for name in chosen if by_position)
        self._wanted = () if self._positions else tuple(chosen or (channels if named else ()))
        self._count, self._tally = len(channels), tally
        self._place = 0  # of the latest line, from 1
        self._layout: _Layout | None = None
        self._separator: str | None = ","
        self._pair_names: tuple[str, ...] = ()
        self._heading: tuple[int, Cells] | None = None  # the latest text that may be a header
        self._pace = pace
        self._find = lru_cache(maxsize=8)(self._find_places)

    def parse(self, lines: Lines) -> Iterator[Array | None]:
        """Chunks of samples, (time, channels), and None for each blank line."""
        texts, values, tally = lines.texts, list[float](), self._tally
        if "->" in texts[-1]:
            texts = columns.strip_prefix("\n".join(texts)).split("\n")
        first = self._place + 1
        self._place += len(texts)
        width, places, separator = self._habit(lines.midway)
        if (table := _clean_table(texts, width, separator)) is not None:
            tally.used += len(table)
            yield table[:, places]
            return
        for place, line in enumerate(texts, first):
            cells = line.split(separator)
            # Most lines look like the one before, and need no more than this.
            if len(cells) == width and "_" not in line:
                try:
                    sample = [float(cells[at]) for at in places]
                except ValueError:
                    pass
                else:
                    if math.isfinite(sum(sample)):
                        values += sample
                        tally.used += 1
                        continue
            if line.strip(" \t,;\ufeff"):
                values += self._examine(place, line, lines.midway and place == first)
                width, places, separator = self._habit(False)
            else:
                if values:
                    yield np.array(values).reshape(-1, self._count)
                values = []
                yield None
        if values:
            yield np.array(values).reshape(-1, self._count)

    def _habit(self, doubtful: bool) -> tuple[int, tuple[int, ...], str | None]:
        if doubtful or not self._layout or not self._tally.used or self._pace.pending:
            return -1, (), ","
        return self._layout.width, self._layout.places, self._separator

    def _examine(self, place: int, line: str, midway: bool) -> list[float]:
        cells = split(line)
        try:
            if is_header(cells):
                self._take_header(place, cells, midway)
                return []
            if midway:
                raise _Unusable("may lack its start")
            layout = self._pair_layout(cells) if cells.names else self._plain_layout(cells)
            texts = [*cells.values, *[""] * cells.spare]
            sample = [number(texts[at]) for at in layout.places]
            if None in sample:
                raise _Unusable("holds something that is not a number")
        except _Unusable as reason:
            self._tally.skip(place, line, str(reason))
            return []
        finite = [value for value in sample if value is not None and math.isfinite(value)]
        if len(finite) < len(sample):
            self._tally.skip(place, line, "holds a value that is not finite", lasting=False)
            return []
        if cells.names:
            self._pair_names = cells.names
        else:
            self._layout, self._separator = layout, cells.separator
        if self._pace.pending:
            self._pace.watch(layout.names, texts, layout.places)
        self._tally.used += 1
        return finite

    def _take_header(self, place: int, cells: Cells, midway: bool) -> None:
        """The wanted names make a header anywhere. Other text is one only if the data fit it."""
        if self._wanted and (places := self._find(tuple(cells.values))):
            self._layout = _Layout(len(cells.values), places, tuple(cells.values))
            return
        if not self._tally.used and not (midway and self._wanted):  # a cut name would not match
            self._heading = place, cells
            if not self._wanted and any(map(columns.role, cells.values)):
                return
        raise _Unusable("is not a sample")

    def _plain_layout(self, cells: Cells) -> _Layout:
        layout = self._layout or self._headed_layout(cells) or self._bare_layout(cells)
        if not cells.fit(layout.width):
            raise _Unusable(f"has {len(cells.values)} values, not {layout.width}")
        return layout

    def _headed_layout(self, cells: Cells) -> _Layout | None:
        if self._heading is None or self._positions:
            return None
        place, heading = self._heading
        names, width = tuple(heading.values), len(heading.values)
        if heading.separator != cells.separator:
            return None
        places = self._find(names)
        # Words between spaces are a boot message more often than a header.
        if places and (cells.fit(width) or cells.separator):
            return _Layout(width, places, names)
        known = any(columns.find(name, names) is not None for name in self._wanted)
        if self._wanted and cells.fit(width) and (cells.separator or known):
            raise DataError(f"the header in line {place:,} {self._lack(names)}")
        return None

    def _bare_layout(self, cells: Cells) -> _Layout:
        width = len(cells.values)
        places = self._positions or tuple(
            at for at, cell in enumerate(cells.values) if not is_stamp(cell)
        )
        if len(places) == self._count and max(places) < width:
            return _Layout(width, places)
        if self._positions:
            raise _Unusable(f"has {width} values, too few for --columns")
        advice = " (pick them with --columns)" if len(places) > self._count else ""
        raise _Unusable(f"has {len(places)} values, but the model takes {self._count}{advice}")

    def _pair_layout(self, cells: Cells) -> _Layout:
        names = cells.names
        if not (places := self._find(names)):
            raise _Unusable(self._lack(names))
        if self._wanted:
            return _Layout(len(names), places, names)
        # With no names to go by, one pair may be a banner's "baud: 9600": it has to come twice.
        if names != self._pair_names and (self._tally.used or len(names) == 1):
            if not self._tally.used:
                self._pair_names = names
            raise _Unusable("does not have the names of the lines before it")
        return _Layout(len(names), places, names)

    def _find_places(self, names: tuple[str, ...]) -> tuple[int, ...]:
        """Where the channels stand among `names`; nowhere unless all do."""
        if self._positions:
            return self._positions if max(self._positions) < len(names) else ()
        if self._wanted:
            found = [columns.find(name, names) for name in self._wanted]
            places = tuple(at for at in found if at is not None)
        else:
            places = tuple(at for at, name in enumerate(names) if not columns.role(name))
        return places if len(places) == self._count else ()

    def _lack(self, names: tuple[str, ...]) -> str:
        missing = [name for name in self._wanted if columns.find(name, names) is None]
        fault = f"lacks {', '.join(missing[:12])}" if missing else f"lacks {self._count} channels"
        return f"{fault} (pick others from {', '.join(names[:12])!r} with --columns)"
