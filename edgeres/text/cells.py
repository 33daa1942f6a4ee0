"""How a cell is spelled: numbers with their marks, tags and units; dates; missing values."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

# "formatted" is a number that cannot be read safely, such as (1.5) or 0x1f.
Kind = Literal["number", "stamp", "text", "formatted", "empty"]
Affix = tuple[str, str]  # what stands before and after each number of a column
BARE: Affix = ("", "")

SPACES = " '\u2019\u00a0\u202f"  # these mark thousands wherever they stand in a number
MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)"
)
_GROUPED = re.compile(rf"[-+−]?[1-9][0-9]{{0,2}}((?:[.,{SPACES}][0-9]{{3}})+)([.,][0-9]+)?")
_DIGITS = (
    r"[-+−]?(?:(?:[0-9]+(?:[.,][0-9]+|\.)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
    rf"|[1-9][0-9]{{0,2}}(?:[.,{SPACES}][0-9]{{3}}){{1,5}}(?:[.,][0-9]+)?)"
)
NUMBER = re.compile(_DIGITS)
# Arduino prints ovf for a float beyond 2^32.
MISSING = re.compile(r"|[-+]?(nan|inf|infinity)|n/?a|null|none|ovf|[-?]|#\S+[!?a]", re.I)
STAMP = re.compile(
    rf"\d{{1,4}}([-/.])(\d\d?|[a-z]{{3}})\1\d{{1,4}}|\d\d?:\d\d|\d{{4}}-\d\d$"
    rf"|([a-z]{{3,9}},? )?({MONTH}\.? +\d\d?,? \d|\d\d? {MONTH}[.,]? \d)",
    re.I,
)
_TAGS = r"(?:[^\d:=][^:=]{0,60}[:=] *){1,3}(?:[^\W\d]\w{0,20} +){0,3}[\[(]? *"
# A number with a tag before it or a unit after it: `Accel: 1.5`, `21.5 °C`, `[3`, `0.5;`.
AFFIXED = re.compile(rf"(|{_TAGS}|[\[{{($€£:=>] *)({_DIGITS})( ?[^\d.,+-][^\d]{{0,6}}2?|)")
_FORMATTED = re.compile(rf"[-+−(]?\d[\d.,{SPACES}]*[-)]?|0x[0-9a-f]+", re.I)
_BURIED = re.compile(r"[:=] *-?\d[\d.]*$|(?<![\w.])\d+\.\d+(?![\w.])")  # `3 gyro: 0.25`
_AFTER_STAMP = re.compile(r":\d\d\S* (?:.* )?(?![-+]?\d{4}$|[-+]\d\d$)-?[\d.]+$")  # no year or zone
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_LAST_NUMBER = re.compile(r"(?<![\d.])(\d+)(?:([.,])(\d*))?([eE][-+]?\d*)?$")


def kind_of(cells: Sequence[str]) -> tuple[Kind, Affix]:
    """What most of `cells` are."""
    if all(map(NUMBER.fullmatch, cells)):
        return "number", BARE
    filled = [cell for cell in cells if not MISSING.fullmatch(cell)]
    if not filled:
        return "empty", BARE
    half = len(filled) / 2
    if sum(1 for cell in filled if NUMBER.fullmatch(cell)) >= half:
        return "number", BARE
    if sum(1 for cell in filled if STAMP.match(cell)) >= half:
        buried = sum(1 for cell in filled if _AFTER_STAMP.search(cell[-80:]))
        return ("formatted" if buried > half else "stamp"), BARE
    affixed = [match for cell in filled if (match := AFFIXED.fullmatch(cell))]
    for affix, count in Counter((match[1], match[3]) for match in affixed).most_common(1):
        if count > 0.8 * len(filled) and affix != ("(", ")"):  # (1.5) may be minus 1.5
            return "number", affix
    formatted = sum(1 for cell in filled if _FORMATTED.fullmatch(cell))
    measured = sum(1 for match in affixed if not match[2].isdigit())
    buried = sum(1 for cell in set(filled) if _BURIED.search(cell[-80:]))
    return ("formatted" if max(formatted, measured, buried - 1) > half else "text"), BARE


def number_marks(cells: Sequence[str], separator: str) -> str | None:
    """The decimal mark of `cells`, then the thousands mark if that is certain; None if unclear."""
    marked = [cell for cell in cells if "," in cell or "." in cell]
    if not any("," in cell for cell in marked):
        return "."
    for cell in marked:
        if _GROUPED.fullmatch(cell) and cell.count(",") + cell.count(".") > 1:
            last = cell[max(cell.rfind("."), cell.rfind(","))]
            return ".," if (last == ".") == (cell.count(last) == 1) else ",."
    telling = [cell for cell in marked if not _THOUSANDS.fullmatch(cell)]
    if not telling and separator != ";":
        return None
    return "." if sum("," in cell for cell in telling) < len(telling) / 2 else ","


def unclear_comma(cells: Sequence[str]) -> str:
    """The message for `cells` of which `number_marks` can make nothing."""
    return (
        f"the comma in {quoted(next(cell for cell in cells if ',' in cell))} may mark decimals or "
        "thousands; write decimal points and no thousands separator"
    )


def thousands_mark(cells: Sequence[str]) -> str:
    """The mark with which whole numbers of three digits go on as 1.005 or 1,005, if they do."""
    marked = (cell for cell in cells if "." in cell or "," in cell)
    first = next(marked, "")
    grouped = _THOUSANDS.fullmatch(first) and all(map(_THOUSANDS.fullmatch, marked))
    short = (len(digits := cell.lstrip("-")) == 3 and digits.isdigit() for cell in cells)
    return first[-4] if grouped and any(short) else ""


def plain_number(cell: str, affix: Affix, marks: str) -> str:
    """A cell of numbers as Python spells them. A mark of unknown meaning is left as a comma."""
    plain = cell.strip().removeprefix(affix[0]).removesuffix(affix[1]).replace("−", "-")
    if _GROUPED.fullmatch(plain):
        plain = plain.translate(str.maketrans("", "", SPACES + marks[1:]))
    return plain.translate({ord(","): ".", ord("."): ","}) if marks[0] == "," else plain


def number(plain: str) -> float | None:
    """The value of a plain number, NaN for a word that marks a missing one, else None."""
    try:
        return None if "_" in plain else float(plain)
    except ValueError:
        return math.nan if plain and MISSING.fullmatch(plain) else None


def is_cut_short(cell: str, above: Sequence[str]) -> bool:
    """Whether a file that ends in `cell`, with no line end, was cut off inside that number.

    It was if the numbers `above` have a fixed count of decimals and it has fewer, if they all have
    an exponent and it has not, or if it has lost so many digits that it lies far below them all.
    """
    last = _LAST_NUMBER.search(cell[-40:])
    others = [match for each in above if (match := _LAST_NUMBER.search(each[-40:]))]
    if last is None or len(others) < max(4, 0.9 * len(above)):
        return False
    if all(each[4] for each in others):
        return len(last[4] or "") < min(len(each[4]) for each in others)
    fractions = [each[3] or "" for each in others]
    if len(set(map(len, fractions))) == 1 and any(each.endswith("0") for each in fractions):
        return len(last[3] or "") < len(fractions[0])
    wholes = [int(each[1]) for each in others]
    lower = int(last[1]) < min(min(wholes) / 5, 2 * min(wholes) - max(wholes))
    return not last[3] and (lower or bool(last[2]))


def quoted(text: str) -> str:
    """A piece of a user's file, short and free of control characters."""
    return repr(text if len(text) <= 40 else text[:37] + "...")
