import numpy as np
import pytest
from scipy.signal import lfilter

from edgeres import Forecaster, Regressor, load


def test_short_runs_keep_their_early_steps(tmp_path):
    """Wear shows in a sensor, and early on differs from later, as in run-to-failure data."""
    random = np.random.default_rng(0)
    ages = [np.arange(steps) for steps in random.integers(110, 160, 40)]
    inputs = [np.c_[age / 100, random.normal(size=len(age))] for age in ages]
    targets = [np.cos(age / 25) for age in ages]
    Regressor(trials=10, units=30).fit(inputs[:30], targets[:30]).save(tmp_path / "m")
    model = load(tmp_path / "m")
    assert model.washout is None and model.washout_ <= 20
    assert np.abs(model.predict(inputs[35]) - targets[35])[20:100].max() < 0.1


def test_a_past_that_the_recordings_do_not_hold_is_washed_out():
    inputs = np.random.default_rng(0).normal(size=8000)
    windows = [each.reshape(40, 200, 1) for each in (inputs, lfilter([1], [1, -0.92], inputs))]
    assert 200 / 20 < Regressor(trials=2, units=20).fit(*windows).washout_ <= 50


def test_a_long_series_has_the_full_washout():
    assert Forecaster(trials=2, units=10).fit(np.sin(np.arange(3000) / 5)).washout_ == 100


@pytest.mark.parametrize("length", [40, 100])
def test_a_model_of_short_windows_holds_on_a_stream_that_never_resets(length):
    noise = np.random.default_rng(0).normal(0, 0.05, 12_000)
    series = np.sin(np.arange(12_000) / 4) + 0.5 * np.sin(np.arange(12_000) / 11) + noise
    model = Forecaster(trials=30, units=40).fit(series[:4000].reshape(-1, length, 1))
    assert model.score(series[4000:]) > 0.98
