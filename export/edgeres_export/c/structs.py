"""The C types of one header: how many bytes they take, and how their values are written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from edgeres_export.c import text
from edgeres_export.c.source import Field, Parts, structs

_BYTES = {"float": 4} | {f"{u}int{8 * n}_t": n for u in ("", "u") for n in (1, 2, 4)}
_LINE_LENGTH = 100


@dataclass(frozen=True)
class Types:
    """`aliases` are the header's typedefs of plain types, and `links` is EDGERES_LINKS."""

    parts: Parts
    aliases: Mapping[str, str]
    links: int

    def size(self, kind: str, alignment: int) -> int:
        """The bytes of a type on a chip that aligns nothing to more than `alignment`."""
        return self._measure(kind, alignment)[0]

    def size_of_fields(self, fields: Sequence[Field], alignment: int) -> tuple[int, int]:
        """The bytes of a struct, and its alignment."""
        total, widest = 0, 1
        for field in fields:
            size, needs = self._measure(field.type, alignment)
            count = self.links if field.length == "EDGERES_LINKS" else int(field.length or 1)
            total, widest = total + -total % needs + size * count, max(widest, needs)
        return total + -total % widest, widest

    def initialiser(self, kind: str, values: Mapping[str, Any], indent: int) -> str:
        """A struct's value, from those of `values` that it has members for.

        The members are named in comments, since C++11 has no designated initialisers.
        """
        items = [
            f"/* {field.name} */ {self._value(field, values[field.name], indent + 4)}"
            for field in structs(self.parts)[kind]
        ]
        return _braces(items, indent)

    def _value(self, field: Field, value: Any, indent: int) -> str:
        if field.length:
            rows = value + value[-1:] * (self.links - len(value))  # the spare ones are never read
            return _braces([self.initialiser(field.type, row, indent + 4) for row in rows], indent)
        if isinstance(value, str):
            return value
        if field.pointer:
            return "NULL"
        kind = self.aliases.get(field.type, field.type)
        if kind == "float":
            return text.number(float(value))
        return text.number(int(value)) + "u" * kind.startswith(("u", "size_t"))

    def _measure(self, kind: str, alignment: int) -> tuple[int, int]:
        if size := _BYTES.get(self.aliases.get(kind, kind)):
            return size, min(size, alignment)
        return self.size_of_fields(structs(self.parts)[kind], alignment)


def _braces(items: list[str], indent: int) -> str:
    """On one line if they fit, and else one to a line."""
    line = "{" + ", ".join(items) + "}"
    if "\n" not in line and indent + len(line) < _LINE_LENGTH - 12:
        return line
    return "{\n" + "".join(f"{' ' * (indent + 4)}{item},\n" for item in items) + " " * indent + "}"
