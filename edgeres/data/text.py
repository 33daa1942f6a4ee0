"""Opening a text table: what a serial monitor added is taken off, and its dialect is found."""

import itertools
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from edgeres.data import serial_log
from edgeres.data.dialect import is_blank, sniff
from edgeres.data.notes import Notes
from edgeres.data.parsing import load_rows
from edgeres.data.sources import Source, text_blocks
from edgeres.data.table import Picks, Rows, Table
from edgeres.data.uea import looks_like_ucr, ucr_tables
from edgeres.text.columns import MONITOR_PREFIX

_SNIFFED = 5000  # lines, from which the dialect is told
_PEEK = 2**13  # characters, within which a serial monitor's stamps begin


def text_tables(source: Source, notes: Notes) -> Iterable[Table]:
    """The table in a text file, or the sequences in a UCR file."""
    blocks = text_blocks(source)
    head = next(blocks, "")
    if "\x1b" in head:
        head, blocks = serial_log.without_colours(head), map(serial_log.without_colours, blocks)
    arrivals = (
        serial_log.Arrivals() if ":" in head and MONITOR_PREFIX.search(head[:_PEEK]) else None
    )
    if arrivals:
        head, blocks = arrivals.strip(head), map(arrivals.strip, blocks)
    names = serial_log.pair_names(_first_lines(head)) if ":" in head or "=" in head else ()
    if names:
        unpair = partial(serial_log.unpair, names=names)
        head, blocks = unpair(head), map(unpair, blocks)
    lines = _first_lines(head)
    dialect = sniff(lines, source.name, names)
    if looks_like_ucr(source, dialect):
        return ucr_tables(source, dialect.separator)
    if sum(not is_blank(line) for line in lines[: dialect.start]) > bool(dialect.header):
        notes.add("Passed over the text above the first row", f"{source.name}:{dialect.start + 1}")
    body = itertools.chain([head.split("\n", dialect.start)[-1]], blocks)

    def load(picks: Picks) -> Rows:
        rows = load_rows(source.name, dialect, body, picks)
        return replace(rows, pauses=arrivals.pauses()) if arrivals and not picks.clock else rows

    rate = arrivals.rate() if arrivals else None
    return [Table(source.name, dialect.columns, dialect.named, load, rate=rate)]


def _first_lines(text: str) -> list[str]:
    return text.split("\n", _SNIFFED)[:-1]
