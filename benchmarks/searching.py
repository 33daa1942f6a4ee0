"""The search: beside ReservoirPy with Optuna, on more cores, and what a trial costs besides."""

import logging
from functools import partial

import numpy as np
import optuna
from distributed import LocalCluster
from reservoirpy.nodes import Reservoir, Ridge

from benchmarks.measuring import best_seconds, print_table, ratio, seconds, section_options
from edgeres import Classifier, Regressor, read
from edgeres.core.network import Encoding
from edgeres.training.cluster import cluster_workers, connect
from edgeres.training.search.race import Search, unlimited
from edgeres.training.search.space import Space
from edgeres.training.search.trial import FixedParts, Score
from edgeres.training.search.workers import thread_count

UNITS, STEPS, VALIDATED, WASHOUT = 100, 5000, 1000, 100
SPACE = Space("auto", UNITS, False, WASHOUT, (0,), None, None, 0)


def optuna_search(objective, trials):
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, trials)


def peer_trial(inputs, targets, trial):
    reservoir = Reservoir(
        UNITS,
        sr=trial.suggest_float("spectral_radius", 0.1, 1.5),
        lr=trial.suggest_float("leak_rate", 0.05, 1),
        input_scaling=trial.suggest_float("input_scaling", 0.01, 2, log=True),
        seed=0,
    )
    states, split = reservoir.run(inputs), len(inputs) - VALIDATED
    ridge = Ridge(ridge=trial.suggest_float("ridge", 1e-9, 1e-2, log=True))
    ridge.fit(states[WASHOUT:split], targets[WASHOUT:split])
    return np.mean((states[split:] @ ridge.Wout + ridge.bias - targets[split:]) ** 2)


def search_rows(folder, trials, clustered):
    table = np.loadtxt(folder / "series/mg17.csv", delimiter=",", skiprows=1)[:STEPS]
    inputs, targets = np.hsplit(table, 2)
    gestures = read(folder / "sequences/Epilepsy/Epilepsy_TRAIN.ts")
    peer = seconds(partial(optuna_search, partial(peer_trial, inputs, targets), trials))
    for name, kind, data, theirs in (
        (f"Mackey-Glass, {STEPS:,} steps, {UNITS} units", Regressor, (inputs, targets), peer),
        ("Epilepsy, 200 units", Classifier, (gestures.sequences, gestures.labels), None),
    ):
        for settings in [{}, *clustered]:
            kind(trials=2 * thread_count(None), **settings).fit(*data)  # loads what it needs
        ways = [{"jobs": 1}, {"jobs": 2}, *clustered]
        fits = [partial(kind(trials=trials, **way).fit, *data) for way in ways]
        one, two, *more = best_seconds(fits)
        versus = (theirs, ratio(theirs / two)) if theirs else ("", "")
        yield name, one, two, f"{one / two:.2f}×", *more, *versus


class Free:
    """A problem whose score costs nothing."""

    outputs = 1

    def score(self, program, hint):
        return Score(1.0)


def overhead_rows(trials, client):
    def search(evaluate):
        Search(SPACE, evaluate, unlimited, trials).run(screen=False)

    def bowl(trial):
        return sum(trial.suggest_float(f"x{axis}", -4, 4) ** 2 for axis in range(SPACE.dimensions))

    def each_trial(job):
        return 1e3 * best_seconds([job], 2)[0] / trials

    def by_design(requests):
        return (Score(design.reservoir.leak_rate[0]) for design, _ in requests)

    yield "the search's CMA-ES, with making the design", each_trial(partial(search, by_design))
    yield (
        "Optuna's TPE, for comparison",
        1e3 * seconds(partial(optuna_search, bowl, trials)) / trials,
    )
    if client:
        job = (
            FixedParts(Encoding.unchanged(1, 1.0), ("x",), "q15"),
            Free(),
        )
        with cluster_workers(job, client) as evaluate:
            yield (
                "the search on a cluster, with building the network",
                each_trial(partial(search, evaluate)),
            )


def report(folder, trials, client=None):
    print_table(
        f"Seconds for a whole `fit` of {trials} trials. The peer is ReservoirPy with Optuna's TPE, "
        "validated on the last fifth of the steps; edgeres validates on five folds.",
        (
            "data",
            "one core",
            "two cores",
            "gain",
            *["two Dask workers"] * bool(client),
            "peer",
            "speed-up",
        ),
        search_rows(folder, trials, [{"client": client}] if client else []),
    )
    print_table(
        "The overhead of a trial, from searches whose scores cost nothing.",
        ("part", "milliseconds a trial"),
        overhead_rows(trials, client),
    )


def main():
    options = section_options()
    optuna.logging.set_verbosity(logging.ERROR)
    if options.quick:
        report(options.data, 40)
        return
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.ERROR,
        ) as cluster,
        connect(cluster.scheduler_address) as client,
    ):
        report(options.data, 300, client)


if __name__ == "__main__":
    main()
