"""The default classifier: trained wide on rings at halving rates, and then pruned."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeres import (
    AnomalyDetector,
    Classifier,
    EdgeresError,
    Forecaster,
    MultiScaleReservoir,
    load,
)
from edgeres.core.program import lower
from edgeres.core.reference import Reference, new_state
from edgeres.core.scales import Picks
from edgeres.data import cylinder_bell_funnel
from edgeres.kernels import fastest_runner
from edgeres.training.pooled.bank import narrowed
from edgeres.training.search.budget import model_cost
from edgeres.training.summary import muted_channels
from models import make_multi_scale, wander

SHAPES, UNSEEN = cylinder_bell_funnel(45), cylinder_bell_funnel(150, 2)


@pytest.fixture(scope="module")
def shapes():
    return Classifier().fit(*SHAPES)


def tones(count, seed, amplitudes=(1, 1), steps=64):
    """Two pitches, at amplitudes that are spread evenly over the decades between two."""
    random, classes = np.random.default_rng(seed), np.arange(count) % 2
    phases = np.arange(steps) * (0.3 + 0.3 * classes[:, None]) + random.uniform(0, 6, (count, 1))
    waves = np.sin(phases) + 0.1 * random.standard_normal(phases.shape)
    return waves * np.exp(random.uniform(*np.log(amplitudes), (count, 1))), classes


def test_it_ships_a_part_of_what_it_trained_on(shapes, tmp_path):
    network = shapes.model_.network
    assert shapes.score(*UNSEEN) > 0.96
    assert network.units <= 200 < sum(each.units for each in shapes.reservoir_.blocks(["ch1"]))
    assert network.feature_count <= 256 and network.readouts["q15"].weights.dtype == np.int8
    picked = np.concatenate(list(network.picks.units.values()))
    assert len(set(np.searchsorted(network.starts, picked, "right"))) == len(network.blocks)
    shapes.save(tmp_path / "shapes.edgeres")
    chances = load(tmp_path / "shapes.edgeres").predict_proba(UNSEEN[0])
    np.testing.assert_array_equal(chances, shapes.predict_proba(UNSEEN[0]))
    assert shapes.with_precision("float32").score(*UNSEEN) > 0.96


def test_the_seed_decides_and_the_found_reservoir_can_be_given(shapes):
    again = Classifier(reservoir=shapes.reservoir_, jobs=1).fit(*SHAPES)
    np.testing.assert_array_equal(again.predict_proba(UNSEEN[0]), shapes.predict_proba(UNSEEN[0]))


def test_an_easy_problem_gets_a_smaller_model():
    easy = Classifier().fit(*tones(80, 0))
    assert easy.score(*tones(100, 1)) == 1
    assert easy.model_.network.feature_count == 64  # a quarter of the usual, and the fewest


def test_validation_is_not_flattered_by_the_pruning():
    noise = np.random.default_rng(0).standard_normal((120, 40))
    fitted = Classifier(mode="triggered").fit(noise, np.arange(120) % 2)
    assert fitted.model_.training.validation.value < 0.65


def test_amplitudes_that_span_decades_are_companded(shapes):
    fitted = Classifier(units=60).fit(*tones(160, 0, (1e-5, 100)))
    assert fitted.model_.network.encoding.segments[0] > 5
    assert fitted.score(*tones(100, 1, (1e-4, 1e-3))) > 0.9
    assert shapes.model_.network.encoding.segments is None


def test_noise_channels_are_muted():
    fitted = Classifier().fit(*cylinder_bell_funnel(30, 1, noise_channels=3))
    assert muted_channels(fitted.model_) == ["ch2", "ch3", "ch4"]


@pytest.mark.parametrize(("steps", "channels"), [(1, 2), (7, 12), (30, 40)])
def test_short_series_and_many_channels(steps, channels):
    random, classes = np.random.default_rng(0), np.arange(90) % 3
    series = random.standard_normal((90, steps, channels)) + 4 * classes[:, None, None]
    fitted = Classifier(units=40).fit(series[:45], classes[:45])
    assert fitted.score(series[45:], classes[45:]) > 0.9


def test_features_and_groups_can_be_set():
    series, labels = cylinder_bell_funnel(30, 1, noise_channels=2)
    fitted = Classifier(units=40, features=("max", "above"), channel_groups=[[0], [2]])
    assert set(fitted.fit(series, labels).features_) <= {"above", "max"}
    assert "ch2" in muted_channels(fitted.model_)
    with pytest.raises(EdgeresError, match="some of above, max, min, last"):
        Classifier(reservoir="multi-scale", features=("mean",)).fit(series, labels)


@pytest.mark.parametrize(
    "options",
    [{"units": 1}, {"ridge": 0}, {"precision": "float64"}, {"features": "last"}, {"memory": 2}],
    ids=str,
)
def test_settings_at_their_ends(options):
    series, labels = tones(40, 0)
    series = series + 3 * labels[:, None]
    assert Classifier(**{"units": 20} | options).fit(series, labels).score(series, labels) == 1


def test_two_recordings_are_enough_and_constant_ones_do_no_harm():
    series, labels = tones(2, 0, steps=30)
    assert Classifier().fit(series, labels).score(series, labels) == 1
    flat = Classifier().fit(np.ones((6, 30)), np.arange(6) % 2)
    np.testing.assert_allclose(flat.predict_proba(np.ones((1, 30))), 0.5, atol=0.01)


def test_a_budget_trades_features_and_is_kept(shapes):
    few = Classifier(target="cortex-m4", max_flash=5400).fit(*SHAPES)
    lean = Classifier(target="cortex-m4", max_ram=700).fit(*SHAPES)
    assert model_cost(few.model_, "cortex-m4").whole_flash <= 5400
    assert model_cost(lean.model_, "cortex-m4").whole_ram <= 700
    for fitted in (few, lean):
        assert fitted.model_.network.picks
        assert fitted.model_.network.feature_count < shapes.model_.network.feature_count
        assert fitted.score(*UNSEEN) > 0.9
    with pytest.raises(EdgeresError, match="no multi-scale model fits"):
        Classifier(reservoir="multi-scale", max_flash=2000).fit(*SHAPES)


def test_a_search_must_clearly_beat_it(shapes):
    assert shapes.model_.training.search is None
    searched = Classifier(trials=8).fit(*SHAPES).model_
    assert searched.training.search.trials == 8 and searched.network.picks


def test_jobs_that_read_every_unit_refuse_it():
    for kind in (Forecaster, AnomalyDetector):
        with pytest.raises(EdgeresError, match="take a DeepReservoir"):
            kind(reservoir=MultiScaleReservoir()).fit(wander(600))


def test_slow_rings_hold_still_between_their_steps():
    states = MultiScaleReservoir(levels=3, units=2).run(wander(33, 1))
    moves = np.diff(states, axis=0).reshape(32, 3, -1).any(axis=2)
    np.testing.assert_array_equal(moves, np.arange(1, 33)[:, None] % [1, 2, 4] == 0)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.sets(st.integers(0, 51), min_size=1))
def test_pruning_changes_no_feature_that_it_keeps(columns):
    wide, columns = replace(make_multi_scale().network, readouts={}), np.array(sorted(columns))
    programs = (lower(each, "float64") for each in (wide, narrowed(wide, columns)))
    before, after = (
        fastest_runner(each).features(wander(99), new_state(each)) for each in programs
    )
    np.testing.assert_allclose(after, before[:, columns], rtol=0, atol=1e-11)


def test_time_above_a_threshold_is_a_share_that_forgets():
    network = make_multi_scale((0,), ("above", "last"), channels=1, memory_bits=6).network
    picks = Picks({"above": np.array([0]), "last": np.array([0])}, np.array([0.0]))
    program = lower(replace(network, picks=picks, readouts={}), "q15")
    samples = np.r_[wander(64, 1), np.full((600, 1), 2.0), np.full((600, 1), -2.0)]
    above, states = Reference(program).features(samples, new_state(program)).T
    shares = np.cumsum(states[:64] > 0) / np.arange(1, 65)
    np.testing.assert_allclose(above[:64], 32767 * shares, atol=2)  # two roundings down
    assert states[663] * states[-1] < 0
    np.testing.assert_allclose(above[[663, -1]], 32767 * (states[[663, -1]] > 0), atol=16)


def test_picks_beyond_the_units_are_refused():
    network = make_multi_scale(features=("max",)).network
    with pytest.raises(EdgeresError, match="picked units must exist"):
        replace(network, picks=Picks({"max": np.array([network.units])}, np.zeros(0)))
