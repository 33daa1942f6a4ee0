"""Names, text and numbers as C source. Users' text goes into string literals and nowhere else."""

import re
from collections.abc import Iterable

import numpy as np

from edgeres.core.errors import ExportError

# C99 tells names apart by 63 characters, and the longest suffix takes 20.
MAX_NAME_LENGTH = 40
_LINE_LENGTH = 100

# A header of one of these names would hide the system's from every file that includes it.
_SYSTEM_HEADERS = re.compile(
    r"assert|complex|ctype|errno|fenv|float|inttypes|iso646|limits|locale|math|setjmp|signal"
    r"|std(align|arg|atomic|bool|def|int|io|lib|noreturn)|strings?|tgmath|threads|time|uchar"
    r"|wchar|wctype|alloca|endian|features|unistd|arduino|arm_acle",
    re.IGNORECASE,
)


def check_name(name: str) -> None:
    """Refuse a `name` that cannot be both the header's file name and its prefix."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        reason = "it must start with a letter and hold only ASCII letters, digits and underscores"
    elif "__" in name + "_":
        reason = "it would give names with two underscores in a row, which C++ reserves"
    elif len(name) > MAX_NAME_LENGTH:
        reason = f"it is longer than {MAX_NAME_LENGTH} characters"
    elif _SYSTEM_HEADERS.fullmatch(name):
        reason = f"{name}.h would hide the system header of that name"
    else:
        return
    raise ExportError(f"{name!r} cannot name a C header: {reason}. Try a name like gesture_model")


def string(text: str) -> str:
    """A literal of `text` in UTF-8, written in ASCII, with no trigraph and no comment mark."""

    def escape(match: re.Match[bytes]) -> bytes:
        return b"\\%03o" % match[0][0]

    special = rb'[^ -~]|["\\?]|(?<=[*/])[*/]'
    return '"' + re.sub(special, escape, text.encode(errors="replace")).decode() + '"'


def number(value: float | np.number) -> str:
    """An integer, or the shortest float literal that gives the same float32."""
    if isinstance(value, int | np.integer):
        # The literal 2147483648 has no signed 32-bit type to be negated in.
        return "(-2147483647 - 1)" if value == -(2**31) else str(value)
    largest = float(np.finfo(np.float32).max)
    return str(np.float32(min(max(float(value), -largest), largest))) + "f"


def numbers(values: Iterable[float], indent: int = 4) -> str:
    """The lines of an array's initialiser, in columns."""
    items = [number(value) + "," for value in values]
    width = max(map(len, items))
    count = (_LINE_LENGTH + 1 - indent) // (width + 1)
    rows = (items[first : first + count] for first in range(0, len(items), count))
    return "\n".join(" " * indent + " ".join(item.rjust(width) for item in row) for row in rows)
