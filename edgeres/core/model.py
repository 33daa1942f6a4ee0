"""A trained model: its network, and what the inputs and outputs mean."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from edgeres.core.arrays import Array
from edgeres.core.events import EventRule
from edgeres.core.network import Network
from edgeres.core.program import Program, lower

TASKS = ("classify", "regress", "forecast", "anomaly")

Label: TypeAlias = str | int | float | bool


@dataclass(frozen=True, eq=False)
class Model:
    """All that a model file holds, and all that an exporter or a stream needs.

    A classifier's decoded outputs are log-odds, one for each of `labels`: their softmax gives the
    probabilities, and the first largest raw output is the class.
    """

    task: str
    network: Network
    precision: str  # the one that it was searched in and that `predict` uses
    channels: tuple[str, ...]
    named: bool  # whether the channel names came with the data, or were made up
    outputs: tuple[str, ...]  # one name for each output; for a classifier, the labels as text
    labels: tuple[Label, ...] = ()
    sample_rate: float | None = None
    checks: tuple[Array, ...] = ()  # excerpts of the training data, to test exports on
    events: EventRule | None = None
    warmup: int = 0  # a detector raises no alarm until this many steps after a reset
    details: Mapping[str, Any] = field(default_factory=dict)  # how it was trained, as JSON data
    _programs: dict[str, Program] = field(default_factory=dict, init=False, repr=False)

    def program(self, precision: str | None = None) -> Program:
        """The network in `precision`, or in the model's own."""
        precision = precision or self.precision
        if precision not in self._programs:
            program = lower(self.network, precision)
            _ = program.readout  # says so if the model has none for this precision
            self._programs[precision] = program
        return self._programs[precision]
