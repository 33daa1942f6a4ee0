"""What a serial monitor adds to rows of numbers: times of arrival, and `name:value` pairs."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from edgeres.core.columns import MONITOR_PREFIX
from edgeres.data.clock import segments
from edgeres.data.dialect import is_blank, spread

_PAIR = re.compile(
    r"""(?<![\w.])([^\W\d][^\t,;|:="{}]{0,40}?)"? ?[:=][ \t]*"?"""
    r"""([^\s,;|"{}]+(?:,\d+(?![\d.:]))?)"""
)


def arrival_rate(lines: Sequence[str]) -> float | None:
    """The rate at which rows arrived, if the monitor's stamps span enough to tell.

    They come in bursts as the USB buffer empties, so they are too rough to cut recordings by.
    """
    stamps = [
        [float(part) for part in re.split("[:.]", match[1])]
        for line in lines
        if (match := MONITOR_PREFIX.match(line)) and re.search(r"\d", line[match.end() :])
    ]
    if len(stamps) < 50:
        return None
    pieces = segments(np.array(stamps) @ [3600, 60, 1, 0.001])
    timed = [(piece.stop - piece.start, piece.interval) for piece in pieces if piece.interval]
    seconds = sum(steps * interval for steps, interval in timed)
    if seconds < 2 or any(piece.cause == "back" or piece.cause == "restart" for piece in pieces):
        return None
    return sum(steps for steps, _ in timed) / seconds


def pair_names(lines: Sequence[str]) -> tuple[str, ...]:
    """The names in lines such as `x:0.1,y:0.2`; none if most lines are of another form."""
    sample = spread([line for line in lines if not is_blank(line)], 24)
    paired: list[tuple[str, ...]] = [
        tuple(name for name, _ in _PAIR.findall(line))
        for line in sample
        if (":" in line or "=" in line) and _only_pairs(line)
    ]
    if len(paired) <= len(sample) / 2:
        return ()
    return Counter(reversed(paired)).most_common(1)[0][0]


def unpair(text: str, names: tuple[str, ...]) -> str:
    """`text` with its pairs as tab-separated values in the order of `names`.

    A line with other names stays as it is, less its tabs, and so counts as damaged.
    """
    lines = text.split("\n")
    wanted = sorted(set(names))
    for at, line in enumerate(lines):
        pairs = _PAIR.findall(line)
        found, values = zip(*pairs, strict=True) if pairs else ((), ())
        if found == names:
            lines[at] = "\t".join(values) + "\t"
        elif len(found) == len(names) and sorted(found) == wanted:
            lines[at] = "\t".join(values[found.index(name)] for name in names) + "\t"
        else:
            lines[at] = line.replace("\t", " ")
    return "\n".join(lines)


def _only_pairs(line: str) -> bool:
    """Whether every number in `line` has a name; `Accel: 1, 2, 3` is a row with a tag."""
    rest, count = _PAIR.subn("", line[:50_000])
    return count > 0 and not re.search(r"(?<![\w^])\d", rest)
