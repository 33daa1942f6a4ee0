"""How long one unit of a table's clock is."""

from collections.abc import Sequence

import numpy as np

from edgeres.data.notes import Notes
from edgeres.data.table import Rows, Table
from edgeres.text.clock import UNIT_NAMES, gap_limit, interval, unit


def seconds_per_tick(
    table: Table, clock: Sequence[int], rows: Rows, notes: Notes | None
) -> float | None:
    """None if the table has no clock, or one that only counts. A guess is told to `notes`."""
    if rows.tick or rows.times is None or not len(rows.times):
        return rows.tick
    column = table.columns[clock[0]]
    if column.kind == "stamp":
        return 1.0
    if table.tick and column.name == "timestamp":
        return table.tick
    seconds, guessed = unit(column.name, rows.times)
    if guessed and table.rate:  # what the file says goes before a guess
        steps = np.diff(rows.times[:5000])
        usual = interval(steps[(steps >= 0) & (steps <= gap_limit(steps))])
        return 1 / (table.rate * usual) if usual else None
    if guessed and seconds and notes:
        name = column.name if table.named else f"column {clock[0] + 1}"
        remark = f"No unit given, so taken as {UNIT_NAMES.get(seconds, 'days')} (--rate overrides)"
        notes.add(remark, name)
    return seconds
