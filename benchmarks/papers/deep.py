"""The protocol of "Simplifying Deep Reservoir Architectures": random search, pseudo-inverse."""

from dataclasses import replace

import numpy as np

from benchmarks.papers.outcome import Outcome
from benchmarks.papers.tasks import TRAINING_STEPS, Series
from edgeres import DeepReservoir

# The paper's name for each model: its kind, and whether it is deep.
MODELS = {
    "ESN, Sparse": ("sparse", False),
    "ESN, Ring": ("ring", False),
    "ESN, Ring + Simple Input": ("ring-pi", False),
    "DeepESN, Sparse": ("sparse", True),
    "DeepESN, Ring": ("ring", True),
    "DeepESN, Ring + Simple Input": ("ring-simple-input", True),
    "DeepESN, Ring + Simple Input & Inter": ("ring-pi", True),
}
UNITS, WASHOUT, VALIDATION_STEPS = 100, 100, 1000


def reproduce(series: Series, model: str, configurations: int, seeds: int, seed: int) -> Outcome:
    """A model with no random weights spends its repetitions on further configurations."""
    kind, deep = MODELS[model]
    if kind == "ring-pi":
        configurations, seeds = configurations * seeds, 1
    random = np.random.default_rng(seed)
    training = Series(series.inputs[:TRAINING_STEPS], series.targets[:TRAINING_STEPS])

    def errors(reservoir: DeepReservoir, part: Series, fitted: int) -> tuple[float, ...]:
        instances = (replace(reservoir, seed=reservoir.seed + each) for each in range(seeds))
        return tuple(_error(instance, part, fitted) for instance in instances)

    candidates = [_draw(random, kind, deep) for _ in range(configurations)]
    scores = [
        float(np.mean(errors(each, training, TRAINING_STEPS - VALIDATION_STEPS)))
        for each in candidates
    ]
    best = candidates[int(np.argmin(scores))]
    return Outcome(best, min(scores), errors(best, series, TRAINING_STEPS))


def _draw(random: np.random.Generator, kind: str, deep: bool) -> DeepReservoir:
    layers = int(random.integers(2, 5, endpoint=True)) if deep else 1
    return DeepReservoir(
        layers,
        UNITS // layers,
        spectral_radius=random.uniform(0.1, 1.5),
        input_scaling=random.uniform(1e-5, 1.5),
        inter_layer_scaling=random.uniform(1e-5, 1.5),
        leak_rate=random.uniform(0.1, 1),
        kind=kind,
        seed=int(random.integers(2**31)),
    )


def _error(reservoir: DeepReservoir, series: Series, fitted: int) -> float:
    """The mean squared error on the rest, of a readout solved on the first `fitted` steps."""
    states = reservoir.run(series.inputs)
    # The least-norm solution is the pseudo-inverse's, without the cost of forming it.
    weights = np.linalg.lstsq(states[WASHOUT:fitted], series.targets[WASHOUT:fitted], None)[0]
    return float(np.mean((states[fitted:] @ weights - series.targets[fitted:]) ** 2))
