"""Dates and times of day as seconds, one at a time, for a stream that has no pandas."""

import math
import re
from datetime import UTC, date, datetime

from edgeres.text.cells import MONTH
from edgeres.text.prefixes import DAY

_TIME = re.compile(r"(\d\d?):(\d\d)(?::(\d\d)(?:[.,:](\d+))?|\.(\d+))? ?([ap]m)?", re.I)
_MONTH = re.compile(MONTH, re.I)
_MONTHS = "janfebmaraprmayjunjulaugsepoctnovdec"


class Moments:
    """Reads the stamps of one column, in order, as seconds since the first.

    A date such as 01/02/2024 has two readings. The one that makes the shorter step forward is
    taken, and a time of day without a date starts again at midnight.
    """

    def __init__(self) -> None:
        self._readings: tuple[float, float] | None = None
        self._seconds = 0.0

    def seconds(self, stamp: str) -> float:
        """NaN if `stamp` is no date or time."""
        try:
            moment = datetime.fromisoformat(stamp)
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        except (ValueError, OverflowError):
            pass
        time = _TIME.search(stamp)
        days = _days(stamp[: time.start()] + " " + stamp[time.end() :] if time else stamp)
        if not time and not days:
            return math.nan
        of_day, period = _of_day(time) if time else (0.0, DAY)
        first, second = (DAY * day + of_day for day in days or (0, 0))
        if self._readings:
            steps = [first - self._readings[0], second - self._readings[1]]
            known = [step for step in steps if not math.isnan(step)] or [0.0]
            step = min(known, key=lambda each: (each < 0, abs(each)))
            self._seconds += step if days else math.remainder(step, period)
        self._readings = first, second
        return self._seconds


def _of_day(time: re.Match[str]) -> tuple[float, float]:
    """The seconds that a time stands for, and after how many it starts again."""
    if time[5]:  # minutes and seconds
        return 60 * int(time[1]) + float(f"{time[2]}.{time[5]}"), 3600.0
    hours = int(time[1]) % 12 + 12 * (time[6].lower() == "pm") if time[6] else int(time[1])
    return 3600 * hours + 60 * int(time[2]) + float(f"{time[3] or 0}.{time[4] or 0}"), DAY


def _days(text: str) -> tuple[float, float] | None:
    """The day's number if the day comes before the month, and if it comes after."""
    fields = re.findall(r"\d{1,4}", text)
    if (name := _MONTH.search(text)) and len(fields) > 1:
        fields.insert(1, str(_MONTHS.index(name[0][:3].lower()) // 3 + 1))
    if len(fields) < 3:
        return None
    first, second, third = map(int, fields[:3])
    if len(fields[0]) == 4:
        return (_ordinal(first, second, third),) * 2
    year = third + 2000 * (third < 100)
    day_first = _ordinal(year, second, first)
    return day_first, day_first if name else _ordinal(year, first, second)


def _ordinal(year: int, month: int, day: int) -> float:
    try:
        return date(year, month, day).toordinal()
    except ValueError:
        return math.nan
