"""What the lines above the first row say: the names of the columns, and the sample rate."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from edgeres.text.cells import AFFIXED, MISSING, NUMBER, STAMP
from edgeres.text.columns import normalise, role, time_unit
from edgeres.text.lines import is_blank, split, trimmed

_LEAD = re.compile(r"^ *(?:#|//|%(?!\w+\()) *(?=[^\t;,|])")  # the mark of a comment
_TITLE = re.compile(r'(?:(?:data )?format|columns|fields|header|channels) ?[:=] *("?)(.+)\1', re.I)
_TYPED = re.compile(r"%\w+\(([^()]+)\)")  # %float(SpinX)
_SETTING = re.compile(r"start|increment|.+=.+", re.I)  # an oscilloscope's, beside the names
_UNITS = re.compile(
    r"|[(\[].*[)\]]|.*[/°%^].*|-|units?|[mkμuhn]?(g|v|a|t|pa|m|w|n|hz|bar)|dps|deg ?[cf]?|rad|rpm"
    r"|[cfk]|lux|ppm|counts?|lsb|db|utc|volts?"
)
_VALUE = (
    r"\b *(?:[(\[](?P<named>[^()\[\]]{1,10})[)\]])?[\s:=,;\"]*"
    r"(?P<value>\d+:\d\d:\d\d|\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)(?![\d:/])[ ,;\t]?(?P<unit>[a-zµμ/]*)"
)
# A bare "frequency" may be that of the mains, and a bare "period" that of the signal.
_RATE = re.compile(
    r"(?:\b(?:sampl(?:e|ing)|update|data|output|scan|acquisition|logging)[ _]?(?:rate|freq\w*)"
    r"|^\W*rate|\bfs|\bodr|\b(?:sampled|recorded|logged|date format \S+) at)(?:_hz)?" + _VALUE,
    re.I,
)
_INTERVAL = re.compile(
    r"(?:\b(?:sampl(?:e|ing)|logging|epoch)[ _]?(?:interval|period)"
    r"|^\W*(?:interval|increment|tinc|delta_x))" + _VALUE,
    re.I,
)
_HERTZ = {"": 1.0, "hz": 1.0, "sps": 1.0, "s/s": 1.0, "sa/s": 1.0, "samples/s": 1.0}


def header_names(line: str, separator: str, width: int, fields: int) -> list[str]:
    """The cells of `line` if it can be the header of `fields` columns, `width` of them filled."""
    for cells in header_readings(line, separator):
        count = len(trimmed(cells))
        if width <= count <= fields or 1 < count < width <= len(cells) <= fields:
            data = [cell for cell in cells if AFFIXED.fullmatch(cell) or STAMP.match(cell)]
            if len(cells) == 1 and separator != " " and len(trimmed(split(line, separator))) > 2:
                break  # a row of something else, which has none of the other separators
            numbering = len(data) > 1 and _counts_up(data) and len(data) < count
            if (len(data) <= count // 4 or numbering) and not all(map(MISSING.fullmatch, cells)):
                return cells if numbering or not any(map(NUMBER.fullmatch, data)) else []
    return []


def header_readings(line: str, separator: str) -> list[list[str]]:
    """The names that `line` may hold. Sketches often part them otherwise than their rows."""
    line = _LEAD.sub("", line)
    if title := _TITLE.fullmatch(line):
        line = title[2]
    if "%" in line and (typed := _TYPED.findall(line)) and len(typed) > 1:
        line = _TYPED.sub(r"\1", line[line.index("%") :]).replace('"', "")
    readings = []
    for mark in dict.fromkeys(separator + "\t;,"):
        if mark == " " and '"' not in line:  # a unit belongs to the name before it
            readings.append(re.findall(r"\S+(?: +[(\[][^()\[\]]*[)\]])?", line))
        else:
            cells = split(line, mark)
            readings.append(cells[: _settings_start(cells)])
    return readings


def find_header(
    above: Sequence[str], separator: str, width: int, fields: int
) -> tuple[list[str], int] | None:
    """The names among the lines `above` the rows, and how many lines the header ends after."""
    found = [
        (at, names)
        for at, line in enumerate(above)
        if not is_blank(line) and (names := header_names(line, separator, width, fields))
    ]
    if not found:
        return None
    at, names = found[-1]
    if len(found) > 1 and found[-2][0] == at - 1 and _likeness(found[-2][1]) > _likeness(names):
        return found[-2][1], at + 1  # the lower row gives units
    return names, at + 1 + (at + 1 < len(above) and bool(_settings(above[at], above[at + 1])))


def numbers_columns(lines: Sequence[str], separator: str) -> bool:
    """Whether the first line is the `0,1,2` that pandas writes over unnamed columns."""
    cells = split(lines[0].removeprefix(separator), separator)
    fractions = len(lines) > 1 and all("." in line for line in lines[1:] if line)
    return fractions and cells[0] == "0" and len(cells) > 1 and _counts_up(cells)


def distinct(names: Sequence[str]) -> tuple[str, ...]:
    """`names`, with a number after each that comes again: x, y, x 2, y 2."""
    if len(set(names)) == len(names):
        return tuple(names)
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(f"{name} {seen[name]}" if name and seen[name] > 1 else name)
    return tuple(numbered)


def stated_rate(above: Sequence[str]) -> float | None:
    """The sample rate in Hz that the lines `above` the rows give, if they agree on one.

    An interval goes first: a file of sums over ten seconds may also name the sensor's own rate.
    """
    lines = [line[:400] for line in above[-200:] if re.search(r"[\d,;\t]", line)]
    lines += [each for pair in pairwise([*lines, ""]) for each in _settings(*pair)]
    for pattern, convert in ((_INTERVAL, _from_interval), (_RATE, _from_rate)):
        rates = {convert(match) for line in lines for match in pattern.finditer(line)}
        if usable := [rate for rate in rates if rate and 1e-12 < rate < 1e12]:
            return usable[0] if len(usable) == 1 else None
    return None


def _from_rate(match: re.Match[str]) -> float | None:
    unit = match["named"] or match["unit"]
    scale = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}.get(unit[:1])
    hertz = _HERTZ.get(unit[bool(scale) :].lower())
    if hertz is None or ":" in match["value"]:
        return None
    return float(match["value"].replace(",", ".")) * (scale or 1)


def _from_interval(match: re.Match[str]) -> float | None:
    if ":" in match["value"]:
        hours, minutes, seconds = map(float, match["value"].split(":"))
        interval = 3600 * hours + 60 * minutes + seconds
    else:
        value = float(match["value"].replace(",", "."))
        # Oscilloscopes leave out the unit, and mean seconds.
        implied = 1.0 if value < 1 else 0.0
        interval = value * (time_unit(match["named"] or match["unit"]) or implied)
    return float(f"{1 / interval:.9g}") if interval else None


def _settings_start(cells: Sequence[str]) -> int:
    count = len(trimmed(cells))
    first = count
    while first > 1 and _SETTING.fullmatch(cells[first - 1]):
        first -= 1
    return first if count - first > 1 else len(cells)


def _settings(header: str, below: str) -> list[str]:
    """`Start -0.5` and the like, for the settings that a header has beside its names."""
    separator = max(",;\t", key=header.count)
    names, values = split(header, separator), split(below, separator)
    if (first := _settings_start(names)) == len(names):
        return []
    if "=" in header:
        return names[first:]
    return [f"{name} {value}" for name, value in zip(names[first:], values[first:], strict=False)]


def _likeness(names: Sequence[str]) -> tuple[bool, float]:
    """How much a row looks like names rather than like units or titles of groups."""
    plain = {normalise(name) for name in names}
    proper = [name for name in plain if not _UNITS.fullmatch(name) and not _is_time_unit(name)]
    return any(role(name) for name in proper), len(proper)


def _is_time_unit(name: str) -> bool:
    return name.isalpha() and time_unit(name) is not None


def _counts_up(cells: Sequence[str]) -> bool:
    return any(list(cells) == [str(at + base) for at in range(len(cells))] for base in (0, 1))
