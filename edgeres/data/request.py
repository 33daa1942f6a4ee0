"""What the caller of `read` asked for, and what each task needs from the data."""

from dataclasses import dataclass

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
    targets: tuple[str, ...] = ()
    recording: str | None = None
    like: Layout | None = None
    blank_lines: str | None = None

    @property
    def needs(self) -> Needs:
        if self.task is None:
            return Needs(labels=not self.targets and not (self.like and self.like.targets))
        return NEEDS[self.task]
