"""Baked signs as straight-line additions that the units share."""

from dataclasses import dataclass
from functools import lru_cache

from edgeres.core.pi import pi_signs

# Five values have 16 signed sums up to an overall sign: about as many as a layer's units can use.
_GROUP = 5

Term = tuple[int, str]  # a sign, and a value or a shared sum


@dataclass(frozen=True)
class Adders:
    """`steps` name each shared sum in the order of use; `rows` give each unit's sum of those."""

    steps: tuple[tuple[str, str], ...]
    rows: tuple[str, ...]
    additions: int


@lru_cache(maxsize=64)
def adders(units: int, columns: tuple[int, ...]) -> Adders:
    """The sums of x[columns] under the signs of π, for `units` rows."""
    names: dict[str, str] = {}

    def shared(terms: list[Term]) -> Term:
        if len(terms) == 1:
            return terms[0]
        (sign, left), (other, right) = shared(terms[:-1]), terms[-1]
        expression = f"{left} {'+' if sign == other else '-'} {right}"
        return sign, names.setdefault(expression, f"s{len(names)}")

    signs = pi_signs(units * len(columns)).reshape(units, -1).tolist()
    count = -(-len(columns) // _GROUP)
    rows: list[list[Term]] = [[] for _ in signs]
    for group in range(count):
        part = slice(group * len(columns) // count, (group + 1) * len(columns) // count)
        terms = [
            [(sign, f"x{column}") for sign, column in zip(row[part], columns[part], strict=True)]
            for row in signs
        ]
        # In sorted order, sums that start alike are made together and stay in registers.
        for column in columns[part]:
            names[f"x[{column}]"] = f"x{column}"
        for each in sorted(terms, key=lambda each: [sign * each[0][0] for sign, _ in each]):
            shared(each)
        for row, each in zip(rows, terms, strict=True):
            row.append(shared(each))
    return Adders(
        steps=tuple((name, expression) for expression, name in names.items()),
        rows=tuple(map(_sum, rows)),
        additions=len(names) - len(columns) + units * (count - 1),
    )


def _sum(terms: list[Term]) -> str:
    added_first = sorted(terms, key=lambda term: -term[0])
    text = " ".join(f"{'+' if sign > 0 else '-'} {name}" for sign, name in added_first)
    return text.removeprefix("+ ")
