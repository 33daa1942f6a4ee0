"""What a model is, in words and as JSON data."""

from dataclasses import asdict
from typing import Any

from edgeres.core.model import Model
from edgeres.data.dataset import listing, spell_rate
from edgeres.training.reservoirs import build_reservoir
from edgeres.training.search.budget import CLOCKS, model_cost, top_rate
from edgeres_export import CHIPS

_CHOICES = ("reservoir", "mode", "validation", "score")
_FIGURE_NAMES = {
    "r2": "R²",
    "mse": "MSE",
    "roc_auc": "ROC AUC",
    "false_alarm_rate": "false-alarm rate",
    "steps_in_alarm": "share of steps in alarm",
}


def summarise_model(model: Model) -> dict[str, Any]:
    network, details = model.network, model.details
    return {
        "task": model.task,
        "precision": model.precision,
        "precisions": list(network.readouts),
        "channels": model.channels,
        "muted_channels": muted_channels(model),
        "sample_rate": model.sample_rate,
        "outputs": model.outputs,
        "units": network.units,
        "features": network.features,
        "memory": 1 << network.memory_bits if _forgets(model) else None,
        "digits": network.digits,
        "events": model.events and asdict(model.events),
        **{key: details[key] for key in _CHOICES if key in details},
        "trials": details.get("search", {}).get("trials", 0),
        "chips": {chip: asdict(model_cost(model, chip)) for chip in CHIPS},
    }


def muted_channels(model: Model) -> list[str]:
    links = (link for block in model.network.blocks for link in block.links)
    read = {index for link in links if link.source == "input" for index in link.indices}
    if "input" in model.network.features:  # it is always the last
        direct = model.program().readout.weights[-len(model.channels) :]
        read |= {index for index, weights in enumerate(direct) if weights.any()}
    return [name for index, name in enumerate(model.channels) if index not in read]


def target_chip(model: Model) -> str:
    return model.details.get("settings", {}).get("target") or "cortex-m4"


def describe_size(model: Model) -> str:
    chip = target_chip(model)
    cost, muted = model_cost(model, chip), muted_channels(model)
    return (
        f"{model.network.units} units{f', {listing(muted)} muted' if muted else ''}; about "
        f"{cost.whole_flash:,} bytes of flash and {cost.whole_ram:,} of RAM on {chip}"
    )


def describe_model(model: Model) -> list[tuple[str, str]]:
    """Titles and texts."""
    network, details = model.network, model.details
    others = " and ".join(name for name in network.readouts if name != model.precision)
    blocks = f"{len(network.blocks)} block{'s' * (len(network.blocks) > 1)}"
    rows = {
        "task": f"{model.task}, {details['mode']}" if "mode" in details else model.task,
        "precision": f"{model.precision}; it also has {others}",
        "channels": listing(model.channels, 40),
        "muted": listing(muted_channels(model), 40),
        "rate": model.sample_rate and spell_rate(model.sample_rate),
        "labels" if model.labels else "outputs": listing(model.outputs, 40),
        "units": f"{network.units} in {blocks}, with {network.digits:,} signs from π",
        "reservoir": "reservoir" in details and repr(build_reservoir(details["reservoir"])),
        "features": ", ".join(network.features),
        "memory": _forgets(model) and f"{1 << network.memory_bits:,} steps",
        "search": "search" in details and f"{details['search']['trials']:,} trials",
    }
    if validation := details.get("validation"):
        hopeful = "; the search chose by it, so it is hopeful" if "search" in details else ""
        rows["validation"] = f"{_figure(validation)} by {validation['method']}{hopeful}"
    if score := details.get("score"):
        rows["score"] = f"{_figure(score)} on {score['data']}"
    return [(title, text) for title, text in rows.items() if isinstance(text, str) and text]


def chip_table(model: Model) -> list[list[str]]:
    """A row of titles, and one for each chip."""
    call, rows = deciding_call(model), []
    for chip in CHIPS:
        cost = model_cost(model, chip)
        figures: dict[str, float] = {"flash": cost.flash, "RAM": cost.ram}
        if call:
            figures |= {f"flash with {call}": cost.whole_flash, f"RAM with {call}": cost.whole_ram}
        figures |= {"step": cost.step, "read": cost.read, "start-up": cost.startup}
        figures["MHz"] = CLOCKS[chip] / 1e6
        figures["samples/s"] = top_rate(cost, chip, model.events is not None)
        rows.append([chip, *(f"{number:,.0f}" for number in figures.values())])
    return [["chip", *figures], *rows]


def deciding_call(model: Model) -> str | None:
    """The header's call that a budget counts besides init, reset, step and read."""
    return {"classify": "listen", "anomaly": "alarm"}.get(model.task)


def _forgets(model: Model) -> bool:
    return model.task == "anomaly" or model.details.get("mode") == "continuous"


def _figure(figures: dict[str, Any]) -> str:
    name, value = next(pair for pair in figures.items() if not isinstance(pair[1], str))
    return f"{_FIGURE_NAMES.get(name, name)} {value:.4g}"
