"""Results beside the papers' figures, as Markdown or as plain data."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.papers.outcome import Outcome
from benchmarks.papers.published import TABLE_1, TABLE_2
from benchmarks.papers.tasks import NOISY, SERIES, SETS
from edgeres.training.reservoirs import describe_reservoir

_TITLES = {
    "Simplifying Deep Reservoir Architectures, Table 1: test MSE": SERIES,
    "Input Routed Echo State Networks, Table 2: test accuracy in %": SETS,
    "Input Routed Echo State Networks, Figure 2: test accuracy in %": tuple(NOISY),
}


@dataclass(frozen=True)
class Result:
    source: str  # where the data came from; with no outcomes, why the task was not run
    outcomes: Mapping[str, Outcome]


def markdown(results: Mapping[str, Result]) -> Iterator[str]:
    for title, names in _TITLES.items():
        shown = {name: results[name] for name in names if name in results}
        if not shown:
            continue
        yield f"## {title}\n"
        yield "| task | model | paper | reproduction | validation |\n|---|---|--:|--:|--:|"
        for name, result in shown.items():
            yield from _rows(name, result)
        yield ""
        for name, result in shown.items():
            yield f"- {name}: {'' if result.outcomes else 'not run: '}{result.source}"
        yield ""


def plain(results: Mapping[str, Result]) -> dict[str, Any]:
    def describe(outcome: Outcome) -> dict[str, Any]:
        return {**vars(outcome), "reservoir": describe_reservoir(outcome.reservoir)}

    return {
        name: {
            "source": result.source,
            "models": {model: describe(outcome) for model, outcome in result.outcomes.items()},
        }
        for name, result in results.items()
    }


def _rows(name: str, result: Result) -> Iterator[str]:
    def spell(value: float, digits: int = 2) -> str:
        if name not in SERIES:
            return f"{value:.2f}"
        return np.format_float_scientific(value, digits, unique=False, exp_digits=1)

    printed = (TABLE_1 | TABLE_2).get(name)
    for index, (model, outcome) in enumerate(result.outcomes.items()):
        spread = f" ± {spell(float(np.std(outcome.tests)), 1)}" if len(outcome.tests) > 1 else ""
        ours = spell(float(np.mean(outcome.tests))) + spread
        theirs = printed[index] if printed else ""
        yield f"| {name} | {model} | {theirs} | {ours} | {spell(outcome.validation)} |"
