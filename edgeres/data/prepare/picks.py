"""Which columns are inputs, targets, labels, time or none of these."""

import re
from collections.abc import Sequence

import numpy as np

from edgeres.core.errors import DataError
from edgeres.core.limits import MAX_CHANNELS, MAX_OUTPUTS, check_limit
from edgeres.data.dataset import Layout, listing, numbered
from edgeres.data.notes import UNREAD_STAMPS, Notes
from edgeres.data.prepare.path_labels import is_path_label
from edgeres.data.prepare.roles import (
    COUNTS_UP,
    clock_columns,
    column_roles,
    counter_column,
    takes_turns,
)
from edgeres.data.prepare.verdicts import is_verdict, tells_condition
from edgeres.data.request import Request
from edgeres.data.table import Picks, Table
from edgeres.text.cells import quoted
from edgeres.text.columns import find, names_subjects, split_unit, words_of


class OtherColumnsError(DataError):
    """A file lacks channels that the model or the files before have."""


def choose(
    table: Table, request: Request, known: Layout | None, unlabelled: bool, notes: Notes
) -> tuple[Picks, Layout]:
    """The columns to load from `table`, and its layout.

    `known` is the layout of the model or of the files before. `unlabelled` says that the file's
    path gives it no class.
    """
    columns = table.columns
    roles = column_roles(table)
    targets = _targets(table, request, known)
    label = _label(table, request, known, roles, targets, unlabelled)
    ids = _ids(table, request, known, roles, label)
    subject = _subject(table, request, roles, label)
    ids += [subject] if subject is not None and subject not in ids else []
    forecast = request.needs.own_past or bool(known and set(known.targets) & {*known.channels})
    taken = {label, *ids, *(() if forecast else targets)}
    free = [at for at, column in enumerate(columns) if at not in taken and column.kind == "number"]
    channels = [at for at in free if at not in roles]

    if request.columns:
        channels = [_position(name, table, "--columns") for name in request.columns]
        if len(set(channels)) < len(channels):
            raise DataError(f"{table.file}: --columns names one column twice")
        if known is not None and known.named:  # the model's own names keep the model's order
            found = [find(name, [columns[at].name for at in channels]) for name in known.channels]
            if set(found) == set(range(len(channels))):
                channels = [channels[at] for at in found if at is not None]
        if not forecast and set(targets) & set(channels):
            raise DataError(
                f"{table.file}: {_names(table, sorted(set(targets) & set(channels)))} cannot be "
                "both an input and a target; mend --columns, or use --task forecast"
            )
        if label in channels:
            raise DataError(f"{table.file}: the label column cannot be an input; mend --columns")
    elif known is not None:
        channels = _matched(
            table, known, channels, [at for at in free if roles.get(at) == COUNTS_UP]
        )
    else:
        channels = channels or [at for at in free if roles[at] == COUNTS_UP][-1:]
        formatted = (at for at, each in enumerate(columns) if each.kind == "formatted")
        _require_numbers(table, [at for at in formatted if at not in taken and at not in roles])
    if forecast and (request.columns or known is None):
        channels += [at for at in targets if at not in channels]
    if not channels:
        raise DataError(
            f"{table.file} has no column of measurements among {_names(table)}; "
            "name the inputs with --columns"
        )
    if known is not None and len(channels) != len(known.channels):
        raise DataError(
            f"{table.file} has {len(channels)} channels ({_names(table, channels)}) where "
            f"{len(known.channels)} are needed ({listing(known.channels)}); "
            "pick them, in order, with --columns"
        )
    check_limit(len(channels), MAX_CHANNELS, f"channels in {table.file}")
    check_limit(len(targets), MAX_OUTPUTS, "targets")
    _require_numbers(table, [*channels, *targets])

    verdicts = [at for at in _verdicts(table, request, label) if at not in channels]
    used = {*channels, *targets, label, *ids, *verdicts}
    if not ids and not request.columns:
        _refuse_turns(table, [at for at in range(max(channels)) if at not in used])
    spare = {at: kind for at, kind in roles.items() if at not in used}
    clock = clock_columns(table, spare)
    if not clock and "time" in spare.values():
        notes.add(UNREAD_STAMPS, table.file)
    counter = () if clock or ids or label is None else counter_column(table, spare)
    for at, column in enumerate(columns):
        shown = table.title(at)
        if at in clock:
            notes.add("Time", shown)
        elif at in verdicts:
            notes.add("Labelled normal or anomaly by", shown)
        elif at == label and column.kind != "empty":
            notes.add("Labels", shown)
        elif at in ids:
            notes.add("Recording ids", shown)
        elif at not in used:
            reason = roles.get(at) or {"number": "not asked for"}.get(column.kind, column.kind)
            notes.add("Left out", f"{shown} ({reason})")

    # Columns that were picked by their number keep it, so that the same file can be read again.
    numbered_label = label is not None and columns[label].kind == "number"
    named = table.named or bool(request.columns or request.targets) or numbered_label
    names = tuple(columns[at].name for at in channels)
    layout = Layout(
        names if named else numbered(len(channels)),
        tuple(columns[at].name for at in targets),
        label=None if label is None or verdicts else columns[label].name,
        named=named,
        recording=None if request.recording is None else columns[ids[0]].name,
    )
    picks = Picks(
        tuple(channels),
        tuple(targets),
        clock or counter,
        label,
        tuple(ids),
        tuple(verdicts),
        subject,
        targets_optional=request.like is not None,
        counted=bool(counter),
    )
    return picks, layout


def _targets(table: Table, request: Request, known: Layout | None) -> list[int]:
    header = [column.name for column in table.columns]
    if request.targets:
        return [_position(name, table, "--predict") for name in request.targets]
    if request.like is not None:
        found = [find(name, header) for name in request.like.targets]
        present = [at for at in found if at is not None and table.columns[at].kind == "number"]
        return present if len(present) == len(found) else []
    if known is not None or table.targets:
        names = table.targets if known is None else known.targets
        return [_position(name, table, "--predict") for name in names]
    at = find("target", header)
    if request.needs.targets and at is None:
        raise DataError(
            f"{table.file}: name the column to predict with --predict; it has {_names(table)}"
        )
    if at is None or (request.task and not request.needs.targets):
        return []
    numbers = table.columns[at].numbers
    return [at] if request.task or (numbers != np.rint(numbers)).any() else []


def _label(
    table: Table,
    request: Request,
    known: Layout | None,
    roles: dict[int, str],
    targets: Sequence[int],
    unlabelled: bool,
) -> int | None:
    header = [column.name for column in table.columns]
    if request.label and table.label is not None and table.case and not table.named:
        return None  # a window has got its label from its row
    if request.label and is_path_label(request.label) and find(request.label, header) is None:
        return None
    if request.label is not None:
        return _position(request.label, table, "--label")
    if (
        known is not None
        and known.label
        and (table.named or known.named)
        and (at := find(known.label, header)) is not None
    ):
        return at
    if targets or not request.needs.labels:
        return None
    inputs = [find(name, header) for name in request.columns or (known.channels if known else ())]
    named = [at for at, kind in roles.items() if kind == "label" and at not in inputs]
    if named:  # `label` before `activity`, and words before their numbers
        return min(
            named,
            key=lambda at: ("label" not in header[at].lower(), table.columns[at].kind != "text"),
        )
    if (at := find("target", header)) is not None and at not in inputs:
        numbers = table.columns[at].numbers
        if (numbers == np.rint(numbers)).all():
            return at
    if request.needs.conditions:
        for at, column in enumerate(table.columns):
            worded = at not in roles and tells_condition(column)
            if at not in inputs and (worded or words_of(column.name) == ("ground", "truth")):
                return at
    free = (at for at, each in enumerate(table.columns) if at not in roles or is_verdict(each))
    texts = [at for at in free if table.columns[at].kind == "text"]
    if len(texts) == 1 and unlabelled and known is None and request.needs.classes:
        cells = table.columns[texts[0]].cells
        return texts[0] if len(set(cells)) <= len(cells) / 4 else None
    return None


def _verdicts(table: Table, request: Request, label: int | None) -> list[int]:
    """The columns that flag faulty rows, unless the user has said where the labels are."""
    remembered = request.like and request.like.label
    chosen = request.label or (remembered and (is_path_label(remembered) or label is not None))
    if chosen or not request.needs.conditions or not table.named:
        return []
    return [at for at, column in enumerate(table.columns) if is_verdict(column)]


def _subject(
    table: Table, request: Request, roles: dict[int, str], label: int | None
) -> int | None:
    header = [column.name for column in table.columns]
    choice = request.subject_choice
    if choice is None:
        inputs = {find(name, header) for name in request.wanted}
        people = (
            at for at, kind in roles.items() if kind == "recording" and names_subjects(header[at])
        )
        return next((at for at in people if at != label and at not in inputs), None)
    at = find(choice, header)
    if (
        at is None
        and request.subject
        and choice != "none"
        and not is_path_label(choice)
        and table.subject is None
    ):
        at = _position(choice, table, "--subject")
    if at is not None and at == label:
        raise DataError(f"{table.file}: {header[at]} cannot be both the label and the subject")
    return at


def _ids(
    table: Table, request: Request, known: Layout | None, roles: dict[int, str], label: int | None
) -> list[int]:
    header = [column.name for column in table.columns]
    if request.recording is not None:
        return [_position(request.recording, table, "--recording")]
    if known is not None and known.recording and (at := find(known.recording, header)) is not None:
        return [at]
    ids = [at for at, kind in roles.items() if kind == "recording" and at != label]
    inputs = request.columns or (known.channels if known and known.named else ())
    return [at for at in ids if all(find(name, header) != at for name in inputs)]


def _matched(table: Table, known: Layout, plain: list[int], counting: list[int]) -> list[int]:
    """The channels of `known` in `table`: by name if both have names, else by position."""
    header = [column.name for column in table.columns]
    found = [find(name, header) for name in known.channels]
    if known.named and None not in found and len(set(found)) == len(found):
        return [at for at in found if at is not None]
    if not (known.named and table.named):
        # A channel that happens to rise steadily is a channel all the same.
        return plain if len(plain) >= len(known.channels) else sorted(plain + counting)
    missing = [
        name
        for name, at in zip(known.channels, found, strict=True)
        if at is None or found.count(at) > 1
    ]
    stems = {split_unit(name)[0] for name in header}
    units = " (the units differ)" if any(split_unit(name)[0] in stems for name in missing) else ""
    # Renaming would stack the rows of another sensor into these channels.
    advice = (
        "Convert them, or if the files are of several sensors, name those of one take alike but "
        "for the sensor: acc_01.csv, gyro_01.csv"
        if units
        else "If it has that sensor under other names, give those in order with --columns"
    )
    raise OtherColumnsError(
        f"{table.file} lacks the column {listing(missing)}{units}; it has {_names(table)}. {advice}"
    )


def _position(name: str, table: Table, option: str) -> int:
    """The column that a user means by a name, or by a number from 1."""
    at = find(name, [column.name for column in table.columns])
    if at is None and name.isdecimal() and len(name) < 9 and 1 <= int(name) <= len(table.columns):
        at = int(name) - 1
    if at is None:
        raise DataError(f"{table.file} has no column {name!r} for {option}; it has {_names(table)}")
    return at


def _require_numbers(table: Table, positions: Sequence[int]) -> None:
    for column in (table.columns[at] for at in positions):
        if column.kind != "number":
            cells = [str(cell) for cell in column.cells if cell]
            example = max(cells, key=lambda cell: len(re.sub(r"^-|\d", "", cell)), default="")
            if not example:
                raise DataError(f"{table.file}: the column {column.name} holds no values")
            raise DataError(
                f"{table.file}: the column {column.name} holds values such as {quoted(example)}; "
                "save it as plain numbers, without units or thousands separators, or leave it out "
                "with --columns"
            )


def _refuse_turns(table: Table, positions: Sequence[int]) -> None:
    for column in (table.columns[at] for at in positions):
        if column.kind == "text" and takes_turns(column):
            raise DataError(
                f"{table.file}: rows of {listing(dict.fromkeys(column.cells), 4)} take turns; "
                "save the values of one moment in one row, or read them as separate recordings "
                f"with --recording {column.name}"
            )


def _names(table: Table, positions: Sequence[int] | None = None) -> str:
    chosen = range(len(table.columns)) if positions is None else positions
    names = (table.columns[at].name for at in chosen)
    return listing((name if name.isprintable() else quoted(name) for name in names), 20)
