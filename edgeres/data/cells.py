"""How the cells of a text table are spelled: their kind, decimal mark, thousands and units."""

import re
from collections import Counter
from collections.abc import Sequence

from edgeres.core.errors import DataError
from edgeres.data.notes import quoted
from edgeres.data.table import Column, Kind

Affix = tuple[str, str]  # what stands before and after each number of a column

_SPACES = " '\u2019\u00a0\u202f"  # these mark thousands wherever they stand in a number
_GROUPED = re.compile(rf"[-+−]?[1-9][0-9]{{0,2}}((?:[.,{_SPACES}][0-9]{{3}})+)([.,][0-9]+)?")
_DIGITS = (
    r"[-+−]?(?:(?:[0-9]+(?:[.,][0-9]+|\.)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
    rf"|[1-9][0-9]{{0,2}}(?:[.,{_SPACES}][0-9]{{3}}){{1,5}}(?:[.,][0-9]+)?)"
)
NUMBER = re.compile(_DIGITS)
MISSING = re.compile(r"|[-+]?(nan|inf|infinity)|n/?a|null|none|ovf|[-?]|#\S+[!?a]", re.I)
STAMP = re.compile(
    r"\d{1,4}([-/.])(\d\d?|[a-z]{3})\1\d{1,4}|\d\d?:\d\d|\d\d? [a-z]{3,9},? \d{4}"
    r"|([a-z]{3},? )?([a-z]{3,9} \d\d?,? \d|\d\d? [a-z]{3} \d)|\d{4}-\d\d$",
    re.I,
)
# A number with a tag before it or a unit after it: `Accel: 1.5`, `21.5 °C`, `[3`, `0.5;`.
AFFIXED = re.compile(rf"([^\d:=]*[:=] *|[\[($€£] *|)({_DIGITS})( ?[^\d.,+-][^\d]{{0,6}}2?|)")
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0\d|1[0-2])[0-3]\d(\d{4}|\d{6})?")
_FORMATTED = re.compile(rf"[-+−(]?\d[\d.,{_SPACES}]*[-)]?|0x[0-9a-f]+", re.I)
_BURIED = re.compile(r"[:=] *-?\d[\d.]*$|(?<![\w.])\d+\.\d+(?![\w.])")  # `I (120) imu: 0.25`
_AFTER_STAMP = re.compile(r":\d\d\S* (?:.* )?(?![-+]?\d{4}$|[-+]\d\d$)-?[\d.]+$")  # no year or zone
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


def kind_of(cells: Sequence[str]) -> tuple[Kind, Affix]:
    """What most of `cells` are."""
    if all(map(NUMBER.fullmatch, cells)):
        return "number", ("", "")
    filled = [cell for cell in cells if not MISSING.fullmatch(cell)]
    if not filled:
        return "empty", ("", "")
    half = len(filled) / 2
    if sum(1 for cell in filled if NUMBER.fullmatch(cell)) >= half:
        return "number", ("", "")
    if sum(1 for cell in filled if STAMP.match(cell)) >= half:
        buried = sum(1 for cell in filled if _AFTER_STAMP.search(cell[-80:]))
        return ("formatted" if buried > half else "stamp"), ("", "")
    affixed = [match for cell in filled if (match := AFFIXED.fullmatch(cell))]
    for affix, count in Counter((match[1], match[3]) for match in affixed).most_common(1):
        if count > 0.8 * len(filled) and affix != ("(", ")"):  # (1.5) may be minus 1.5
            return "number", affix
    formatted = sum(1 for cell in filled if _FORMATTED.fullmatch(cell))
    measured = sum(1 for match in affixed if not match[2].isdigit())
    buried = sum(1 for cell in set(filled) if _BURIED.search(cell[-80:]))
    return ("formatted" if max(formatted, measured, buried - 1) > half else "text"), ("", "")


def number_marks(cells: Sequence[str], separator: str, file: str) -> str:
    """The decimal mark of a file's numbers, and after it the thousands mark if one is certain."""
    marked = [cell for cell in cells if "," in cell or "." in cell]
    if not any("," in cell for cell in marked):
        return "."
    for cell in marked:
        if "," in cell and "." in cell and _GROUPED.fullmatch(cell):
            return ".," if cell.rfind(".") > cell.rfind(",") else ",."
    telling = [cell for cell in marked if not _THOUSANDS.fullmatch(cell)]
    if not telling and separator != ";":
        example = next(cell for cell in marked if "," in cell)
        raise DataError(
            f"{file}: the comma in {quoted(example)} may mark decimals or thousands; "
            "save the file with decimal points and no thousands separator"
        )
    return "." if sum("," in cell for cell in telling) < len(telling) / 2 else ","


def column_of(name: str, kind: Kind, cells: Sequence[str], affix: Affix, marks: str) -> Column:
    """The column that starts with `cells`."""
    if kind == "empty":  # a sparse column may have escaped the sample
        kind = kind_of(cells)[0]
    if kind != "number":
        return Column(name, kind, cells)
    if "date" in name.lower() and all(map(_COMPACT_DATE.fullmatch, cells)):
        return Column(name, "stamp", cells)
    if len(marks) == 1 and _has_thousands(cells):
        return Column(name, "formatted", cells)
    plain = cells
    if any(affix) or marks != "." or re.search(f"[,−{_SPACES}]", "".join(cells)):
        plain = [plain_number(cell, affix, marks) for cell in cells]
        if sum("," in cell for cell in plain) > len(cells) / 2:
            return Column(name, "formatted", cells)
    return Column(name, kind, plain)


def plain_number(cell: str, affix: Affix, marks: str) -> str:
    """A cell of numbers as Python spells them. A mark of unknown meaning is left as a comma."""
    plain = cell.strip().removeprefix(affix[0]).removesuffix(affix[1]).replace("−", "-")
    if _GROUPED.fullmatch(plain):
        plain = plain.translate(str.maketrans("", "", _SPACES + marks[1:]))
    return plain.translate({ord(","): ".", ord("."): ","}) if marks[0] == "," else plain


def _has_thousands(cells: Sequence[str]) -> bool:
    """Whether whole numbers of three digits go on as 1.005 or 1,005."""
    marked = (cell for cell in cells if "." in cell or "," in cell)
    return (
        bool(_THOUSANDS.fullmatch(next(marked, "")))
        and all(map(_THOUSANDS.fullmatch, marked))
        and any(len(digits := cell.lstrip("-")) == 3 and digits.isdigit() for cell in cells)
    )
