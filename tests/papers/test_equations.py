"""Every architecture against its paper's equation, written out with plain matrices.

Rings and signs are built here, from mpmath's π. Only random matrices are taken from the blocks;
test_properties.py checks how those are drawn.
"""

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeres import DeepReservoir, RoutedReservoir
from edgeres.core.network import Encoding, Network
from edgeres.core.pi import pi_signs
from edgeres.core.program import lower
from edgeres.core.reference import Reference, new_state

with mpmath.workdps(5020):
    SIGNS = np.array([-1 if digit < "5" else 1 for digit in str(+mpmath.pi)[2:5002]])

DEEP_KINDS = ["sparse", "ring", "ring-simple-input", "ring-pi", "dense"]
ROUTED = {
    "simple": RoutedReservoir(8, 0.7, 0.5, 0.05, 0.4, 0.1, kind="dense"),
    "each-its-own": RoutedReservoir(
        8, (0.1, 0.9, 1.1), (1, 0.01, 0.1), (0.1, 0, 0.01), 0.4, (0, 1, 0.1), kind="dense"
    ),
    "dense-groups": RoutedReservoir(
        (5, 9), 0.7, 0.5, 0.05, (0.3, 1), 0.1, kind="dense", groups=[[2, 0], [1]]
    ),
    "pi": RoutedReservoir(8, 0.9, 0.5, 0, 0.4),
    "pi-linked": RoutedReservoir(8, (0.5, 0.7, 0.9), (1, 0.1, 0.5), (0.02, 0, 0.05), 0.4, 0.2),
    "pi-groups": RoutedReservoir(
        (5, 9, 4), 0.7, 0.5, 0.03, (0.3, 1, 0.1), 0.2, groups=[[2, 0], [1], [0, 1, 2]]
    ),
}


def signal(channels, steps=70):
    return np.random.default_rng(channels).standard_normal((steps, channels))


def signs(rows, columns, skipped=0):
    return SIGNS[skipped : skipped + rows * columns].reshape(rows, columns)


def ring(units):
    matrix = np.eye(units, k=-1)
    matrix[0, -1] = 1
    return matrix


def stored_bias(block):
    return np.zeros(block.units) if block.bias_weights is None else block.bias_weights


def deep_matrices(reservoir, channels):
    """For each layer: U or V, W, and b."""
    units, layers = reservoir.units, []
    radius = np.broadcast_to(reservoir.spectral_radius, reservoir.layers)
    bias = np.broadcast_to(reservoir.bias_scaling, reservoir.layers)
    for i, block in enumerate(reservoir.blocks([""] * channels)):
        width = units if i else channels
        if reservoir.kind == "ring-pi" or (reservoir.kind == "ring-simple-input" and i == 0):
            scale = reservoir.inter_layer_scaling if i else reservoir.input_scaling
            feed, b = scale * signs(units, width), bias[i] * signs(1, units, units * width)[0]
        else:
            feed, b = block.links[0].weights, stored_bias(block)
        w = radius[i] * ring(units) if "ring" in reservoir.kind else block.links[1].weights
        layers.append((feed, w, b))
    return layers


def deep_equation(reservoir, series):
    """Equation 1 of the first paper, with its bias. One layer is equation 1 of the second."""
    layers = deep_matrices(reservoir, series.shape[1])
    alpha = np.broadcast_to(reservoir.leak_rate, reservoir.layers)
    x, rows = [np.zeros(reservoir.units) for _ in layers], []
    for u in series:
        for i, (feed, w, b) in enumerate(layers):
            below = x[i - 1] if i else u  # already the state of this step
            x[i] = (1 - alpha[i]) * x[i] + alpha[i] * np.tanh(feed @ below + w @ x[i] + b)
        rows.append(np.concatenate(x))
    return np.array(rows)


def routed_equation(reservoir, series):
    """Equation 2 of the second paper, where a sub-reservoir may read a group of channels."""
    groups = reservoir.groups or [[channel] for channel in range(series.shape[1])]
    count = len(groups)
    each = {
        name: np.broadcast_to(value, count)
        for name, value in vars(reservoir).items()
        if name != "groups"
    }
    sizes, alpha, matrices = each["units"], each["leak_rate"], []
    for i, block in enumerate(reservoir.blocks([""] * series.shape[1])):
        units, coupling = sizes[i], each["inter_reservoir_scaling"][i]
        w_r = coupling * signs(units, sizes.sum() - units)
        if reservoir.kind == "dense":
            w_x, w_h, b = block.links[0].weights, block.links[-1].weights, stored_bias(block)
            w_r = block.links[1].weights if coupling else w_r
        else:
            w_x = each["input_scaling"][i] * signs(units, len(groups[i]))
            w_h = each["spectral_radius"][i] * ring(units)
            b = each["bias_scaling"][i] * signs(1, units, w_x.size)[0]
        others = [j for j in range(count) if j != i]
        parts = np.split(w_r, np.cumsum(sizes[others])[:-1], axis=1)
        matrices.append((w_h, dict(zip(others, parts, strict=False)), w_x, b))
    h, rows = [np.zeros(units) for units in sizes], []
    for x in series:
        h = [
            (1 - alpha[i]) * h[i]
            + alpha[i]
            * np.tanh(w_h @ h[i] + sum(w_r[j] @ h[j] for j in w_r) + w_x @ x[groups[i]] + b)
            for i, (w_h, w_r, w_x, b) in enumerate(matrices)
        ]
        rows.append(np.concatenate(h))
    return np.array(rows)


def assert_follows(equation, reservoir, series):
    """The kernel, and the NumPy step that the other back ends are held to, in each precision."""
    expected, width = equation(reservoir, series), series.shape[1]
    np.testing.assert_allclose(reservoir.run(series), expected, rtol=0, atol=1e-12)
    unchanged = Encoding.unchanged(width, 4.0)
    network = Network(unchanged, reservoir.blocks([""] * width))
    for precision, one, error in (
        ("float64", 1, 1e-12),
        ("float32", 1, 1e-5),
        ("q15", 2**15, 5e-3),
    ):
        program = lower(network, precision)
        states = Reference(program).features(series, new_state(program)) / one
        np.testing.assert_allclose(states, expected, rtol=0, atol=error, err_msg=precision)


@pytest.mark.parametrize("count", [1, 761, 1024, 1025, 5000])
def test_signs_follow_the_digits_of_pi(count):
    assert np.array_equal(pi_signs(count), SIGNS[:count])


def test_signs_fill_each_matrix_unit_by_unit_from_the_first_digit():
    reservoir = DeepReservoir(3, 3, input_scaling=2, inter_layer_scaling=3, bias_scaling=5)
    first, *deeper = reservoir.blocks(["a", "b"])
    # 1 4 1 5 9 2 6 5 3 5 8 9
    assert first.links[0].matrix(3).tolist() == [[-2, -2], [-2, 2], [2, -2]]
    assert first.bias().tolist() == [5, 5, -5]
    for block in deeper:
        assert block.links[0].matrix(3).tolist() == [[-3, -3, -3], [3, 3, -3], [3, 3, -3]]
        assert block.bias().tolist() == [5, 5, 5]


@pytest.mark.parametrize("bias", [0, 0.3])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(("layers", "units"), [(1, 100), (2, 50), (5, 20)])
@pytest.mark.parametrize("kind", DEEP_KINDS)
def test_shallow_and_deep_follow_the_equation(kind, layers, units, channels, bias):
    reservoir = DeepReservoir(layers, units, 0.8, 0.45, 0.22, 0.6, bias, kind)
    assert_follows(deep_equation, reservoir, signal(channels))


@pytest.mark.parametrize("kind", DEEP_KINDS)
def test_each_layer_may_have_its_own_settings(kind):
    reservoir = DeepReservoir(3, 12, (0.9, 0.2, 0.6), 0.5, 0.3, (1, 0.5, 0.1), (0, 0.4, 0.1), kind)
    assert_follows(deep_equation, reservoir, signal(2))


@pytest.mark.parametrize("name", ROUTED)
def test_routed_follows_the_equation(name):
    assert_follows(routed_equation, ROUTED[name], signal(3))


SCALES, LEAKS = st.floats(0, 1.5), st.floats(0.01, 1)
SIZES, FEW = st.integers(1, 24), st.integers(1, 5)


@given(
    st.builds(DeepReservoir, FEW, SIZES, *[SCALES] * 3, LEAKS, SCALES, st.sampled_from(DEEP_KINDS)),
    FEW,
)
def test_any_deep_reservoir_follows_the_equation(reservoir, channels):
    series = 10 * signal(channels, steps=8)  # few steps, as some are chaotic
    np.testing.assert_allclose(reservoir.run(series), deep_equation(reservoir, series), atol=1e-9)


@given(
    st.builds(
        RoutedReservoir, SIZES, *[SCALES] * 3, LEAKS, SCALES, st.sampled_from(["dense", "ring-pi"])
    ),
    FEW,
)
def test_any_routed_reservoir_follows_the_equation(reservoir, channels):
    series = 10 * signal(channels, steps=5)
    np.testing.assert_allclose(reservoir.run(series), routed_equation(reservoir, series), atol=1e-9)


@pytest.mark.parametrize("layers", [1, 3])
@pytest.mark.parametrize("kind", ["ring", "ring-simple-input", "ring-pi"])
def test_rings_match_reservoirpy(kind, layers):
    from reservoirpy.mat_gen import ring as their_ring
    from reservoirpy.nodes import Reservoir

    reservoir = DeepReservoir(layers, 25, 0.9, 0.45, 0.22, 0.3, 0.1, kind)
    series = signal(3, steps=300)
    states = [series]
    for feed, _, bias in deep_matrices(reservoir, 3):
        layer = Reservoir(W=0.9 * their_ring(25, 25), Win=feed, bias=bias, lr=0.3)
        states.append(layer.run(states[-1]))
    np.testing.assert_allclose(reservoir.run(series), np.hstack(states[1:]), rtol=0, atol=1e-12)
