"""What terminals and firmware loggers put before a line: colours, a time and a log level."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

DAY = 86400.0
_ESCAPE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_TIME = r"\d+:\d\d:\d\d"
_PREFIX = re.compile(
    # The Arduino and PlatformIO monitors, Tera Term and minicom stamp a line as it arrives.
    rf"(?:[ \t]*(?:(?P<monitor>{_TIME}[.:]\d{{3}}) -?>"
    rf"|\[(?:[-\d]{{1,10}}[ T]|\w{{3}} \w{{3}} +\d\d? )?(?P<terminal>{_TIME}(?:[.:]\d{{3}})?)"
    r"Z?(?: \d{4})?\](?! <\w{3}>)) ?)?"
    r"(?:\w+:~\$ )?"  # the prompt of Zephyr's shell
    # ESP-IDF and Zephyr stamp it on the device.
    rf"(?:[EWIDV] \((?:(?P<millis>\d{{1,15}})|(?P<system>{_TIME}\.\d{{3}}))\) "
    rf"|\[(?:(?P<uptime>{_TIME}\.\d{{3}}(?:,\d{{3}})?| *\d+\.\d+)|\d+)\] <\w{{3}}> )?"
)
_HINT = re.compile(r":\d\d(?:[.:]\d{3})?(?: -?>|Z?\]| \d{4}\])|[EWIDV] \(\d|\] <")


class Stripped(NamedTuple):
    """Lines without their prefixes."""

    texts: list[str]
    seconds: list[float]  # for each line, NaN where it had no time; empty if none had one
    on_arrival: bool  # the times are a terminal's, so they come in bursts


def without_colours(text: str) -> str:
    return _ESCAPE.sub("", text) if "\x1b" in text else text


def has_prefixes(text: str) -> bool:
    """A quick look at many lines, which says no for nearly all that have none."""
    return (">" in text or "]" in text or ") " in text) and bool(
        _HINT.search(without_colours(text))
    )


def strip_prefixes(lines: Sequence[str]) -> Stripped:
    """Take the prefixes off `lines`. The device's time counts where a line has both."""
    text = "\n".join(lines)
    texts = without_colours(text).split("\n") if "\x1b" in text else list(lines)
    if not has_prefixes(text):
        return Stripped(texts, [], False)
    device, arrival = [math.nan] * len(texts), [math.nan] * len(texts)
    for at, line in enumerate(texts):
        match = _PREFIX.match(line)
        if match and match.end():
            texts[at] = line[match.end() :]
            if match["millis"]:
                device[at] = int(match["millis"]) / 1000
            elif stamp := match["system"] or match["uptime"]:
                device[at] = _seconds(stamp)
            elif stamp := match["monitor"] or match["terminal"]:
                arrival[at] = _seconds(stamp)
    for seconds in (device, arrival):
        if not all(map(math.isnan, seconds)):
            return Stripped(texts, seconds, seconds is arrival)
    return Stripped(texts, [], False)


def _seconds(stamp: str) -> float:
    parts = stamp.replace(",", "").split(":")
    if len(parts) == 1:
        return float(parts[0])
    return 3600 * float(parts[0]) + 60 * float(parts[1]) + float(".".join(parts[2:]))
