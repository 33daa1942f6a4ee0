"""What came of running an export beside the reference."""

import math
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from edgeres_export.verify.compare import Agreement

if TYPE_CHECKING:
    from edgeres_export.cost.measure import Measurement


@dataclass(frozen=True)
class Mismatch:
    """The first value that is wrong. All places count from 0."""

    part: str  # such as "encoded input", "unit", "output", "class", "event" or "learned byte"
    sequence: int
    step: int
    index: int
    expected: float
    actual: float

    def __str__(self) -> str:
        several = self.part.endswith(("input", "unit", "output", "byte"))
        what = f"{self.part} {self.index}" if several else f"the {self.part}"
        return (
            f"{what} at step {self.step} of sequence {self.sequence} "
            f"is {self.actual:.10g}, not {self.expected:.10g}"
        )


@dataclass(frozen=True)
class Report:
    """`ok` is the verdict, and `str` gives it with its reasons and any costs."""

    target: str
    place: str  # where it ran, in a sentence
    precision: str
    samples: int
    checked: tuple[str, ...]
    outputs: Agreement
    mismatch: Mismatch | None = None  # beyond what the precision allows
    self_test: bool | None = None  # None for a graph, which has none
    cost: "Measurement | None" = None  # None for a graph
    notes: tuple[str, ...] = ()  # what could not be checked, and why

    @property
    def ok(self) -> bool:
        return self.outputs.ok and self.mismatch is None and self.self_test is not False

    @property
    def verdict(self) -> str:
        """One sentence: how it agrees, or the first thing that is wrong."""
        if self.mismatch:
            finding = str(self.mismatch)
        elif self.outputs.ok and not self.ok:
            finding = "its self_test fails"
        else:
            finding = str(self.outputs)
        word = "agrees with" if self.ok else "DIFFERS from"
        return f"{self.precision} {self.place} {word} the model: {finding}"

    def as_dict(self) -> dict[str, Any]:
        """The report as JSON data. What was not measured is None."""
        first = self.mismatch or _output_mismatch(self.outputs)
        data = {
            "ok": self.ok,
            "target": self.target,
            "precision": self.precision,
            "verdict": self.verdict,
            "samples": self.samples,
            "checked": list(self.checked),
            "values": self.outputs.values,
            "bit_exact": first is None,
            "error": self.outputs.error,
            "labels": self.outputs.labels,
            "labels_kept": self.outputs.labels_kept,
            "first_difference": first and _finite(asdict(first)),
            "self_test": self.self_test,
            "notes": list(self.notes),
        }
        return _finite(data) | (self.cost.as_dict() if self.cost else {})

    def __str__(self) -> str:
        rows = [("checked", f"{', '.join(self.checked)} on {self.samples:,} samples")]
        rows += self.cost.rows() if self.cost else []
        rows += [("note", note) for note in self.notes]
        return "\n".join([self.verdict, *(f"  {title:<12} {text}" for title, text in rows)])


def _output_mismatch(outputs: Agreement) -> Mismatch | None:
    first = outputs.first_difference
    if first is None:
        return None
    return Mismatch(
        "output", first.sequence, first.step, first.output, first.expected, first.actual
    )


def _finite(data: dict[str, Any]) -> dict[str, Any]:
    """JSON has no NaN and no infinity."""
    return {
        key: None if isinstance(value, float) and not math.isfinite(value) else value
        for key, value in data.items()
    }
