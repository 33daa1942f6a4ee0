"""Who was recorded, as far as the paths of files tell."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from edgeres.core.errors import DataError
from edgeres.data.prepare.path_labels import (
    OCCASION,
    SHORT_SUBJECT,
    SUBJECT,
    is_path_label,
    label_key,
    name_field,
    split_side,
    without_serial,
)
from edgeres.data.prepare.takes import Take

Names = Sequence[str | None]


def path_subjects(takes: Sequence[Take], labels: Names, choice: str | None) -> tuple[Names, str]:
    """The subject of each take, or None for all; and where they come from.

    `labels` are the classes that the paths give, which are never taken for subjects.
    """
    nobody = [None] * len(takes), ""
    if not takes or (choice and not is_path_label(choice)):
        return nobody
    if choice and choice.startswith("file"):
        stems = [each.stem for each in takes]
        bare = [
            name_field(each, choice) if ":" in choice else without_serial(each) for each in stems
        ]
        return [name or stem for name, stem in zip(bare, stems, strict=True)], "the file names"
    chains = [
        [
            name
            for name in take.folders
            if name and not split_side([name]) and label_key(name) != label_key(label or "")
        ]
        for take, label in zip(takes, labels, strict=True)
    ]
    if found := _matching(chains, re.Pattern.fullmatch):
        return found, "the folder names"
    levels = [level for level in zip(*chains, strict=False) if len(set(level)) > 1]
    if choice:
        if not all(chains):
            raise DataError(
                f"{takes[chains.index([])].sources[0].name} lies in no folder but that of its "
                "class; give --subject a column, or file"
            )
        return levels[0] if levels else [chain[-1] for chain in chains], "the folder names"
    for level in levels:
        if not any(map(OCCASION.fullmatch, level)) and _repeats_classes(level, labels):
            return level, "the folder names"
    found = _matching([[each.stem] for each in takes], re.Pattern.search)
    if found and len(set(zip(found, labels, strict=True))) > len(set(labels)):
        return found, "the file names"
    return nobody


def _matching(
    chains: Sequence[Sequence[str]], test: Callable[[re.Pattern[str], str], re.Match[str] | None]
) -> list[str]:
    """Of each chain, a name such as subject7, else such as S07; none unless all have one."""
    for pattern in (SUBJECT, SHORT_SUBJECT):
        found = [
            next((m[0] for name in chain if (m := test(pattern, name))), "") for chain in chains
        ]
        if all(found):
            return found
    return []


def _repeats_classes(level: Sequence[str], labels: Names) -> bool:
    """Whether most folders of a level hold several classes, as alice/ and bob/ do."""
    classes = defaultdict(set)
    for name, label in zip(level, labels, strict=True):
        classes[name].add(label)
    return sum(len(each - {None}) > 1 for each in classes.values()) >= max(1, len(classes) / 2)
