"""The papers' tasks, from a data folder or, where edgeres can make them, without it."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edgeres import data
from edgeres.core.arrays import Array
from edgeres.core.errors import DataError

SERIES = ("LASER", "MG17", "MG30", "NARMA10")
SETS = (
    "BasicMotions",
    "CharacterTrajectories",
    "CharacterTrajectoriesHalf",
    "Epilepsy",
    "Libras",
    "PhonemeSpectra",
    "UWaveGestureLibrary",
)
NOISY = {f"CBF+{count}": count for count in range(1, 5)}  # with so many channels of noise

TRAINING_STEPS = 5000
_STEPS = 10_000


@dataclass(frozen=True, eq=False)
class Series:
    inputs: Array  # (time, 1)
    targets: Array  # (time, 1)


@dataclass(frozen=True, eq=False, repr=False)  # the cache would spell out every sample
class Labelled:
    sequences: list[Array]
    labels: list[str]


@dataclass(frozen=True, eq=False)
class Split:
    train: Labelled
    test: Labelled


def load(folder: Path, name: str) -> tuple[Series | Split | None, str]:
    """The task `name`, or None if it cannot be had, and where it came from."""
    if name in SERIES:
        return _series(folder, name)
    if name in SETS:
        return _sequences(folder, name)
    split, source = _sequences(folder, "CBF")
    if split is None:
        parts = (data.cylinder_bell_funnel(count, seed) for seed, count in enumerate((30, 900)))
        split = Split(*(Labelled(list(sequences), labels) for sequences, labels in parts))
        source = "generated"
    random = np.random.default_rng(0)
    return Split(*(_with_noise(p, NOISY[name], random) for p in (split.train, split.test))), source


def _series(folder: Path, name: str) -> tuple[Series, str]:
    file = f"series/{name.lower()}.csv"
    if (folder / file).exists():
        found = data.read(folder / file, task="regress", columns=["input"], targets=["target"])
        first, *others = found.recordings
        if others or first.targets is None or len(first.values) <= TRAINING_STEPS:
            raise DataError(f"{file} must be one series of more than {TRAINING_STEPS:,} steps")
        return Series(first.values, first.targets), file
    if name == "NARMA10":
        return Series(*data.narma10(_STEPS)), "generated"
    if name == "LASER":
        values, source = data.laser(), "bundled"
    else:
        values, source = data.mackey_glass(_STEPS + 1, int(name.removeprefix("MG"))), "generated"
    return Series(values[:-1], values[1:]), source


def _sequences(folder: Path, name: str) -> tuple[Split | None, str]:
    files = [f"sequences/{name}/{name}_{part}.ts" for part in ("TRAIN", "TEST")]
    for file in files:
        if not (folder / file).exists():
            return None, f"there is no {file}"
    parts = (data.read(folder / file, task="classify") for file in files)
    split = Split(*(Labelled(part.sequences, part.labels or []) for part in parts))
    return split, f"sequences/{name}"


def _with_noise(part: Labelled, channels: int, random: np.random.Generator) -> Labelled:
    noisy = [
        np.hstack([sequence, random.standard_normal((len(sequence), channels))])
        for sequence in part.sequences
    ]
    return replace(part, sequences=noisy)
