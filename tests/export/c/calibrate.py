"""Fit the cost model's prices to measured builds. Run it after any change to the templates:

cd tests && python -m c.calibrate [--check]

It then prints how the estimates compare with builds of other designs; --check does only that.
"""

import json
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from pathlib import Path

import numpy as np
from scipy.optimize import linprog

import edgeres_export.cost
from edgeres.core.errors import ExportError
from edgeres_export.c.plan import make_plan
from edgeres_export.cost.counts import tallies
from edgeres_export.cost.estimate import CHIPS, STACKS, describe, estimate, price
from export.c.designs import measured, random_design

SEEDS = {"q15": range(480), "float32": range(160)}
UNSEEN = range(2000, 2060)  # only checked
PRICES = Path(edgeres_export.cost.__file__).with_name("prices.json")

# Room for designs that the fit has not seen, as shares of what is priced.
MARGINS = {"flash": 0.06, "step": 0.04, "read": 0.04, "startup": 0.03}
OTHER_MARGIN = 0.05
STACK_MARGIN = 8  # bytes


def build(seed, chip, precision):
    try:
        return measured(*random_design(seed), chip, precision)
    except ExportError:  # too large for an AVR
        return None


def fit(tallied, needs, scales, binding=slice(None)):
    """The prices that put no `binding` tally under its need, and all as little over as can be.

    Overshoot is counted in `scales`: both its largest and its mean are kept down.
    """
    parts = sorted({part for each in tallied for part, count in each.counts.items() if count})
    counts = np.array([[each.counts.get(part, 0) for part in parts] for each in tallied], float)
    needs = np.array([need - each.exact for need, each in zip(needs, tallied, strict=True)])
    counts, needs = counts / np.array(scales)[:, None], needs / scales
    worst = np.ones((len(needs), 1))
    solved = linprog(
        [*counts.mean(axis=0), 0.15],
        np.block([[-counts[binding], 0 * worst[binding]], [counts, -worst]]),
        np.concatenate([-needs[binding], needs]),
    )
    return dict(zip(parts, solved.x.tolist(), strict=False))


def fit_stacks(rows):
    """The stacks of `step` and `read` are measured together: the deeper one must cover that."""
    needs, scales = ([each[name] for _, each in rows] for name in ("running stack", "ram"))
    init, step, read = ([parts[name] for parts, _ in rows] for name in STACKS)
    lead = np.array([a.exact - b.exact for a, b in zip(step, read, strict=True)])
    # Start from the designs whose arrays alone leave no doubt.
    stepping, reading = fit(step, needs, scales, lead > 50), fit(read, needs, scales, lead < -20)
    for _ in range(3):
        pairs = zip(step, read, strict=True)
        deeper = np.array([price(a, stepping) >= price(b, reading) for a, b in pairs])
        stepping, reading = fit(step, needs, scales, deeper), fit(read, needs, scales, ~deeper)
    for prices in (stepping, reading):
        prices["base"] = prices.get("base", 0) + STACK_MARGIN
    starting = fit(init, [each["init stack"] for _, each in rows], scales)
    return dict(zip(STACKS, (starting, stepping, reading), strict=True))


def fit_all(rows):
    """`rows` pairs the tallies of each design with its measured figures."""
    prices = fit_stacks(rows)
    figures = [(name, name, None) for name in MARGINS]
    figures += [("deciding flash", "whole_flash", "flash")]
    figures += [("learning flash", "learning_flash", "whole_flash")]
    for name, total, less in figures:
        if chosen := [(parts[name], each) for parts, each in rows if total in each]:
            needs = [each[total] - each.get(less, 0) for _, each in chosen]
            prices[name] = fit([t for t, _ in chosen], needs, [each[total] for _, each in chosen])
    return {
        name: {
            part: round(each * (1 + MARGINS.get(name, OTHER_MARGIN)), 3)
            for part, each in parts.items()
            if each > 1e-6
        }
        for name, parts in prices.items()
    }


def rare_seeds():
    """Few designs have sparse links or adders, too few to price them by."""

    def is_rare(model, signs):
        return make_plan(model.program("q15"), signs).methods & {"sparse", "adders"}

    return [seed for seed in range(3000, 3800) if is_rare(*random_design(seed))]


def calibrate(pool):
    prices = {}
    for precision, seeds in (SEEDS | {"q15": [*SEEDS["q15"], *rare_seeds()]}).items():
        designs = [random_design(seed) for seed in seeds]
        for chip in CHIPS:
            built = pool.map(build, seeds, repeat(chip), repeat(precision))
            prices[f"{chip} {precision}"] = fit_all(tally(designs, built, chip, precision))
    PRICES.write_text(json.dumps(prices, indent=1) + "\n", encoding="ascii")


def check(pool):
    names, designs = ("flash", "ram", "step", "read", "startup"), list(map(random_design, UNSEEN))
    print(f"| chip | {' | '.join(names)} |\n|---|{'--:|' * len(names)}")
    for chip in CHIPS:
        excess = {name: [] for name in names}
        builds = pool.map(build, UNSEEN, repeat(chip), repeat("q15"))
        for (model, signs), built in zip(designs, builds, strict=True):
            cost = estimate(model.program("q15"), chip, signs, model.events, model.labels)
            for name in set(names) & set(built or ()):
                excess[name].append(100 * (getattr(cost, name) / built[name] - 1))
        spreads = (np.quantile(each, [0, 0.5, 1]) for each in excess.values())
        print(f"| {chip} | {' | '.join('{:.1f}, {:.0f}, {:.0f}'.format(*q) for q in spreads)} |")


def tally(designs, built, chip, precision):
    return [
        (tallies(describe(model.program(precision), chip, signs, model.events, model.labels)), each)
        for (model, signs), each in zip(designs, built, strict=True)
        if each
    ]


if __name__ == "__main__":
    with ProcessPoolExecutor() as workers:
        if "--check" not in sys.argv:
            calibrate(workers)
        check(workers)
