"""What reading gives: recordings, and an account of what was understood."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Part = Literal["train", "test"]


@dataclass(frozen=True)
class Layout:
    """What a model must remember of its training data to read other files the same way."""

    channels: tuple[str, ...]
    targets: tuple[str, ...] = ()
    rate: float | None = None  # Hz
    label: str | None = None  # the label column, if the labels came from one
    named: bool = True  # False if the channels had no names, so that their order counts
    classes: tuple[str, ...] = ()  # with these, a lone file finds its label in its path
    recording: str | None = None  # the column that the user named to tell recordings apart
    subject: str | None = None  # where the user said that the subjects are


@dataclass(frozen=True, eq=False)
class Recording:
    """An unbroken stretch of samples with one label at most."""

    values: Floats  # (time, channels)
    label: str | None = None
    targets: Floats | None = None  # (time, targets)
    source: str = ""  # "walk.csv:2": the file and the first line
    group: str = ""  # equal for the segments of one recording
    rows: Integers | range = range(0)  # each step's line in the file; from 1 in files without lines
    file: str = ""
    part: Part | None = None  # its side of a split that came with the data
    continues: bool = False  # only a change of label parts it from the recording before
    subject: str | None = None  # who was recorded
    # A classifier's training data keeps its unlabelled samples here: those since the stretch
    # before, and on the last stretch of a log those up to its end.
    before: Floats | None = None
    after: Floats | None = None


@dataclass(frozen=True, eq=False)
class Dataset:
    """Recordings that share their channels and their rate."""

    recordings: tuple[Recording, ...]
    layout: Layout
    notes: tuple[str, ...] = ()  # what was left out, dropped, cut or resampled

    @property
    def channels(self) -> tuple[str, ...]:
        return self.layout.channels

    @property
    def targets(self) -> tuple[str, ...]:
        return self.layout.targets

    @property
    def rate(self) -> float | None:
        """Samples a second, if known."""
        return self.layout.rate

    @property
    def sequences(self) -> list[Floats]:
        return [recording.values for recording in self.recordings]

    @property
    def labels(self) -> list[str] | None:
        """The label of each recording, or None unless all have one."""
        labels = [each.label for each in self.recordings if each.label is not None]
        return labels if len(labels) == len(self.recordings) else None

    @property
    def subjects(self) -> list[str] | None:
        """Who each recording is of, or None unless that is known of all."""
        subjects = [each.subject for each in self.recordings if each.subject is not None]
        return subjects if len(subjects) == len(self.recordings) else None

    @property
    def groups(self) -> list[str]:
        return [recording.group for recording in self.recordings]

    def split(self) -> tuple["Dataset", "Dataset | None"]:
        """The training and test parts that came with the data; without both, all and None."""
        train = tuple(each for each in self.recordings if each.part != "test")
        test = tuple(each for each in self.recordings if each.part == "test")
        if not train or not test:
            return self, None
        return replace(self, recordings=train), replace(self, recordings=test, notes=())

    def uncut(self) -> "Dataset":
        """The stretches of each log joined again, as a device would see them, without labels."""
        logs: list[list[Recording]] = []
        for each in self.recordings:
            if each.continues and logs and logs[-1][-1].group == each.group:
                logs[-1].append(each)
            else:
                logs.append([each])
        return replace(self, recordings=tuple(map(joined_stretches, logs)))

    def describe(self) -> str:
        """What was understood, one fact a line."""
        lengths = [len(recording.values) for recording in self.recordings]
        shortest, longest = min(lengths), max(lengths)
        steps = f"{shortest:,}" if shortest == longest else f"{shortest:,} to {longest:,}"
        lines = [f"Recordings: {len(lengths):,}, of {steps} steps"]
        train, test = self.split()
        if test is not None:
            lines[0] += f" ({len(train.recordings):,} to train, {len(test.recordings):,} to test)"
        counts = Counter(each.label for each in self.recordings if each.label is not None)
        if counts:
            classes = (f"{label} ({count:,})" for label, count in sorted(counts.items()))
            lines.append(f"Classes: {listing(classes, 40)}")
        lines.append(f"Channels: {listing(self.channels, 40)}")
        if self.targets:
            lines.append(f"Targets: {listing(self.targets, 40)}")
        lines.append(f"Rate: {'not known' if self.rate is None else spell_rate(self.rate)}")
        return "\n".join([*lines, *self.notes])


def joined_stretches(stretches: list[Recording]) -> Recording:
    """Consecutive stretches as one recording, with the unlabelled samples around them."""
    pieces: list[tuple[Floats, Integers | range]] = []
    for each in stretches:
        if each.before is not None:
            lines = np.arange(-len(each.before), 0) + each.rows[0]
            pieces.append((each.before, np.maximum(lines, 1)))
        pieces.append((each.values, each.rows))
        if each.after is not None:
            pieces.append((each.after, np.arange(len(each.after)) + each.rows[-1] + 1))
    if len(pieces) == 1:
        return stretches[0]
    values = np.concatenate([each for each, _ in pieces])
    rows = np.concatenate([as_array(lines) for _, lines in pieces])
    bare = replace(stretches[0], label=None, targets=None, before=None, after=None)
    return replace(bare, values=values, rows=rows)


def as_array(lines: Integers | range) -> Integers:
    """NumPy would turn a range into Python numbers first, at ten times the memory."""
    if isinstance(lines, range):
        return np.arange(lines.start, lines.stop, lines.step, dtype=np.int32)
    return lines


def numbered(count: int) -> tuple[str, ...]:
    """Names for channels that have none."""
    return tuple(f"ch{number}" for number in range(1, count + 1))


def listing(items: Iterable[object], most: int = 12) -> str:
    """The first `most` of `items`, and how many more there are."""
    words = [str(item) for item in items]
    more = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + more


def spell_rate(rate: float) -> str:
    return f"{rate:.6g} Hz" if rate >= 1 else f"{rate:.6g} Hz (a sample every {1 / rate:.5g} s)"
