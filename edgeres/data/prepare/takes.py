"""Which files belong together: a take is what the sensors of one device recorded at one time."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from edgeres.data.sources import Source

_MOTION = (
    r"acc(?:el|l)?(?:erometer|eration)?|gyr(?:o(?:scope)?)?|mag(?:n|netometer|netic)?|inertial"
)
# These may as well name classes, unless a motion sensor's file stands beside them.
_OTHER = (
    r"gravity|orientation|rotation|attitude|quaternion|euler|compass|baro(?:meter)?|pressure"
    r"|altitude|light|proximity|temp(?:erature)?|humidity|microphone|audio|ecg|emg|ppg|eda|bvp"
    r"|heart ?rate|hr|current|voltage"
)
_ASIDE = r"location|gps|battery|network|rssi|pedometer|activity|brightness"
_KINDS = (
    r"linear|total|raw|(?:un)?calibrated|high ?g|vertical|horizontal|body|field|vector|angles|rate"
    r"|ambient|wrist|watch"
)
_RATE = re.compile(r"\d+(?:\.\d+)? ?k?hz", re.I)
_METADATA = re.compile(r"(study)?meta(data)?|annotations?|device|info|tags", re.I)


@dataclass(frozen=True)
class Take:
    sources: tuple[Source, ...]
    sensors: tuple[str, ...]  # one for each source, if there are several
    folders: tuple[str, ...]  # these and the stem are without what tells the sensors apart
    stem: str

    @staticmethod
    def of(source: Source) -> "Take":
        return Take((source,), (), source.folders, source.stem)


def is_metadata(source: Source) -> bool:
    """Whether a file that was found in a folder describes a recording, as phyphox's meta/ does."""
    in_folder = len(source.folders) > 1 and source.folders[-1].lower() in ("meta", "metadata")
    return not source.given and (in_folder or bool(_METADATA.fullmatch(source.stem)))


def names_a_sensor(name: str) -> bool:
    return bool(_words(f"{_MOTION}|{_OTHER}").search(name))


def is_aside(sensor: str) -> bool:
    """Whether a sensor tells where or in what state the phone was, which a model must not learn."""
    return bool(_words(_ASIDE).search(sensor))


def find_takes(sources: Sequence[Source], classes: bool, more: Collection[str] = ()) -> list[Take]:
    """Group files whose paths differ only in the name of a sensor, or in one of `more` words.

    If file names may be `classes`, one of the sensors must be a motion sensor.
    """
    known = "|".join([*map(re.escape, more), _MOTION, _OTHER, _ASIDE])
    sure = _words("|".join([*map(re.escape, more), _MOTION]) if classes else known)
    groups: dict[object, list[tuple[str, Source]]] = defaultdict(list)
    for source in sources:
        names = [*source.folders, source.stem]
        telling = next((name for name in reversed(names) if _words(known).search(name)), "")
        sensor = " ".join(_words(f"{known}|{_KINDS}").findall(telling))
        above = source.path.parts[: -len(names)]
        key = (above, *(_without(name, known).casefold() for name in names)) if sensor else source
        groups[key].append((sensor, source))
    takes = []
    for group in groups.values():
        sensors = [sensor.casefold() for sensor, _ in group]
        if len(set(sensors)) == len(group) > 1 and any(map(sure.search, sensors)):
            takes.append(_take(sorted(group, key=lambda each: each[0].casefold()), known))
        else:
            takes += [Take.of(source) for _, source in group]
    order = {source: at for at, source in enumerate(sources)}
    return sorted(_with_neighbours(takes), key=lambda take: order[take.sources[0]])


def telling_words(kinds: Iterable[Sequence[Source]]) -> list[str]:
    """For each kind of file, the words that all its paths have and no others; none if one lacks."""
    paths = [
        [set(re.findall(r"[^\W_]+", " ".join([*each.folders, each.stem]))) for each in sources]
        for sources in kinds
    ]
    words = []
    for own in paths:
        foreign = set().union(*(path for other in paths if other is not own for path in other))
        if not (telling := set.intersection(*own) - foreign):
            return []
        words += sorted(telling)
    return words


def _take(group: Sequence[tuple[str, Source]], known: str) -> Take:
    sensors, sources = zip(*group, strict=True)
    levels = zip(*((*each.folders, each.stem) for each in sources), strict=True)
    names = [same[0] if len(set(same)) == 1 else _without(same[0], known) for same in levels]
    return Take(sources, sensors, tuple(names[:-1]), names[-1])


def _with_neighbours(takes: Sequence[Take]) -> list[Take]:
    """Where a folder is a take, as a phone's export is, its other files are sensors too."""
    whole = {take.sources[0].path.parent: take for take in takes if take.sensors and not take.stem}
    rest = []
    for take in takes:
        first = take.sources[0]
        if (home := whole.get(first.path.parent)) and not take.sensors:
            sources, sensors = (*home.sources, first), (*home.sensors, first.stem)
            whole[first.path.parent] = Take(sources, sensors, home.folders, "")
        elif take.stem or not take.sensors:
            rest.append(take)
    return [*whole.values(), *rest]


@lru_cache(maxsize=4096)
def _without(name: str, known: str) -> str:
    if not _words(known).search(name):
        return name
    bare = _RATE.sub("", _words(f"{known}|{_KINDS}").sub("", name))
    return re.sub(r"([_ -])[_ -]+", r"\1", bare).strip("_ -")


@lru_cache(maxsize=16)
def _words(choices: str) -> re.Pattern[str]:
    """Matches one of `choices` as a word of `acc_01`, `AccX` or `TotalAcceleration`."""
    return re.compile(rf"(?:(?<![^\W\d_])|(?<=[a-z])(?=[A-Z]))(?i:{choices})(?![a-z])")
