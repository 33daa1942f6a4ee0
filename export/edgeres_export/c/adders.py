"""Baked signs as straight-line additions that the units share."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from edgeres.core.pi import pi_signs

# What the eight low registers of a Cortex-M0 can hold, beside the running sum and the addresses.
_GROUP, _LAST_GROUP = 6, 4
_NAMES = "abcdef"

Signs = tuple[int, ...]


@dataclass(frozen=True)
class Group:
    """A walk through the signed sums of a few values.

    `terms` names each column. `sum` starts as `first`, the terms in `turned` are then doubled,
    and the statements in `lines` follow.
    """

    terms: tuple[tuple[str, int], ...]
    first: str
    turned: tuple[str, ...]
    lines: tuple[str, ...]


@dataclass(frozen=True)
class Adders:
    """Every group but the last fills `parts` of the array `part`; the last adds up each unit."""

    groups: tuple[Group, ...]
    parts: int
    operations: int  # loads, stores and additions, once the values are scaled

    @property
    def names(self) -> str:
        return _NAMES[: max(len(group.terms) for group in self.groups)]


@lru_cache(maxsize=64)
def adders(units: int, columns: tuple[int, ...]) -> Adders:
    """The sums of x[columns] under the signs of π, for `units` rows."""
    matrix = pi_signs(units * len(columns)).reshape(units, -1)
    early = len(columns) - _LAST_GROUP
    count = -(-early // _GROUP)
    groups, parts, totals = [], 0, ["sum"] * units
    for first, stop in pairwise(early * index // count for index in range(count + 1)):
        # A sum and its negative share a part.
        flips = matrix[:, first]
        rows = list(map(tuple, (matrix[:, first:stop] * flips[:, None]).tolist()))
        order = _tour(rows)
        lines = [
            line
            for index, turn in enumerate(_turns(order), parts)
            for line in filter(None, (turn, f"part[{index}] = sum"))
        ]
        groups.append(_group(columns[first:stop], order, "", lines))
        for unit, (flip, row) in enumerate(zip(flips, rows, strict=True)):
            totals[unit] += _signed(flip, f"part[{parts + order.index(row)}]")
        parts += len(order)
    rows = list(map(tuple, matrix[:, early:].tolist()))
    order, lines = _tour(rows), []
    for signs, turn in zip(order, _turns(order), strict=True):
        lines += [turn] if turn else []
        lines += [f"sums[{unit}] = {totals[unit]}" for unit in range(units) if rows[unit] == signs]
    groups.append(_group(columns[early:], order, "start", lines))
    code = " ".join(line for group in groups for line in group.lines)
    operations = sum(map(code.count, (" + ", " - ", "part[", "sums[")))
    return Adders(tuple(groups), parts, operations)


def _tour(rows: list[Signs]) -> list[Signs]:
    """The distinct rows, each followed by the one that differs in the fewest signs."""
    left = sorted(set(rows))
    order = [left.pop()]
    while left:
        order.append(min(left, key=lambda row: sum(map(int.__ne__, row, order[-1]))))
        left.remove(order[-1])
    return order


def _turns(order: list[Signs]) -> list[str]:
    """The assignment that leads to each row from the one before; none for the first."""

    def turn(before: Signs, after: Signs) -> str:
        changes = zip(_NAMES, before, after, strict=False)
        moves = "".join(_signed(new, name) for name, old, new in changes if new != old)
        return f"sum = edgeres_hold(sum{moves})"

    return ["", *(turn(*pair) for pair in pairwise(order))]


def _group(columns: tuple[int, ...], order: list[Signs], start: str, lines: list[str]) -> Group:
    first = start + "".join(map(_signed, order[0], _NAMES))
    signs = zip(_NAMES, zip(*order, strict=True), strict=False)
    turned = tuple(name for name, column in signs if len(set(column)) > 1)
    terms = tuple(zip(_NAMES, columns, strict=False))
    return Group(terms, first.removeprefix(" + "), turned, tuple(lines))


def _signed(sign: int, name: str) -> str:
    return f" {'+' if sign > 0 else '-'} {name}"
