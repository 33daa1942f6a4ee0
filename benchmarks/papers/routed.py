"""The protocol of "Input Routed Echo State Networks": Bayesian search, softmax readout."""

from dataclasses import replace

import numpy as np
import optuna
from sklearn.model_selection import train_test_split

from benchmarks.papers import softmax
from benchmarks.papers.outcome import Outcome
from benchmarks.papers.tasks import Labelled, Split
from edgeres import DeepReservoir, RoutedReservoir
from edgeres.core.network import Encoding, Network
from edgeres.core.program import lower
from edgeres.kernels import fastest_runner
from edgeres.training.reservoirs import Reservoir

MODELS = ("ESN", "IR-ESN (simple)", "IR-ESN")
UNITS, VALIDATION_SHARE = 200, 0.33
LEAK_RATES = (0.01, 0.1, 1.0)
RADII = (0.1, 0.3, 0.5, 0.7, 0.9, 1.1)
SCALINGS = (0.0, 0.001, 0.01, 0.1, 1.0)

# A few validation sequences give many equal accuracies. So little of the loss only breaks ties.
_LOSS_WEIGHT = 1e-3


def reproduce(split: Split, model: str, trials: int, seeds: int, seed: int) -> Outcome:
    """Each trial, and each of the final networks, draws weights of its own."""
    names = sorted({*split.train.labels, *split.test.labels})
    channels = split.train.sequences[0].shape[1]
    parts = train_test_split(
        np.arange(len(split.train.labels)),
        test_size=VALIDATION_SHARE,
        stratify=split.train.labels,
        random_state=seed,
    )
    first_seed = seed * (trials + seeds)

    def fit(reservoir: Reservoir) -> tuple[softmax.Layer, float, float]:
        states, classes = _examples(reservoir, split.train, names)
        fitted, held = (softmax.Examples(states[rows], classes[rows]) for rows in parts)
        layer, loss = softmax.train(fitted, held, len(names), reservoir.seed)
        return layer, layer.accuracy(held), loss

    def validate(trial: optuna.Trial) -> float:
        reservoir = replace(_suggest(trial, model, channels), seed=first_seed + trial.number)
        _, accuracy, loss = fit(reservoir)
        trial.set_user_attr("accuracy", accuracy)
        return accuracy - _LOSS_WEIGHT * loss

    def test(reservoir: Reservoir) -> float:
        return fit(reservoir)[0].accuracy(_examples(reservoir, split.test, names))

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=seed)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.optimize(validate, trials)
    best = replace(_suggest(study.best_trial, model, channels), seed=first_seed + trials)
    tests = tuple(test(replace(best, seed=best.seed + each)) for each in range(seeds))
    return Outcome(best, study.best_trial.user_attrs["accuracy"], tests)


def _suggest(trial: optuna.trial.BaseTrial, model: str, channels: int) -> Reservoir:
    def choose(name: str, values: tuple[float, ...]) -> float | tuple[float, ...]:
        if model != "IR-ESN":
            return trial.suggest_categorical(name, values)
        return tuple(trial.suggest_categorical(f"{name}{i}", values) for i in range(channels))

    settings = {
        "kind": "dense",
        "leak_rate": trial.suggest_categorical("leak_rate", LEAK_RATES),
        "spectral_radius": choose("spectral_radius", RADII),
        "input_scaling": choose("input_scaling", SCALINGS),
        "bias_scaling": choose("bias_scaling", SCALINGS),
    }
    if model == "ESN":
        return DeepReservoir(units=UNITS, **settings)
    coupling = choose("inter_reservoir_scaling", SCALINGS)
    return RoutedReservoir(UNITS // channels, inter_reservoir_scaling=coupling, **settings)


def _examples(reservoir: Reservoir, part: Labelled, names: list[str]) -> softmax.Examples:
    """The last row of `reservoir.run` for each sequence, from one network and one kernel call."""
    width = part.sequences[0].shape[1]
    reach = max(1.0, *(np.abs(sequence).max() for sequence in part.sequences))
    unchanged = Encoding.unchanged(width, reach)
    network = Network(unchanged, reservoir.blocks([""] * width), ("last",))
    states = fastest_runner(lower(network, "float64")).final_features(part.sequences)
    return softmax.Examples(states, np.searchsorted(names, part.labels))
