"""Where a stream's times come from: a column, the prefixes of its lines, or their arrival."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from edgeres.runtime.serial.pace import FIRMWARE, PIPE, PORT, TERMINAL, Clock
from edgeres.runtime.serial.ports import Lines
from edgeres.text import columns
from edgeres.text.cells import STAMP, number
from edgeres.text.moments import Moments
from edgeres.text.prefixes import strip_prefixes


def timed_lines(lines: Lines, clock: Clock | None) -> tuple[list[str], list[float], Clock | None]:
    """`lines` without prefixes, the time of each or NaN, and the clock, given the one so far."""
    texts, seconds, on_arrival = strip_prefixes(lines.texts)
    unknown = [math.nan] * len(texts)
    if seconds and not (on_arrival and clock is FIRMWARE):
        return texts, seconds, TERMINAL if on_arrival else FIRMWARE
    if clock in (TERMINAL, FIRMWARE) or not lines.arrivals:
        return texts, unknown, clock
    return texts, lines.arrivals, PORT if lines.from_port else PIPE


@dataclass(frozen=True)
class TimeColumn:
    places: tuple[int, ...]  # one cell, or a date and a time of day
    clock: Clock
    moments: Moments | None = field(default=None, compare=False)  # None for plain numbers

    @staticmethod
    def among(
        cells: Sequence[str], names: Sequence[str], channels: Sequence[int]
    ) -> "TimeColumn | None":
        """The best clock among the `cells` of a line that are not `channels`."""
        others = [at for at in range(len(cells)) if at not in channels and cells[at]]
        titles = {at: names[at] if at < len(names) else "" for at in others}
        numeric = [at for at in others if number(cells[at]) is not None]
        named = [at for at in numeric if columns.role(titles[at]) == "time"]
        certain = [at for at in named if len(titles[at]) > 2]  # T is as often a temperature
        dated = [at for at in others if at not in numeric and STAMP.match(cells[at])]
        dated.sort(key=lambda at: columns.role(titles[at]) != "time")

        def witness(at: int) -> str:
            return f"the column {titles[at]!r}" if titles[at] else f"column {at + 1}"

        if dated and not certain:
            timed = [at for at in dated if ":" in cells[at]][:1]
            days = [at for at in dated if ":" not in cells[at]][:1]
            places = (*days, *timed) if not timed or ":" in cells[timed[0]][:3] else tuple(timed)
            return TimeColumn(places, Clock(witness(places[-1])), Moments())
        likely = [at for at in numeric if at == 0 or columns.may_be_clock(titles[at])]
        options = certain or named or sorted(likely, key=lambda at: at == 0)
        if not options:
            return None
        at = max(options, key=lambda each: columns.time_unit(titles[each]) is not None)
        unit = columns.time_unit(titles[at])
        return TimeColumn((at,), Clock(witness(at), unit, titles[at], doubtful=not certain))

    def times(self, stamps: Sequence[str]) -> list[float]:
        """NaN for each stamp that cannot be read."""
        if self.moments:
            return [self.moments.seconds(stamp.strip()) for stamp in stamps]
        try:
            return list(map(float, stamps))
        except ValueError:
            return [math.nan if each is None else each for each in map(number, stamps)]
