"""What a serial monitor adds to rows: times of arrival, colours and `name:value` pairs."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from edgeres.data.clock import LONG_GAP, typical_step
from edgeres.data.dataset import Floats
from edgeres.data.dialect import is_blank, spread
from edgeres.text.columns import MONITOR_PREFIX

_PAUSE = 0.5  # seconds; a busy computer holds lines back for less
_PAIR = re.compile(
    r"""(?<![\w.])([^\W\d][^\t,;|:="{}]{0,40}?)"? ?[:=][ \t]*"?"""
    r"""([^\s,;|"{}]+(?:,\d+(?![\d.:]))?)"""
)


class Arrivals:
    """The monitor's stamps, taken off the lines as these pass.

    They come in bursts as the USB buffer empties, so they give only a rough rate and long pauses.
    """

    def __init__(self) -> None:
        self._count = 0
        self._lines: list[int] = []
        self._seconds: list[float] = []

    def strip(self, text: str) -> str:
        """The next lines of the file, without their stamps."""
        lines = text.split("\n")
        for at, line in enumerate(lines):
            if match := MONITOR_PREFIX.match(line):
                lines[at] = line[match.end() :]
                if re.search(r"\d", lines[at]):
                    hours, minutes, seconds, millis = map(int, re.split("[:.]", match[1]))
                    self._lines.append(self._count + at + 1)
                    self._seconds.append(3600 * hours + 60 * minutes + seconds + millis / 1000)
        self._count += len(lines) - 1
        return "\n".join(lines)

    def rate(self) -> float | None:
        """The rate at which rows have arrived so far, if their stamps span enough to tell."""
        steps = np.delete(self._steps(), self._pauses())
        return len(steps) / float(steps.sum()) if len(steps) >= 50 and steps.sum() >= 2 else None

    def pauses(self) -> list[int]:
        """The lines that came after a long wait, or after the clock was set back."""
        return [self._lines[at + 1] for at in self._pauses()]

    def _steps(self) -> Floats:
        return np.diff(self._seconds) % 86400

    def _pauses(self) -> list[int]:
        steps = self._steps()
        return list(np.flatnonzero(steps > max(_PAUSE, LONG_GAP * typical_step(steps))).tolist())


def without_colours(text: str) -> str:
    return re.sub(r"\x1b\[[0-9;]*m", "", text)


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
