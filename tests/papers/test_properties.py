"""What the papers say of their matrices and of the flow between the reservoirs."""

from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy import stats

from edgeres import DeepReservoir, RoutedReservoir

SERIES = np.random.default_rng(0).standard_normal((40, 3))
NAMES = ("x", "y", "z")


def radius_of(matrix):
    return np.abs(np.linalg.eigvals(matrix)).max()


def assert_uniform(values, reach):
    assert 0.9 * reach < np.abs(values).max() <= reach
    assert stats.kstest(values.ravel(), "uniform", (-reach, 2 * reach)).pvalue > 1e-4


def nudged(series, time, channel):
    changed = series.copy()
    changed[time, channel] += 1
    return changed


def first_changes(reservoir, parts, changed):
    """For each layer or sub-reservoir, the first step at which `changed` shows; None if never."""
    gaps = np.abs(reservoir.run(changed) - reservoir.run(SERIES)) > 1e-12
    steps = (np.flatnonzero(part.any(axis=1)) for part in np.split(gaps, parts, axis=1))
    return [each[0] if len(each) else None for each in steps]


@pytest.mark.parametrize("radius", [0.1, 0.9, 1.5])
@pytest.mark.parametrize(("layers", "units"), [(1, 100), (3, 33), (5, 20), (2, 11), (2, 4)])
def test_sparse_has_ten_links_from_other_units_and_the_spectral_radius(layers, units, radius):
    for block in DeepReservoir(layers, units, radius, leak_rate=0.5, kind="sparse").blocks(NAMES):
        matrix = block.links[1].weights
        assert (np.count_nonzero(matrix, axis=1) == min(10, units - 1)).all()
        assert not matrix.diagonal().any()
        assert radius_of(matrix) == pytest.approx(radius)
        assert block.ring_weight == 0


def test_sparse_links_are_uniform_in_weight_and_in_place():
    matrix = DeepReservoir(units=200, kind="sparse").blocks(NAMES)[0].links[1].weights
    assert_uniform(matrix[matrix != 0], np.abs(matrix).max())
    targets, sources = np.nonzero(matrix)
    distances = np.bincount((sources - targets) % 200, minlength=200)[1:]
    assert stats.chisquare(distances).pvalue > 1e-4


@pytest.mark.parametrize("kind", ["sparse", "ring", "ring-simple-input", "ring-pi", "dense"])
def test_input_and_inter_layer_weights_are_random_or_simple_as_named(kind):
    reservoir = DeepReservoir(3, 60, input_scaling=1.5, inter_layer_scaling=0.2, kind=kind)
    blocks = reservoir.blocks(NAMES)
    feeds = [block.links[0].matrix(60) for block in blocks]
    simple_layers = {"ring-simple-input": 1, "ring-pi": 3}.get(kind, 0)
    for layer, (feed, reach) in enumerate(zip(feeds, (1.5, 0.2, 0.2), strict=True)):
        if layer < simple_layers:
            assert (np.abs(feed) == reach).all()
        else:
            assert_uniform(feed, reach)
    assert np.array_equal(feeds[1], feeds[2]) == (kind == "ring-pi")
    assert not any(block.bias().any() for block in blocks)


@pytest.mark.parametrize(
    ("reservoir", "random"),
    [
        (DeepReservoir(1, 20, kind="sparse"), True),
        (DeepReservoir(1, 20, kind="ring"), True),
        (DeepReservoir(1, 20, kind="dense"), True),
        (DeepReservoir(1, 20, kind="ring-simple-input"), False),
        (DeepReservoir(2, 20, kind="ring-simple-input"), True),
        (DeepReservoir(4, 20, bias_scaling=0.1), False),
        (RoutedReservoir(kind="dense"), True),
        (RoutedReservoir(inter_reservoir_scaling=0.01, bias_scaling=0.1), False),
    ],
)
def test_the_seed_matters_only_where_the_papers_draw_weights(reservoir, random):
    states = reservoir.run(SERIES)
    assert np.array_equal(states, replace(reservoir, seed=1).run(SERIES)) != random


@pytest.mark.parametrize("kind", ["sparse", "ring", "dense"])
def test_one_seed_draws_the_same_weights_each_time(kind):
    first, second = (DeepReservoir(2, 20, kind=kind, seed=7).blocks(NAMES) for _ in range(2))
    np.testing.assert_equal(*([asdict(block) for block in each] for each in (first, second)))


def test_dense_weights_are_uniform_and_give_about_the_spectral_radius():
    (block,) = DeepReservoir(1, 200, 0.7, bias_scaling=0.1, kind="dense").blocks(NAMES)
    assert_uniform(block.links[1].weights, 0.7 * np.sqrt(3 / 200))
    assert_uniform(block.bias(), 0.1)
    assert radius_of(block.links[1].weights) == pytest.approx(0.7, rel=0.1)


def test_each_sub_reservoir_is_drawn_with_its_own_scalings():
    radii, inputs, couplings, biases = (0.1, 1.1, 0.5), (1, 0.01, 0.1), (0.01, 0.1, 1), (0.1, 1, 2)
    reservoir = RoutedReservoir(100, radii, inputs, couplings, 1, biases, kind="dense")
    for i, block in enumerate(reservoir.blocks(NAMES)):
        feed, others, own = (link.weights for link in block.links)
        assert (feed.shape, others.shape, own.shape) == ((100, 1), (100, 200), (100, 100))
        assert_uniform(feed, inputs[i])
        assert_uniform(others, couplings[i])
        assert_uniform(own, radii[i] * np.sqrt(3 / 100))
        assert_uniform(block.bias(), biases[i])
        assert radius_of(own) == pytest.approx(radii[i], rel=0.15)


def test_a_ring_hands_each_state_to_the_next_unit_and_the_last_to_the_first():
    before, after = DeepReservoir(1, 7, 0.6).run([[1.0], [0.0]])
    np.testing.assert_allclose(np.arctanh(after), 0.6 * before[[6, 0, 1, 2, 3, 4, 5]])


@pytest.mark.parametrize("kind", ["sparse", "ring", "ring-simple-input", "ring-pi"])
def test_an_input_reaches_the_top_layer_in_the_same_step_and_only_through_the_others(kind):
    reservoir = DeepReservoir(4, 15, kind=kind)
    assert first_changes(reservoir, 4, nudged(SERIES, 10, 1)) == [10] * 4
    cut = replace(reservoir, inter_layer_scaling=0)
    assert first_changes(cut, 4, nudged(SERIES, 10, 1)) == [10, None, None, None]


@pytest.mark.parametrize("kind", ["dense", "ring-pi"])
class TestRouting:
    @pytest.mark.parametrize("channel", range(3))
    def test_sub_reservoirs_read_each_others_previous_state(self, kind, channel):
        reservoir = RoutedReservoir(9, inter_reservoir_scaling=0.1, kind=kind)
        expected = [10 if route == channel else 11 for route in range(3)]
        assert first_changes(reservoir, 3, nudged(SERIES, 10, channel)) == expected

    def test_the_inter_reservoir_scaling_belongs_to_the_reader(self, kind):
        reservoir = RoutedReservoir(9, inter_reservoir_scaling=(0, 0, 0.1), kind=kind)
        assert first_changes(reservoir, 3, nudged(SERIES, 10, 0)) == [10, None, 11]
        assert first_changes(reservoir, 3, nudged(SERIES, 10, 2)) == [None, None, 10]

    def test_an_input_scaling_of_zero_mutes_a_channel(self, kind):
        reservoir = RoutedReservoir(9, 0.9, (1, 0, 1), 0.1, kind=kind)
        assert first_changes(reservoir, 3, nudged(SERIES, 10, 1)) == [None] * 3

    def test_a_group_reads_its_channels_and_no_others(self, kind):
        reservoir = RoutedReservoir(9, kind=kind, groups=[[0, 2], [2]])
        found = [first_changes(reservoir, 2, nudged(SERIES, 10, each)) for each in range(3)]
        assert found == [[10, None], [None, None], [10, 10]]

    def test_groups_may_name_their_channels(self, kind):
        import pandas as pd

        by_name = RoutedReservoir(9, kind=kind, groups=[["z", "x"], ["y"]])
        by_place = replace(by_name, groups=[[2, 0], [1]])
        named = pd.DataFrame(SERIES, columns=NAMES)
        assert np.array_equal(by_name.run(named), by_place.run(SERIES))

    def test_simple_is_the_full_model_with_equal_settings(self, kind):
        simple = RoutedReservoir(9, 0.7, 0.1, 0.01, 0.1, 1, kind=kind)
        full = RoutedReservoir(9, [0.7] * 3, [0.1] * 3, [0.01] * 3, 0.1, [1] * 3, kind=kind)
        assert np.array_equal(simple.run(SERIES), full.run(SERIES))

    def test_one_channel_gives_the_plain_network(self, kind):
        routed = RoutedReservoir(30, 0.7, 0.5, 0.1, 0.4, 0.2, kind=kind)
        plain = DeepReservoir(1, 30, 0.7, 0.5, leak_rate=0.4, bias_scaling=0.2, kind=kind)
        assert np.array_equal(routed.run(SERIES[:, 0]), plain.run(SERIES[:, 0]))
