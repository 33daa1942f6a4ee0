"""What the caller of `read` asked for, and what each task needs from the data."""

from dataclasses import dataclass
from pathlib import Path

from edgeres.data.dataset import Layout


@dataclass(frozen=True)
class Needs:
    labels: bool = False  # labels are used if there are any
    classes: bool = False  # every training recording must have a label
    conditions: bool = False  # labels tell normal from faulty, and may change within a recording
    targets: bool = False  # there must be columns to predict
    own_past: bool = False  # the columns to predict are inputs too


NEEDS = {
    "classify": Needs(labels=True, classes=True),
    "regress": Needs(targets=True),
    "forecast": Needs(own_past=True),
    "anomaly": Needs(labels=True, conditions=True),
}


@dataclass(frozen=True)
class Request:
    """The arguments of `read`."""

    task: str | None = None
    columns: tuple[str, ...] = ()
    label: str | None = None
    label_file: Path | None = None
    targets: tuple[str, ...] = ()
    recording: str | None = None
    subject: str | None = None
    rate: float | None = None
    like: Layout | None = None
    blank_lines: str | None = None
    gaps: str | None = None
    window_axes: int | None = None
    encoding: str | None = None

    @property
    def subject_choice(self) -> str | None:
        """Where the subjects are, if the user has said so now or when the model was trained."""
        return self.subject or (self.like.subject if self.like else None)

    @property
    def wanted(self) -> tuple[str, ...]:
        """The names of the columns that the user or the model asks for; none if all will do."""
        inputs = self.columns or (self.like.channels if self.like else ())
        return (
            (*inputs, *(self.targets or (self.like.targets if self.like else ()))) if inputs else ()
        )

    @property
    def held_rate(self) -> float | None:
        """The rate at which to repeat values that hold until the next row, if one is set."""
        return self.rate or (self.like.rate if self.like else None)

    @property
    def needs(self) -> Needs:
        if self.task is None:
            return Needs(labels=not self.targets and not (self.like and self.like.targets))
        return NEEDS[self.task]
