"""Making each row one whole line: breaks inside quoted cells, and a last line without its end."""

import re
from collections.abc import Iterator

from edgeres.text.cells import is_cut_short
from edgeres.text.lines import last_cells

CUT = "\x03"  # follows a last number that is known to be cut off
_MOST_BREAKS = 32  # in one cell; a quote that stays open longer is damage
_ALL_BUT_QUOTES = bytes(range(256)).translate(None, b'"\n')
_INSIDE = r'(?:[^"\n]|"")*+'
_QUOTED = re.compile(
    rf'(?<![^\n,;\t|])"{_INSIDE}(?:\n{_INSIDE}){{0,{_MOST_BREAKS}}}+"(?=[\n,;\t|])'
)
_CELL_END = re.compile(rf'(?:[^"\n]*+\n){{0,{_MOST_BREAKS}}}+.*".*\n')  # in the next block
_BREAK = "\x02"
_BROKEN_ROW = re.compile(rf"^[^\n{_BREAK}]*+{_BREAK}.*", re.MULTILINE)


def whole_lines(blocks: Iterator[str]) -> Iterator[str]:
    """`blocks`, each ended by a line feed. Comments fill in for joined lines, to keep the count."""
    text = next(blocks, "")
    while text:
        following = next(blocks, "")
        if not text.endswith("\n"):
            *above, last = last_cells(text[-8192:].split("\n")[-65:])
            text += CUT * is_cut_short(last, above[1:]) + "\n"
        if '"' in text and b'"' in _bones(text).replace(b'""', b""):
            text = _QUOTED.sub(_unbroken, text)
            still_open = any(line.count('"') % 2 for line in text.rsplit("\n", _MOST_BREAKS)[1:])
            if still_open and (end := _CELL_END.match(following)):
                text = _QUOTED.sub(_unbroken, text + end[0])
                following = following[end.end() :] or next(blocks, "")
            text = _BROKEN_ROW.sub(_joined, text)
        yield text
        text = following


def _unbroken(cell: re.Match[str]) -> str:
    return cell[0].replace("\n", _BREAK)


def _bones(text: str) -> bytes:
    return text.encode(errors="replace").translate(None, _ALL_BUT_QUOTES)


def _joined(row: re.Match[str]) -> str:
    return row[0].replace(_BREAK, " ") + "\n#" * row[0].count(_BREAK)
