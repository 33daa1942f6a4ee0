"""A column of dates as Unix time, or one of times of day as seconds from midnight."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from edgeres.data.dataset import Floats
from edgeres.text.prefixes import DAY

_TIMES = ("%H:%M:%S", "%H:%M:%S:%f", "%H:%M:%S,%f", "%I:%M:%S %p", "%H:%M", "%I:%M %p")
_SHORT_DATES = ("%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%b-%y")


@lru_cache(maxsize=1)  # files that look alike share their first rows
def formats(cells: tuple[str, ...]) -> Sequence[str]:
    """The formats that fit most of `cells`: two if the day and the month could be swapped."""
    sample = cells[:16]

    def fits(form: str) -> bool:
        return bool(np.isfinite(seconds(sample, form)).sum() > len(sample) / 2)

    if not cells:
        return []
    if fits("ISO8601"):
        return ["ISO8601"]
    from pandas.tseries.api import guess_datetime_format

    example = cells[len(sample) // 2][:64]
    with warnings.catch_warnings(action="ignore"):  # it warns when only one order is possible
        try:
            guessed = [guess_datetime_format(example, dayfirst=first) for first in (True, False)]
        except (ValueError, OverflowError):
            guessed = []
    for family in (
        [form.replace("%S.%f", "%S") for form in dict.fromkeys(guessed) if form],
        [*_TIMES, "%M:%S"] if "." in example else _TIMES,
        [f"{date} {time}".strip() for date in _SHORT_DATES for time in ("", *_TIMES)],
    ):
        if found := [form for form in family if fits(form)]:
            return found
    return []


def seconds(cells: Any, form: str) -> Floats:
    """Stamps, as strings or an Arrow column, in seconds; NaN for those of another format."""
    import pyarrow as pa

    column = pa.array(cells, pa.string()) if isinstance(cells, Sequence) else cells
    # Arrow is ten times as fast as pandas, but takes only columns of flawless ISO 8601.
    for zone in (None, "UTC") if form == "ISO8601" else ():
        with suppress(pa.ArrowInvalid):
            nanoseconds = column.cast(pa.timestamp("ns", zone)).cast(pa.int64())
            return np.asarray(nanoseconds.to_numpy() / 1e9)
    import pandas as pd

    cells = pd.Series(column.to_pylist(), dtype=object)
    found = np.full(len(cells), np.nan)
    # Many loggers leave out the fraction of a whole second.
    for spelling in dict.fromkeys([form, form if "%f" in form else form.replace("%S", "%S.%f")]):
        missing = np.isnan(found)
        try:
            moments = pd.to_datetime(cells[missing], format=spelling, errors="coerce", utc=True)
        except (ValueError, OverflowError):
            continue
        stamps = moments.dt.tz_localize(None).to_numpy()
        origin = np.datetime64("1970-01-01" if _has_date(form) else "1900-01-01")
        found[missing] = (stamps - origin) / np.timedelta64(1, "s")
    return found


def steadiest(readings: Sequence[Floats], forms: Sequence[str]) -> Floats:
    """Of several readings of one column, the one that is whole and most even.

    Read with its day for its month, a log leaps a month at every midnight.
    """
    at = 0
    if len(readings) > 1:
        faults = [(np.isnan(each).sum(), _unevenness(each)) for each in readings]
        at = faults.index(min(faults))
    times = readings[at]
    known = np.isfinite(times)
    if not known.all():
        if not known.any():
            return np.zeros_like(times)
        times = np.interp(np.arange(len(times)), np.flatnonzero(known), times[known])
    if _has_date(forms[at]):
        return times
    # A time of day starts again at midnight, and minutes and seconds do so every hour.
    return np.asarray(np.unwrap(times, period=3600.0 if forms[at] == "%M:%S" else DAY))


def _unevenness(times: Floats) -> float:
    steps = np.diff(times[np.isfinite(times)])
    return float(np.abs(steps - np.median(steps)).sum()) if len(steps) else 0.0


def _has_date(form: str) -> bool:
    return form == "ISO8601" or "%y" in form.lower()
