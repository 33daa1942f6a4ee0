"""The runtime's C files as one text, without the parts that a model does not use."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import TypeAlias

Parts: TypeAlias = frozenset[str]  # the switches of runtime/parts.h that are on, less their prefix

_SWITCH = "EDGERES_WITH_"
_SUPPLIED = "runtime/config.h"  # an exported header defines all of this itself
_GUARD = re.compile(r"#ifndef (EDGERES_\w+_H)\n#define \1\n(.*)#endif\n$", re.DOTALL)
_TITLE = re.compile(r"/\* ----.*?\*/\n", re.DOTALL)
_FIELD = re.compile(r"^    (?:const )?(\w+) (\*?)(\w+)(?:\[(\w+)\])?;", re.MULTILINE)


@dataclass(frozen=True)
class Field:
    """A member of a C struct. `length` is that of an array, as it is written."""

    type: str
    name: str
    length: str = ""
    pointer: bool = False


def read(path: str) -> str:
    return (files("edgeres_firmware") / path).read_text(encoding="ascii")


def settle(chosen: Mapping[str, bool]) -> Parts:
    """The parts that are `chosen`, and those that follow from them."""
    switches, rules = _switches()
    if chosen.keys() != switches:
        raise KeyError(f"runtime/parts.h and the exporter differ in {chosen.keys() ^ switches}")
    return _with_consequences(frozenset(name for name, on in chosen.items() if on), rules)


def expand(path: str, parts: Parts) -> str:
    """The text of a file with what it includes, each once, and every switch settled."""
    text = re.sub(r"\n{3,}", "\n\n", "".join(_expand(path, parts, {_SUPPLIED}, outermost=True)))
    return text.replace("\n\n#endif\n", "\n#endif\n")


@cache
def structs(parts: Parts) -> Mapping[str, tuple[Field, ...]]:
    """The members of each struct in runtime/model.h, in order."""
    text = "".join(_settled(read("runtime/model.h"), parts))
    return {
        name: tuple(
            Field(kind, member, length, bool(star))
            for kind, star, member, length in _FIELD.findall(body)
        )
        for body, name in re.findall(r"typedef struct \w* ?\{\n(.*?)\} (\w+);", text, re.DOTALL)
    }


@cache
def _switches() -> tuple[frozenset[str], tuple[tuple[str, str], ...]]:
    """The switches that must be chosen, and the rule for each of the others."""
    text = read("runtime/parts.h")
    free = frozenset(re.findall(rf"#ifndef {_SWITCH}(\w+)", text))
    defined = re.findall(rf"#define {_SWITCH}(\w+) (.*)", text)
    return free, tuple((name, rule) for name, rule in defined if name not in free)


@cache
def _with_consequences(parts: Parts, rules: tuple[tuple[str, str], ...]) -> Parts:
    for name, rule in rules:
        parts |= {name} if _holds(rule, parts) else set()
    return parts


def _holds(condition: str, parts: Parts) -> bool:
    """The value of switches joined by !, &&, || and brackets."""
    free, rules = _switches()

    def switch(match: re.Match[str]) -> str:
        if match[1] not in free and match[1] not in dict(rules):
            raise KeyError(f"{match[0]} is not in runtime/parts.h")
        return "01"[match[1] in parts]

    def flat(match: re.Match[str]) -> str:
        truth = {"1": True, "0": False, "!1": False, "!0": True}
        options = (each.split("&&") for each in match[1].split("||"))
        return "01"[any(all(truth[term] for term in terms) for terms in options)]

    text = "(" + re.sub(rf"{_SWITCH}(\w+)", switch, condition).replace(" ", "") + ")"
    while "(" in text:
        text = re.sub(r"\(([^()]*)\)", flat, text)
    return text == "1"


def _settled(text: str, parts: Parts) -> Iterator[str]:
    """The lines that remain. A condition that is on no switch is left to the compiler."""
    # For each open #if: None if it is the compiler's, or else whether each branch so far was taken.
    opened: list[list[bool] | None] = []
    for line in text.splitlines(keepends=True):
        word, _, condition = line.split("/*")[0].strip().partition(" ")
        if word in ("#if", "#ifdef", "#ifndef"):
            opened.append([] if _SWITCH in condition else None)
        branches = opened[-1] if opened else None
        if word == "#endif":
            opened.pop()
        if branches is not None and word in ("#if", "#elif", "#else"):
            branches.append(not any(branches) and (word == "#else" or _holds(condition, parts)))
        elif (branches is None or word != "#endif") and all(each[-1] for each in opened if each):
            yield line


def _expand(path: str, parts: Parts, seen: set[str], outermost: bool = False) -> Iterator[str]:
    """A file's title is held back until its own code, which follows what it includes."""
    text = read(path) if outermost else _GUARD.sub(r"\2", read(path))
    title = titled[0] if (titled := _TITLE.match(text)) else ""
    for line in _settled(text.removeprefix(title), parts):
        if included := re.match(r'#include "(.+)"', line):
            inner = posixpath.normpath(posixpath.join(posixpath.dirname(path), included[1]))
            if inner not in seen:
                seen.add(inner)
                yield from _expand(inner, parts, seen)
            continue
        if title and line.strip():
            yield f"\n{title}\n"
            title = ""
        yield line
