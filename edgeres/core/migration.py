"""Bringing the records of a model file of format 1 to the present format."""

from collections.abc import Callable
from typing import Any

from edgeres.core.fingerprints import fingerprints
from edgeres.core.records import Record


def from_format_1(model: Record, identify: Callable[[Record], str]) -> Record:
    """The same model with typed fields, and without its excerpts of the training data.

    `identify` gives the hash of a record as a file of format 1, by which saved states know it.
    """
    old = model.fields
    details, network = old["details"], old["network"].fields
    identities = {
        name: identify(Record("Model", old | {"precision": name, "checks": (), "details": {}}))
        for name in network["readouts"]
    }
    readouts = {name: _readout(each.fields) for name, each in network["readouts"].items()}
    new = {key: old[key] for key in old.keys() - {"checks", "warmup", "details"}} | {
        "network": Record("Network", network | {"readouts": readouts}),
        "output_shape": details.get("output_shape"),
        "washout": details.get("settings", {}).get("washout", 0),
        "training": _training(details, fingerprints(old["checks"])),
        "identities": identities,
    }
    if any(each.kind == "DistanceReadout" for each in readouts.values()):
        rule = {"warmup": old["warmup"], "by_recording": details.get("of_recordings", False)}
        new["alarm"] = Record("AlarmRule", rule)
    if "error_quantiles" in details:
        kept = {key: details[key] for key in ("targets", "season", "error_quantiles")}
        new["forecast"] = Record("Forecast", kept)
    return Record("Model", new)


def _readout(old: dict[str, Any]) -> Record:
    if old["prototypes"] is None:
        return Record("LinearReadout", {key: old[key] for key in old.keys() - {"prototypes"}})
    kept = {key: old[key] for key in ("prototypes", "shift", "high", "scale")}
    return Record("DistanceReadout", kept | {"weights": old["weights"][:, 0], "focus": 0})


def _training(details: dict[str, Any], known: tuple[str, ...]) -> Record:
    fields = {key: details[key] for key in details if key in ("settings", "reservoir", "layout")}
    if "search" in details:
        fields["search"] = Record("SearchLog", details["search"])
    for key, words in (("validation", "method"), ("score", "data")):
        if key in details:
            ((name, value),) = (pair for pair in details[key].items() if pair[0] != words)
            figure = {"name": name, "value": value, "source": details[key][words]}
            fields[key] = Record("Figure", figure)
    return Record("Training", fields | {"fingerprints": known})
