"""The account of what reading left out, dropped or changed."""

from collections.abc import Sequence

from edgeres.core.errors import DataError
from edgeres.data.dataset import listing
from edgeres.data.table import Table

# A file may lose this many rows, or this share of them if that is more.
FEW_ROWS, FEW_SHARE = 3, 0.05
_SHOWN = 10
HELD = "Each value holds until the next row (--gaps split stops this)"
UNREAD_STAMPS = "The time stamps are of no known form, and were not used"


class Notes:
    """Remarks, each made once however many files it applies to."""

    def __init__(self) -> None:
        self._places: dict[str, dict[str, None]] = {}
        self._damage: list[str] = []
        self._dropped = 0

    def add(self, remark: str, place: str) -> None:
        self._places.setdefault(remark, {})[place] = None

    def drop(self, table: Table, damage: Sequence[tuple[int, str]], sound: int) -> None:
        """Count the damaged rows of a table that has `sound` others; stop if they are many."""
        shown = [f"  {table.place(line)}: {fault}" for line, fault in damage[:_SHOWN]]
        if too_many(len(damage), sound):
            raise DataError(
                f"{table.file}: {len(damage):,} of {len(damage) + sound:,} rows read are damaged, "
                "which is too many to drop. Mend them, or leave out a faulty column by naming the "
                "others with --columns.\n" + "\n".join(shown[:5])
            )
        self._dropped += len(damage)
        self._damage += shown[: _SHOWN - len(self._damage)]

    def lines(self) -> tuple[str, ...]:
        lines = [f"{remark}: {listing(places, 8)}" for remark, places in self._places.items()]
        if self._dropped:
            rows = "row" if self._dropped == 1 else "rows"
            lines += [f"Dropped {self._dropped:,} damaged {rows}:", *self._damage]
        if self._dropped > _SHOWN:
            lines.append(f"  and {self._dropped - _SHOWN:,} more")
        return tuple(lines)


def too_many(damaged: int, sound: int) -> bool:
    return damaged > min(sound, max(FEW_ROWS, FEW_SHARE * (damaged + sound)))
