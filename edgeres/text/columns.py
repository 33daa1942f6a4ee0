"""What the name of a column says about it. Shared by the file readers and the stream reader."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

Role = Literal["time", "index", "label", "recording"]

_UNIT = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]$")
_WORD = re.compile(r"[^\W_]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_SPELLINGS = {
    1e-9: "ns nsec nanos nanosecond nanoseconds",
    1e-6: "us μs usec micros microsecond microseconds",
    1e-3: "ms msec millis millisecond milliseconds",
    1.0: "s sec secs second seconds",
    60.0: "min mins minute minutes",
    3600.0: "h hr hour hours",
    86400.0: "day days",
}
_SECONDS = {word: seconds for seconds, words in _SPELLINGS.items() for word in words.split()}
_CLOCK_WORDS = re.compile(
    r"time|times|timestamps?|datetime|date|uptime|elapsed|epoch|ts|t|zeit|zeitstempel|datum|uhrzeit"
    r"|temps|tiempo|fecha|时间|時間|時刻|日時|время"
)
# Words that may stand beside a clock word. Any other makes it a measurement: "rise time".
_CLOCK_QUALIFIERS = re.compile(
    r"stamp|unix|utc|gmt|iso|local|system|sys|host|device|sensor|sample|log|logging|rel|relative"
    r"|abs|absolute|since|start|boot|in|of|day|event|arrival|creation|gps|rtc|pc|experiment|\d+"
)
_MAYBE_CLOCK = re.compile(
    r".*(time|stamp|zeit).*|ticks?|clock|clk|millis|micros|nanos|[mun]s|secs?"
)
PERSON = "subject|subj|user|participant|person|patient|speaker|volunteer|athlete|wearer"
_SUBJECT = rf"({PERSON})(id|no|nr|num|number|name|\d*)"
_ROLES: dict[Role, re.Pattern[str]] = {
    "index": re.compile(
        r"|unnamed\d*|index|idx|(row|line|sample|frame|packet|seq|sequence)(no|nr|num|number|index)"
        r"|row|rowid|seq|timestep"
    ),
    "label": re.compile(r"(class|activity|gesture|category)?(label|labels)?(name|id)?"),
    "recording": re.compile(
        r"(recording|session|trial|take|segment)(id|no|nr|num|number|name)?"
        r"|(series|sequence|run|rec|window|file|experiment)(id|name)|filename"
        rf"|{_SUBJECT}"
    ),
}


@lru_cache(maxsize=4096)
def normalise(name: str) -> str:
    """The form in which names are compared: one letter case, no quotes, single spaces."""
    plain = unicodedata.normalize("NFKC", name).casefold().strip("\ufeff\"' \t\r\n")
    return " ".join(plain.split())


@lru_cache(maxsize=4096)
def split_unit(name: str) -> tuple[str, str]:
    """The normalised name and its unit: `Accel X (m/s^2)` gives `accel x` and `m/s^2`."""
    plain = normalise(name)
    unit = _UNIT.search(plain)
    if unit is None or unit.start() == 0 or unit[1].isdigit():  # acc[0] has no unit
        return plain, ""
    return plain[: unit.start()], unit[1].replace(" ", "").replace("^", "")


def find(name: str, header: Sequence[str]) -> int | None:
    """Where `name` stands in `header`, or None if it is missing or fits several columns.

    Letter case, spacing and a unit that only one side gives do not count. Two different units
    do: values in g are not values in m/s^2.
    """
    if name in header:
        return header.index(name) if header.count(name) == 1 else None
    stem, unit = split_unit(name)
    parts = [split_unit(other) for other in header]
    fits = [part == (stem, unit) for part in parts]
    if not any(fits) and (letters := _letters(stem)):
        fits = [
            _letters(other) == letters and (other_unit == unit or not other_unit or not unit)
            for other, other_unit in parts
        ]
    return fits.index(True) if sum(fits) == 1 else None


@lru_cache(maxsize=4096)
def _letters(stem: str) -> str:
    """What acc_x, accx and acc.x share. A sign at the end counts: V+ is not V-."""
    return "".join(_WORD.findall(stem)) + stem[len(stem.rstrip("+-")) :]


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    """The words of a name, without its unit: `sampleCount (n)` gives `sample` and `count`."""
    return tuple(_WORD.findall(split_unit(_CAMEL_HUMP.sub(" ", name))[0]))


@lru_cache(maxsize=4096)
def time_unit(name: str) -> float | None:
    """The seconds in one unit of a time column, if its name says: `time_ms` gives 0.001."""
    words = _WORD.findall(normalise(_CAMEL_HUMP.sub(" ", name)))
    if "of" in words:  # time of day
        return None
    return next((_SECONDS[word] for word in reversed(words) if word in _SECONDS), None)


def names_subjects(name: str) -> bool:
    """Whether a column of this name says who was recorded."""
    return bool(re.fullmatch(_SUBJECT, "".join(words_of(name))))


@lru_cache(maxsize=4096)
def may_be_clock(name: str) -> bool:
    """Whether a column of this name is a clock if its values rise like one: `accel_time_list`."""
    return any(map(_MAYBE_CLOCK.fullmatch, words_of(name)))


@lru_cache(maxsize=4096)
def role(name: str) -> Role | None:
    """What a column of this name is for, or None for a measurement.

    A bare `T` counts as time here; a reader that sees the values can tell it from a temperature.
    """
    words, unit = words_of(name), split_unit(name)[1]
    rest = [word for word in words if word not in _SECONDS and not _CLOCK_WORDS.fullmatch(word)]
    if any(_CLOCK_WORDS.fullmatch(word) for word in words):
        # T1 and "T (°C)" are temperatures; only a longer word is a clock whatever stands by it.
        short = "t" in words or "ts" in words
        if short and not rest and (not unit or unit in _SECONDS):
            return "time"
        if not short and all(_CLOCK_QUALIFIERS.fullmatch(word) for word in rest):
            return "time"
    joined = "".join(words)
    if len(joined) > 1 and _SECONDS.get(joined, 60.0) <= 1.0:  # millis, seconds
        return "time"
    if joined in ("id", "name"):
        return None
    if {"label", "class"}.intersection(words):
        return "label"
    return next((kind for kind, names in _ROLES.items() if names.fullmatch(joined)), None)
