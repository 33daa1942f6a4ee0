"""What the paths of files say: the class of each, and its side of a train/test split."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

from edgeres.data.dataset import Part, listing
from edgeres.data.prepare.takes import Take
from edgeres.data.prepare.verdicts import says_faulty
from edgeres.text.columns import PERSON, words_of

_CHOICES = re.compile(r"folder|top-folder|file(:[1-9]\d?)?")
_DATE = re.compile(
    r"(?<!\d)(?:(?:19|20)\d\d([-_.]?)[01]\d\1[0-3]\d|[0-3]\d([-_.])[0-3]\d\2(?:19|20)\d\d)"
    r"(?:(?:[T_ -]|_-_| at )?[0-2]?\d(?:[-_.:h]?[0-5]\d){1,2}(?:[.,_-]\d{1,6}(?!\d))?Z?)?(?!\d)"
    r"|(?<![\da-zA-Z])1\d{9}(?:\d{3})?(?![\da-zA-Z])"
)
# What an app adds beside the date: the device's address, the rate and a version.
_DEVICE = re.compile(
    r"(?<![^\W_])(?:(?=[A-F]*\d|[A-F]{12})[0-9A-F]{8,}|\d[\d.]* ?Hz|v?\d+(?:\.\d+)+)(?![^\W_])"
)
SUBJECT = re.compile(rf"(?<![^\W_])(?:{PERSON}|sub)(?:[ _-]?\d+|[ _-][a-z](?![^\W_]))", re.I)
SHORT_SUBJECT = re.compile(r"(?<![^\W_])[SPU]\d{1,4}(?![^\W_])", re.I)  # it may be a class too
_FIELD_BREAK = re.compile(r"[_ .-]+")
_FEW_CLASSES = 12
SAME_LABEL = "Labels taken as one"
_PART = re.compile(r"(?:^|(?<=[_. -]))(train|test|val)(?:ing|id|idation)?$|^(train|test)_", re.I)
_SERIAL = re.compile(r"^[\d_ -]+(?=[^\W\d])|(?:[\d_ ()-]|(?<=\d)T(?=\d)|(?<=[ (])copy)+$")
# Folders and files that are named after who or when, not what.
OCCASION = re.compile(
    r"(subject|subj|user|person|participant|session|day|trial|take|rec|recording|log|data|sample)"
    r"[ _-]?\d+|\d{4}-?\d\d-?\d\d.*",
    re.I,
)
# Words that tell when, or which one, and nothing of what was going on.
_BOOKKEEPING = re.compile(
    r".|(?=.*\d)([0-9a-f]+|[0-9tz]+|[a-z]{0,2}\d+[a-z]{0,2}|(?=.*\d[a-z]+\d).*)|am|pm|utc|copy"
    r"|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|(nov|dec)(ember)?|(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?"
    r"|today|yesterday|morning|afternoon|evening|night|day|week|month|year|shift|part|batch"
    r"|session|trial|take|rec|recording|logs?|data|datalog|sample|export|file|serial|unit|device"
)


@dataclass(frozen=True)
class Naming:
    labels: Sequence[str | None]
    parts: Sequence[Part | None]
    origin: str  # "folder names" or "file names"
    weak: bool = False  # the names are all alike, or differ only in a number
    doubt: str | None = None  # why the user has to say, if the labels are needed


def is_path_label(choice: str | None) -> bool:
    """Whether --label points at a part of the path, not at a column."""
    return bool(choice and _CHOICES.fullmatch(choice))


def name_takes(
    takes: Sequence[Take], choice: str | None, classes: Sequence[str], subject: str | None
) -> Naming:
    """Label `takes` as the user's `choice` says, else so as to give a model's `classes`.

    `subject` is what the user has said of the subjects.
    """
    if not takes:
        return Naming((), (), "file names", weak=True)
    undated = _undated([each.stem for each in takes])
    if choice != "file":
        undated = _without_subjects(undated)
    folders = sorted({name for each in takes for name in each.folders if _DATE.search(name)})
    plain = {name: bare or name for name, bare in zip(folders, _undated(folders), strict=True)}
    paths = [
        [
            unicodedata.normalize("NFC", name)
            for name in (*(plain.get(name, name) for name in each.folders), stem.split(".")[0])
        ]
        for each, stem in zip(takes, undated, strict=True)
    ]
    parts = [split_side([*each.folders, each.stem]) for each in takes]
    # A lone `train` among other names is a class: bus, car, train.
    if {"train", "test"} <= set(parts) or len({*parts}) == 1:
        paths = [
            [_PART.sub("", name).strip("_- ") if _PART.search(name) else name for name in path]
            for path in paths
        ]
    else:
        parts = [None] * len(takes)
    stems = [path[-1] for path in paths]
    chains = [[name for name in path[:-1] if name] for path in paths]
    while all(len(chain) > 1 for chain in chains) and len({chain[0] for chain in chains}) == 1:
        chains = [chain[1:] for chain in chains]
    telling = [
        [name for name in chain if not (OCCASION.fullmatch(name) or SUBJECT.fullmatch(name))]
        or [""]
        for chain in chains
    ]
    telling = _without_short_subjects(telling, stems)
    inner = [chain[-1] for chain in telling]
    outer = [chain[0] for chain in telling]
    # In label.anything.csv the label is given whole, with any number in it.
    dotted = all("." in stem for stem in undated) and len(set(stems)) < len(stems)
    bare = list(stems) if dotted else [_SERIAL.sub("", stem) for stem in stems]

    def naming(labels: Sequence[str], weak: bool = False, doubt: str | None = None) -> Naming:
        origin = "file names" if labels is stems or labels is bare else "folder names"
        return Naming([label or None for label in labels], parts, origin, weak, doubt)

    holders = [chain[-1] if chain else "" for chain in chains]
    if choice == "file":
        return naming(bare if _numbered_takes(stems, bare) else stems)
    if choice and choice.startswith("file:") and is_path_label(choice):
        fields = [name_field(each.stem, choice) for each in takes]
        return replace(naming(fields), origin="file names")
    if is_path_label(choice):
        return naming(holders if choice == "folder" else [(chain or [""])[0] for chain in chains])
    if classes:
        known = {label_key(name) for name in classes}
        # 001.csv in walk/ is a walk; 1.csv in a folder of no class may be of the class 1.
        options = [inner, outer, holders, stems, bare]
        hits = [sum(label_key(label) in known for label in option) for option in options]
        if max(hits):
            return naming(options[hits.index(max(hits))])

    if len(set(inner)) > 1:
        loose = len(set(outer)) == 1  # some files lie beside the folders of the classes
        if loose:
            return naming(
                [
                    chain[1] if len(chain) > 1 else name
                    for chain, name in zip(telling, bare, strict=True)
                ]
            )
        if inner != outer and len(set(zip(outer, inner, strict=True))) > len(set(inner)):
            if subject in ("folder", "top-folder"):
                return naming(inner)
            doubt = (
                f"the classes may be {listing(sorted(set(outer)), 3)} or "
                f"{listing(sorted(set(inner)), 3)}; say which with --label top-folder or "
                "--label folder"
            )
            return naming(outer, doubt=doubt)
        return naming(outer)
    if len(set(bare)) > 1:
        labels = bare if _numbered_takes(stems, bare) else stems
        return naming(labels, doubt=_crossed_fields(labels, takes))
    if len(set(holders)) > 1 and len(set(stems)) < len(stems):
        return naming(holders, weak=True)
    if not bare[0] and (classes or len(set(stems)) == 1 or stems[0].startswith("00")):
        return naming(inner, weak=True)
    return naming(stems, weak=True)


def only_conditions(naming: Naming, classes: Sequence[str]) -> Naming:
    """`naming` for a detector: names that differ only in dates or serial numbers are no labels."""
    names = {label for label in naming.labels if label}
    known = {label_key(name) for name in classes}
    if any(says_faulty(name) is not None or label_key(name) in known for name in names):
        return replace(naming, weak=False)
    if names == {"0", "1"} and naming.origin == "folder names":
        return naming
    gists = {_gist(label or "") for label in naming.labels}
    return replace(naming, weak=True) if len(gists - {()}) < 2 else naming


def name_field(stem: str, choice: str) -> str:
    """The field of a file's name that a `choice` such as file:2 means."""
    at = int(choice.partition(":")[2])
    return "".join(_FIELD_BREAK.split(stem)[at - 1 : at])


def without_serial(stem: str) -> str:
    return _SERIAL.sub("", stem)


def _without_subjects(stems: list[str]) -> list[str]:
    """walk_subject3_02 and walk_S03_02 as walk_02, if the rest tells several classes."""
    for pattern in (SUBJECT, SHORT_SUBJECT):
        if all(map(pattern.search, stems)):
            rest = [
                re.sub(r"([_ -])[_ -]+", r"\1", pattern.sub("", each)).strip("_ -")
                for each in stems
            ]
            if len({_gist(each) for each in rest} - {()}) > 1:
                return rest
    return stems


def _without_short_subjects(chains: list[list[str]], stems: Sequence[str]) -> list[list[str]]:
    """Folders such as S01 are people if other folders, or names that all share, tell classes."""
    if not all(any(map(SHORT_SUBJECT.fullmatch, chain)) for chain in chains):
        return chains
    rest = [
        [name for name in chain if not SHORT_SUBJECT.fullmatch(name)] or [""] for chain in chains
    ]
    gists = [_gist(stem) for stem in stems]
    shared = len({(*chain, gist) for chain, gist in zip(chains, gists, strict=True)}) > len(
        {*gists}
    )
    return (
        rest
        if len({each[-1] for each in rest}) > 1 or (shared and len({*gists} - {()}) > 1)
        else chains
    )


def _undated(names: Sequence[str]) -> list[str]:
    """`names` without dates and what an app puts beside them; a date alone stays as it is."""
    dated = {
        at: _DEVICE.sub("", _DATE.sub("_", name))
        for at, name in enumerate(names)
        if _DATE.search(name)
    }
    fields = {at: re.findall(r"[^_ ]+", name.strip("_ .-")) for at, name in dated.items()}
    fields = {
        at: [word for each in words if (word := each.strip(".-"))] for at, words in fields.items()
    }
    # The name of the app or the sensor ends them all.
    while len({tuple(each) for each in fields.values()}) > 1:
        if (
            len({tuple(each[-1:]) for each in fields.values()}) > 1
            or min(map(len, fields.values())) < 2
        ):
            break
        fields = {at: each[:-1] for at, each in fields.items()}
    return ["_".join(fields.get(at, ())) or name for at, name in enumerate(names)]


def _crossed_fields(labels: Sequence[str], takes: Sequence[Take]) -> str | None:
    """A doubt if many small classes are made of a few words, as `anna-squat-heavy` is."""
    classes = set(labels)
    if len(classes) <= _FEW_CLASSES or len(labels) > 5 * len(classes):
        return None
    rows = [_FIELD_BREAK.split(each.stem) for each in takes]
    fields = [sorted(set(words)) for words in zip(*rows, strict=False)]
    options = [
        f"--label file:{at + 1} for {listing(words, 3)}"
        for at, words in enumerate(fields)
        if 1 < len(words) <= len(classes) / 2 and not all(word[:1].isdigit() for word in words)
    ]
    if not options:
        return None
    return (
        f"the file names give {len(classes)} classes, such as {min(classes)}; say which part of "
        f"a name is the class: {'; '.join(options[:4])}; or --label file for all of it"
    )


def _gist(name: str) -> tuple[str, ...]:
    words = (
        word.strip("0123456789") for word in words_of(name) if not _BOOKKEEPING.fullmatch(word)
    )
    return tuple(word for word in words if not _BOOKKEEPING.fullmatch(word))


def split_side(names: Sequence[str]) -> Part | None:
    for name in reversed(names):
        if match := _PART.search(name):
            return "test" if (match[1] or match[2]).lower() == "test" else "train"
    return None


def _numbered_takes(stems: Sequence[str], bare: Sequence[str]) -> bool:
    """Whether numbers count takes (walk1, walk2, run1) and not classes (fault1, fault2, normal)."""
    numbered = {name for stem, name in zip(stems, bare, strict=True) if stem != name}
    return all(bare) and len(set(bare)) > 1 and (len(numbered) > 1 or numbered <= set(stems))


def label_key(label: str) -> str:
    """What spellings of one label share: Sit_down and sit down, 1 and 1.0, but not a and A."""
    plain = " ".join(unicodedata.normalize("NFKC", label).replace("_", " ").split())
    return re.sub(r"^0+(?=\d+$)|(?<=\d)\.0+$", "", plain.casefold() if len(plain) > 1 else plain)
