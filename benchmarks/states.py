"""Reservoir states for one series, beside ReservoirPy on NumPy and on JAX."""

from functools import partial

import numpy as np
from reservoirpy import nodes
from reservoirpy.jax import nodes as jax_nodes

from benchmarks.measuring import best_seconds, figure, noise, print_table, ratio, section_options
from benchmarks.peers import bare_network, deep, describe, layer_settings
from edgeres import RoutedReservoir
from edgeres.core.program import lower
from edgeres.core.reference import new_state
from edgeres.kernels import fastest_runner

# A reservoir, its channels, and the steps to time.
QUICK = [(deep(4, 25), 3, 5000), (deep(1, 1000), 3, 2000), (deep(1, 150, "sparse"), 5, 5000)]
CASES = [
    (deep(1, 20), 1, 10_000),
    (deep(1, 100), 3, 10_000),
    (deep(4, 25), 3, 10_000),
    (deep(3, 37, "ring-simple-input"), 9, 10_000),
    (deep(2, 90, "ring"), 5, 10_000),
    (RoutedReservoir(23, leak_rate=0.3), 6, 10_000),
    (deep(1, 200), 1, 10_000),
    (deep(1, 200), 16, 10_000),
    (deep(1, 200), 64, 10_000),
    (deep(1, 1000), 3, 4000),
    (deep(4, 375), 7, 1000),
    (deep(1, 2000), 64, 2000),
    (deep(1, 20, "sparse"), 1, 10_000),
    (deep(3, 70, "sparse"), 12, 4000),
    (deep(1, 1000, "sparse"), 3, 2000),
    (deep(1, 2000, "sparse"), 64, 1000),
    (deep(1, 20, "dense"), 1, 10_000),
    (RoutedReservoir(50, inter_reservoir_scaling=0.02, leak_rate=0.3, kind="dense"), 3, 4000),
    (deep(1, 330, "dense"), 12, 2000),
    (deep(1, 1000, "dense"), 3, 1000),
    (deep(1, 2000, "dense"), 64, 300),
]


def chained(layers, series):
    """Layer after layer, which is faster than a ReservoirPy `Model`."""
    states = []
    for layer in layers:
        states.append(series := layer.run(series))
    return [np.asarray(each) for each in states]


def from_zero(runner, series):
    return runner.features(series, new_state(runner.program))


def row(reservoir, channels, steps):
    series, network = noise(steps, channels), bare_network(reservoir, channels)
    layers = [nodes.Reservoir(**each) for each in layer_settings(network)]
    on_jax = [jax_nodes.Reservoir(**each) for each in layer_settings(network, arrays_only=True)]
    wanted = np.hstack(chained(layers, series))
    np.testing.assert_allclose(reservoir.run(series), wanted, atol=1e-6)
    jobs = [partial(chained, layers, series), partial(reservoir.run, series)]
    for precision in ("float32", "q15"):
        jobs.append(partial(from_zero, fastest_runner(lower(network, precision)), series))
    peer, *ours = (1e6 * each / steps for each in best_seconds(jobs))
    (jax,) = best_seconds([partial(chained, on_jax, series)], rounds=2)
    jax *= 1e6 / steps
    cells = (f"{figure(each)} ({ratio(min(peer, jax) / each)})" for each in ours)
    return describe(reservoir, channels), channels, peer, jax, *cells


if __name__ == "__main__":
    print_table(
        "Microseconds a step, with the same matrices, and in brackets the speed-up over the faster "
        "peer. Float64 is `reservoir.run`. edgeres uses one core; the peers may use all.",
        ("reservoir", "channels", "ReservoirPy", "on JAX", "float64", "float32", "Q15"),
        (row(*case) for case in (QUICK if section_options().quick else CASES)),
    )
