import numpy as np
import pandas as pd
import pytest

from edgeres import DeepReservoir, EdgeresError, Forecaster, load
from edgeres.data import laser
from edgeres.training.tasks.forecast.seasons import find_season

RING = DeepReservoir(units=30, input_scaling=0.1, bias_scaling=0.1)


def seasonal(steps, season=24):
    """Two channels, each with a course of its own in every season, under noise of variance 0.09."""
    random = np.random.default_rng(0)
    course = np.resize(random.normal(size=(season, 2)), (steps, 2))
    return course + random.normal(0, 0.3, (steps, 2))


@pytest.fixture(scope="module")
def daily():
    return Forecaster(horizon=6, trials=12).fit(seasonal(5000)[:3000])


def test_it_beats_persistence_clearly_on_the_laser():
    series = laser()[:4000]
    model = Forecaster(units=50, trials=40).fit(series[:3000])
    errors = (model.predict(series)[:-1] - model.truth(series))[3000:]
    assert np.mean(errors**2) < 0.03 * np.mean(np.diff(series[3000:, 0]) ** 2)


@pytest.mark.parametrize("season", [7, 24, 100])
def test_the_season_is_found(season):
    assert find_season(seasonal(3000, season)) == season


def test_noise_has_no_season():
    assert find_season(np.random.default_rng(0).normal(size=(3000, 1)).cumsum(axis=0)) == 1


def test_a_seasonal_series_is_forecast_nearly_down_to_its_noise(daily):
    series = seasonal(5000)
    forecasts = daily.predict(series)
    assert forecasts.shape == (5000, 6, 2)
    assert np.mean((forecasts[:-6] - daily.truth(series))[3000:] ** 2) < 1.25 * 0.09
    np.testing.assert_array_equal(daily.forecast(series), forecasts[-1])
    np.testing.assert_array_equal(daily.truth(series)[10], series[11:17])


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_intervals_cover_what_they_say(daily, coverage, tmp_path):
    daily.save(tmp_path / "daily")
    series = seasonal(5000)
    low, high = load(tmp_path / "daily").predict_interval(series, coverage)
    truth = daily.truth(series)
    inside = (low[:-6] <= truth) & (truth <= high[:-6])
    assert inside[3000:].mean() == pytest.approx(coverage, abs=0.03)


def test_generation_carries_a_wave_on():
    wave = np.sin(np.arange(1600) * 0.21)
    model = Forecaster(reservoir=RING).fit(wave[:1500])
    np.testing.assert_allclose(model.generate(wave[:1500], 100)[:, 0], wave[1500:], atol=0.02)


def test_generation_of_a_series_that_grows_goes_on_at_a_bounded_pace():
    growth = 1.004 ** np.arange(600)
    model = Forecaster(reservoir=RING, features=("state", "input")).fit(growth)
    made = model.generate(growth, 3000)[:, 0]
    assert np.abs(np.diff(made)).max() < 4 * np.diff(growth).max()


def test_extra_inputs_are_read_but_not_forecast():
    valve = np.random.default_rng(0).normal(size=1500)
    table = pd.DataFrame({"valve": valve, "flow": np.roll(valve, 2)})
    model = Forecaster(reservoir=RING, horizon=2, targets=["Flow"]).fit(table[:1000])
    assert model.model_.outputs == ("flow+1", "flow+2")
    assert model.score(table[1000:]) > 0.98
    made = model.generate(table[:1400], 100, table[["valve"]][1400:])
    np.testing.assert_allclose(made[:, 0], table["flow"][1400:], atol=0.5)
    with pytest.raises(EdgeresError, match="valve cannot be forecast"):
        model.generate(table, 5)


def test_wrong_use_is_named():
    series = seasonal(300)
    with pytest.raises(EdgeresError, match="takes no target array"):
        Forecaster().fit(series, series)
    with pytest.raises(EdgeresError, match="the horizon of 290"):
        Forecaster(horizon=290).fit(series)
    with pytest.raises(EdgeresError, match="no channel 'OT'"):
        Forecaster(targets=["OT"]).fit(series)
