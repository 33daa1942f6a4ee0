"""Columns that flag rows as faulty, and the labels "normal" and "anomaly" that come of them."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgeres.data.table import Column, Rows, Table, Words, as_numbers
from edgeres.text.cells import MISSING
from edgeres.text.columns import words_of

NORMAL, ANOMALY = "normal", "anomaly"
_BAD = (
    r"anomaly|anomalies|anomalous|abnormal|outliers?|faults?|faulty|attacks?|att flag|fail|failed"
    r"|failures?|alarms?|alerts?|defects?|defective|broken|bad|nok|unhealthy|damaged|malfunction"
)
_GOOD = r"normal|healthy|ok|okay|good|nominal"
# `machine_failure` and `fault_code` flag rows; `fault_current` measures something.
_FLAG_NAME = re.compile(
    rf"(?:^| )(?P<negated>(?:no|not|non) )?(?:is|has)?(?:(?P<bad>{_BAD})|{_GOOD})"
    r"(?: ?(?:flag|label|code|state|status|type|number|id|detected|active|present|[a-z]?\d+))*"
    r"(?P<free> free)?$"
)
_RAISED = re.compile(r"true|t|yes|y|on|x")
_LOWERED = re.compile(r"false|f|no|n|off")


def says_faulty(name: str) -> bool | None:
    """True for a name such as `is_fault`, False for `healthy`, None for one that says neither."""
    match = _FLAG_NAME.search(" ".join(words_of(name)))
    return match and bool(match["bad"]) != bool(match["negated"] or match["free"])


def is_verdict(column: Column) -> bool:
    """Whether a column flags rows, going by its name and its first values."""
    if says_faulty(column.name) is None or column.kind in ("stamp", "formatted"):
        return False
    numbers = column.numbers if column.kind == "number" else np.zeros(0)
    codes = set(numbers.tolist())
    return all(code.is_integer() for code in codes) and len(codes - {0, 1, -1}) <= len(numbers) / 16


def tells_condition(column: Column) -> bool:
    """Whether a column under any name holds words such as `NORMAL` and `BROKEN`."""
    words = set(map(str, column.cells)) if column.kind == "text" else set()
    return len(words) <= 8 and any(says_faulty(word) is not None for word in words)


def with_verdicts(rows: Rows, table: Table, positions: Sequence[int]) -> Rows:
    """`rows` labelled by the verdict columns at `positions`. One raised flag is enough."""
    flagged = np.zeros(len(rows.values), dtype=np.bool_)
    for at, cells in zip(positions, rows.verdicts, strict=True):
        flagged |= _faulty(cells.words, bool(says_faulty(table.columns[at].name)))[cells.codes]
    # An alarm that never went off does not clear what a label calls faulty.
    if rows.labels is not None:
        flagged |= np.array([bool(says_faulty(word)) for word in rows.labels.words])[
            rows.labels.codes
        ]
    elif not flagged.any() and says_faulty(table.label or ""):
        return rows
    return replace(rows, labels=Words(flagged.astype(np.int32), (NORMAL, ANOMALY)))


def _faulty(cells: Sequence[str], raised_is_faulty: bool) -> np.ndarray:
    numbers = as_numbers([cell.replace(",", ".") for cell in cells])
    # Outlier detectors write 1 for an inlier and -1 for an outlier.
    signed = set(numbers[np.isfinite(numbers)].tolist()) == {1, -1}

    def faulty(word: str, number: float) -> bool:
        if MISSING.fullmatch(word):
            return False
        if np.isfinite(number):
            return number < 0 if signed else bool(number) == raised_is_faulty
        if _RAISED.fullmatch(word) or _LOWERED.fullmatch(word):
            return bool(_RAISED.fullmatch(word)) == raised_is_faulty
        return says_faulty(word) is not False  # the name of a fault

    return np.array(list(map(faulty, map(str.lower, cells), numbers.tolist())), dtype=np.bool_)
