"""Making a table of a serial monitor's log: prefixes are taken off, and pairs become cells."""

from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgeres.data.dataset import as_array
from edgeres.data.formats.csv.dialect import spread
from edgeres.data.table import Rows
from edgeres.text.lines import Pairs, is_blank, pairs
from edgeres.text.prefixes import DAY, strip_prefixes


class PrefixTimes:
    """Takes the prefixes off a file's lines as these pass, and keeps their times."""

    def __init__(self) -> None:
        self._seconds = array("d")
        self._on_arrival = False

    def strip(self, text: str) -> str:
        texts, seconds, on_arrival = strip_prefixes(text.split("\n")[:-1])
        self._on_arrival |= on_arrival
        self._seconds.extend(seconds or [np.nan] * len(texts))
        return "\n".join([*texts, ""])

    def messages(self, rows: Rows) -> set[int]:
        """The lines in which firmware logs something else. If they are many, they are damage."""
        logged = {line for line, _ in rows.damage if np.isfinite(self._seconds[line - 1])}
        return set() if self._on_arrival or len(logged) > len(rows.values) / 3 else logged

    def timed(self, rows: Rows) -> Rows:
        """`rows` with the times of their lines, if most had one."""
        times = np.array(self._seconds)[as_array(rows.lines) - 1]
        known = np.flatnonzero(np.isfinite(times))
        if len(known) <= 0.9 * len(times):
            return rows
        times = np.interp(np.arange(len(times)), known, times[known])
        # Only a step from just before midnight to just after it is a new day.
        midnights = np.cumsum(np.abs(np.diff(times, prepend=times[0]) + DAY) < DAY / 24)
        return replace(rows, times=times + DAY * midnights, tick=1.0, on_arrival=self._on_arrival)


def usual_pairs(lines: Sequence[str]) -> Pairs | None:
    """The tag and names in lines such as `x:0.1,y:0.2`; None if most lines are of another form."""
    sample = spread([line for line in lines if not is_blank(line)], 24)
    paired = [found._replace(values=()) for line in sample if (found := pairs(line))]
    if len(paired) <= len(sample) / 2:
        return None
    return Counter(reversed(paired)).most_common(1)[0][0]


def unpair(text: str, usual: Pairs) -> str:
    """`text` with its pairs as tab-separated values in the `usual` order.

    A line with another tag or other names stays as it is, less its tabs, and so counts as damaged.
    """
    lines = text.split("\n")
    wanted = sorted(set(usual.names))
    for at, line in enumerate(lines):
        tag, names, values = pairs(line) or (None, (), ())
        if tag == usual.tag and names == usual.names:
            lines[at] = "\t".join(values) + "\t"
        elif tag == usual.tag and len(names) == len(usual.names) and sorted(names) == wanted:
            lines[at] = "\t".join(values[names.index(name)] for name in usual.names) + "\t"
        else:
            lines[at] = line.replace("\t", " ")
    return "\n".join(lines)
