"""What a graph file says about itself, so that a stream needs no model file beside it."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.events import EventRule, Trigger
from edgeres.core.model import Label, Model
from edgeres.core.network import Encoding

VERSION = 1
VERSION_KEY = "edgeres"


@dataclass(frozen=True, eq=False)
class Metadata:
    """The fields up to `details` mean what they mean in a `Model`."""

    task: str
    precision: str  # the graph's own
    channels: tuple[str, ...]
    named: bool
    outputs: tuple[str, ...]
    labels: tuple[Label, ...]
    sample_rate: float | None
    events: EventRule | None
    warmup: int
    details: Mapping[str, Any]  # only `output_shape`, if the model has one
    encoding: Encoding  # an event trigger watches the encoded inputs
    scale: Array  # in Q15, output = raw_output · scale + offset
    offset: Array


def describe(model: Model, precision: str) -> dict[str, str]:
    """The entries to store: the JSON text of each field of `Metadata`, and a version."""
    readout = model.program(precision).readout
    metadata = Metadata(
        task=model.task,
        precision=precision,
        channels=model.channels,
        named=model.named,
        outputs=model.outputs,
        labels=model.labels,
        sample_rate=model.sample_rate,
        events=model.events,
        warmup=model.warmup,
        details={key: value for key, value in model.details.items() if key == "output_shape"},
        encoding=model.network.encoding,
        scale=readout.scale,
        offset=readout.offset,
    )
    entries = {VERSION_KEY: VERSION} | asdict(metadata)
    return {
        key: json.dumps(value, separators=(",", ":"), default=lambda array: array.tolist())
        for key, value in entries.items()
    }


def parse(entries: Mapping[str, str | bytes]) -> Metadata:
    """The inverse of `describe`. Entries that other tools have added are passed over."""
    data = {field.name: json.loads(entries[field.name]) for field in fields(Metadata)}
    for name in ("channels", "outputs", "labels"):
        data[name] = tuple(data[name])
    for name in ("scale", "offset"):
        data[name] = np.array(data[name], np.float64)
    data["details"] = {key: tuple(shape) for key, shape in data["details"].items()}
    arrays = {name: np.array(data["encoding"][name]) for name in ("centre", "spread", "whole")}
    data["encoding"] = Encoding(**data["encoding"] | arrays)
    if rule := data["events"]:
        trigger = rule["trigger"] and Trigger(**rule["trigger"])
        data["events"] = EventRule(**rule | {"trigger": trigger})
    return Metadata(**data)
