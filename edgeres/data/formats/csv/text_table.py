"""Opening a text table: its lines are made plain, and its dialect is found."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from edgeres.data.formats import uea
from edgeres.data.formats.csv.dialect import Dialect, sniff
from edgeres.data.formats.csv.monitor_log import PrefixTimes, unpair, usual_pairs
from edgeres.data.formats.csv.row_loader import load_rows
from edgeres.data.formats.csv.whole_lines import whole_lines
from edgeres.data.formats.decoding import check_legible
from edgeres.data.notes import Notes
from edgeres.data.sources import Source
from edgeres.data.table import Picks, Rows, Table
from edgeres.text.headers import stated_rate
from edgeres.text.lines import is_blank
from edgeres.text.prefixes import has_prefixes

Blocks = Callable[[], Iterator[str]]
_SNIFFED = 5000  # lines, from which the dialect is told
_PEEK = 2**13  # characters, within which a serial monitor's prefixes begin
_PIECES = re.compile(r"(-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)|[^\W\d]+")


class _PlainText:
    """One pass through a file, as blocks of lines without prefixes or pairs."""

    def __init__(self, blocks: Iterator[str]) -> None:
        self.rest = whole_lines(blocks)
        self.head = next(self.rest, "")
        self.prefixes: PrefixTimes | None = None
        self.names: tuple[str, ...] = ()
        if "\x1b" in self.head or has_prefixes(self.head[:_PEEK]):
            self.prefixes = PrefixTimes()
            self._change(self.prefixes.strip)
        if (":" in self.head or "=" in self.head) and (usual := usual_pairs(self.lines())):
            self.names = usual.names
            self._change(partial(unpair, usual=usual))

    def lines(self, count: int = _SNIFFED) -> list[str]:
        return self.head.split("\n", count)[:-1]

    def _change(self, change: Callable[[str], str]) -> None:
        self.head, self.rest = change(self.head), map(change, self.rest)


class TextReader:
    """Opens text files. One that looks like the one before shares its dialect, which is faster."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._latest: tuple[object, Dialect] | None = None

    def tables(self, source: Source, blocks: Blocks) -> Iterable[Table]:
        """The table in a text file, or the sequences in one of the UEA or UCR archive."""
        text = _PlainText(blocks())
        if uea.looks_like_ts(text.head):
            return uea.ts_tables(source)
        dialect = self._dialect(text, source.name)
        if uea.looks_like_ucr(source, dialect):
            return uea.ucr_tables(source, dialect.separator)
        if source.encoding is None:
            for name in dialect.header:
                check_legible(name, "name", source.name)
        return [self._table(source.name, blocks, text, dialect)]

    def table(self, file: str, blocks: Blocks) -> Table:
        """The table in text that another format was turned into."""
        text = _PlainText(blocks())
        return self._table(file, blocks, text, self._dialect(text, file))

    def _dialect(self, text: _PlainText, file: str) -> Dialect:
        if self._latest and self._latest[0] == _looks(text, self._latest[1]):
            return self._latest[1]
        dialect = sniff(text.lines(), file, text.names)
        # Beside other separators, a point in a later file may mark thousands.
        shared = dialect.separator == "," or "." in text.head[-200:]
        self._latest = (_looks(text, dialect), dialect) if shared else None
        return dialect

    def _table(self, file: str, blocks: Blocks, opened: _PlainText, dialect: Dialect) -> Table:
        above = [line for line in opened.lines(dialect.start) if not is_blank(line)]
        rate = stated_rate(above) if above != [dialect.separator.join(dialect.header)] else None
        if len(above) > bool(dialect.header) + bool(rate):
            self._notes.add(
                "Passed over the text above the first row", f"{file}:{dialect.start + 1}"
            )
        unread = [opened]

        def load(picks: Picks) -> Rows:
            text = unread.pop() if unread else _PlainText(blocks())
            body = itertools.chain([text.head.split("\n", dialect.start)[-1]], text.rest)
            rows = load_rows(file, dialect, body, picks)
            if text.prefixes is None:
                return rows
            if messages := text.prefixes.messages(rows):
                count = f"{len(messages):,} lines from {file}:{min(messages)}"
                self._notes.add("Passed over log messages that are no rows", count)
                rows = replace(
                    rows, damage=[each for each in rows.damage if each[0] not in messages]
                )
            return rows if picks.clock else text.prefixes.timed(rows)

        return Table(file, dialect.columns, dialect.named, load, rate=rate, from_text=True)


def _looks(text: _PlainText, dialect: Dialect) -> object:
    """The lines above the rows, and the first and last row with all their numbers alike."""
    *above, first = text.lines(dialect.start + 1) or [""]
    last = text.head[text.head.rfind("\n", 0, -1) + 1 :]
    return (
        above,
        text.names,
        _PIECES.sub(lambda piece: "0" if piece[1] else "a", f"{first}\n{last}"),
    )
