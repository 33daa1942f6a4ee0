import numpy as np
import pytest

from edgeres import AnomalyDetector, EdgeresWarning, Forecaster, Regressor, load
from edgeres.export import verify
from edgeres.training.prepare.trends import find_trends

TIME = np.arange(30_000)
POWER = 0.5 + 0.2 * np.sin(TIME / 20) + np.random.default_rng(0).normal(0, 0.02, len(TIME))
METER = 1000 + np.cumsum(POWER)
NOISE = np.random.default_rng(1).normal(size=len(TIME))


@pytest.mark.parametrize(
    ("series", "steady"),
    [
        (METER, True),
        (-METER, True),
        (np.cumsum(POWER * (TIME % 900 > 250)), True),
        (METER % 4000, True),
        (TIME / 2000 + np.sin(TIME / 9) + NOISE, True),
        (np.sin(TIME / 30), False),
        (NOISE, False),
        (0 * NOISE, False),
    ],
)
def test_what_trends(series, steady):
    assert find_trends([series[:12_000, None]])[0] == [steady]


def test_runs_that_each_cover_the_same_range_have_no_trend():
    assert not np.any(find_trends([METER[:200, None]] * 20))
    assert np.all(find_trends(np.split(METER[:4000, None], 20)[::-1]))


@pytest.mark.parametrize(
    ("series", "error"),
    [
        (METER, 0.1),
        (np.round(100 * METER), 10),
        (-3.0 * TIME, 0.01),
        (np.cumsum(NOISE + 0.02), 1.05),
    ],
    ids=["meter", "pulses", "ramp", "walk"],
)
def test_a_forecast_holds_far_beyond_the_training_range(series, error, tmp_path):
    Forecaster(trials=8, units=30).fit(series[:3000]).save(tmp_path / "m")
    for precision in ("q15", "float32"):
        errors = load(tmp_path / "m").with_precision(precision).predict(series[20_000:-1])
        assert np.sqrt(np.mean((errors.ravel() - series[20_001:])[100:] ** 2)) < error


def test_every_export_follows_a_trend_beside_a_channel_that_has_none():
    table = np.c_[METER, np.sin(TIME / 7)]
    model = Forecaster(horizon=3, trials=8, units=40).fit(table[:3000])
    assert np.abs(model.forecast(table[-500:-3]) - table[-3:]).max() < 0.2
    for graph in ("onnx", "tflite"):
        for precision in ("q15", "float32"):
            assert verify(model, graph, table[-300:], precision=precision).ok


def test_a_counter_that_was_reset_or_dropped_out_is_still_learned():
    logged = METER[:4000].copy()
    logged[2500:] -= 2000
    logged[700] = 0
    model = Forecaster(trials=8, units=30).fit(logged)
    assert model.forecast(METER[-500:-1])[0, 0] == pytest.approx(METER[-1], abs=0.1)


@pytest.mark.parametrize("target", [POWER, 0.3 * METER + 5], ids=["rate", "cost"])
def test_a_regressor_reads_a_meter_long_after_training(target):
    model = Regressor(trials=8, units=30).fit(METER[:3000], target[:3000])
    assert np.abs(model.predict(METER[25_000:]) - target[25_000:])[100:].max() < 0.05


def test_a_slow_sweep_through_a_range_is_no_trend():
    sweep = np.linspace(0, 1, 3000)
    model = Regressor(trials=8, units=30).fit(sweep, np.sin(4 * sweep))
    assert model.predict(np.full(300, 0.5))[-1] == pytest.approx(np.sin(2), abs=0.1)


def test_a_detector_watches_the_pace_of_a_meter():
    model = AnomalyDetector().fit(METER[:5000])
    assert model.alarms(METER[10_000:]).mean() < 0.03
    assert model.alarms(np.minimum(METER[10_000:], METER[20_000]))[10_200:].all()


def test_inputs_that_saturate_for_long_are_named():
    table = np.c_[np.sin(TIME / 7), NOISE][:2000]
    model, beyond = Regressor(trials=2, units=10).fit(table, table[:, 0]), table + np.array([50, 0])
    with pytest.warns(EdgeresWarning, match=r"saturates for long.*in ch1 \(") as caught:
        model.predict(beyond)
        stream = model.stream()
        for sample in np.r_[table[:300], beyond[:300]]:
            stream.step(sample)
    assert len(caught) == 2
    assert stream.saturated == ("ch1",)
    stream.run(table[:300])
    assert stream.saturated == ()
