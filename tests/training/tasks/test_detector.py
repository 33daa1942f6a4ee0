import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from edgeres import AnomalyDetector, EdgeresError, EdgeresWarning, load
from edgeres.data import basic_motions

TRAIN, TEST = basic_motions()


def of(dataset, *labels):
    return [each.values for each in dataset.recordings if each.label in labels]


def hum(steps, seed, pitch=0.3):
    noise = np.random.default_rng(seed).normal(0, 0.2, (steps, 2))
    return np.sin(np.arange(steps)[:, None] * [pitch, 0.11]) + noise


@pytest.mark.parametrize("left_out", sorted(set(TRAIN.labels)))
def test_an_activity_that_was_left_out_is_strange(left_out, tmp_path):
    AnomalyDetector().fit(of(TRAIN, *set(TRAIN.labels) - {left_out})).save(tmp_path / "model")
    model, strange = load(tmp_path / "model"), np.array(TEST.labels) == left_out
    area = model.score(TEST.sequences, strange)
    assert area > 0.9
    assert model.score(TEST.sequences, np.where(strange, -1, 1)) == area
    assert model.with_precision("float32").score(TEST.sequences, strange) > 0.9
    assert np.mean(model.predict(TEST.sequences)[~strange] == -1) <= 0.1


@pytest.mark.parametrize("rate", [0.01, 0.1])
def test_a_stream_alarms_at_about_the_stated_rate(rate):
    model = AnomalyDetector(false_alarm_rate=rate, memory=32).fit(hum(40_000, 0))
    assert rate / 2 < model.alarms(hum(100_000, 1)).mean() < rate * 2


def test_a_fault_within_a_long_recording_is_caught():
    model, healthy = AnomalyDetector().fit(hum(8000, 0)), hum(3000, 1)
    faulty = healthy.copy()
    faulty[1500:1800] = hum(300, 2, pitch=0.9)
    alarms = model.alarms(faulty)
    assert alarms[1600:1800].all()
    assert alarms[:1500].mean() < 0.05
    calm, strange = model.anomaly_score([healthy, faulty])
    assert strange > 2 * calm


def test_short_recordings_train_a_detector_for_an_uncut_stream():
    model = AnomalyDetector().fit(of(TRAIN, "Standing", "Walking"))
    assert model.alarms(np.concatenate(of(TEST, "Walking"))).mean() < 0.1
    assert model.alarms(np.concatenate(of(TEST, "Running")))[100:].all()


@pytest.mark.parametrize("blank", [False, True])
def test_it_learns_a_new_activity_and_still_catches_another(blank):
    model = AnomalyDetector().fit(of(TRAIN, "Standing", "Walking"))
    stream = model.stream()
    stream.learned = model.learn(np.concatenate(of(TRAIN, "Running")), blank)

    def alarms(label):
        stream.reset()
        return np.mean(stream.run(np.concatenate(of(TEST, label)))[200:] > 1)

    assert alarms("Running") < 0.2
    assert alarms("Badminton") > 0.8
    assert (alarms("Walking") > 0.5) == blank


def test_a_channel_that_never_moved_is_strange_when_it_does():
    model = AnomalyDetector().fit(np.zeros((2000, 2)))
    assert not model.alarms(np.zeros((500, 2))).any()
    assert model.alarms(np.tile([0, 1.0], (500, 1)))[-1]


def test_wrong_use_is_named():
    with pytest.raises(EdgeresError, match="too few to tell what is normal"):
        AnomalyDetector().fit(hum(8, 0))
    with pytest.raises(EdgeresError, match="false_alarm_rate must be"):
        AnomalyDetector(false_alarm_rate=5).fit(hum(900, 0))
    with pytest.raises(EdgeresError, match="some of each"):
        AnomalyDetector().fit(TRAIN.sequences).score(TEST.sequences, TEST.labels)


def test_a_boot_raises_no_alarm():
    model, healthy = AnomalyDetector().fit(hum(30_000, 0)), hum(9000, 1)
    boots = [model.alarms(healthy[start : start + 430]).any() for start in range(0, 8000, 200)]
    assert np.mean(boots) <= 0.2


def drift(steps, seed):
    noise = np.random.default_rng(seed).normal(size=(steps, 2))
    return np.c_[
        np.sin(np.arange(steps) / 40) + 0.01 * noise[:, 0], lfilter([1], [1, -0.9], noise[:, 1])
    ]


@pytest.mark.parametrize("process", [hum, drift])
@pytest.mark.parametrize("length", [50, 200])
@pytest.mark.parametrize("shuffled", [False, True])
def test_windows_train_a_detector_that_is_quiet_on_their_stream(process, length, shuffled):
    windows = process(80 * length, 0).reshape(80, length, 2)
    windows = np.random.default_rng(0).permutation(windows) if shuffled else windows
    assert AnomalyDetector().fit(windows).alarms(process(20_000, 1)).mean() < 0.04


def test_a_recording_alarms_exactly_if_a_stream_alarms_in_it():
    model = AnomalyDetector(false_alarm_rate=0.2).fit([hum(90 + 9 * n, n) for n in range(20)])
    runs = [hum(steps, steps) for steps in range(30, 400, 10)]
    with pytest.warns(EdgeresWarning, match="7 of 37 recordings end within the warm-up"):
        alarms = model.alarms(runs).tolist()
    assert alarms == [bool(model.stream().listen(each)) for each in runs]
    assert 0 < sum(alarms) < len(runs)


@pytest.mark.parametrize("channels", [3, 24, 64])
@pytest.mark.parametrize("gain", [0, 3])
def test_one_channel_of_many_suffices_and_is_blamed(channels, gain):
    def plant(steps, seed):
        noise = np.random.default_rng(seed).normal(size=(steps, channels + 1))
        return lfilter([0.6], [1, -0.8], noise[:, 1:] + noise[:, :1], axis=0)

    model, samples = AnomalyDetector().fit(plant(8000, 0)), plant(1500, 1)
    samples[800:, -2] *= gain
    assert model.alarms(samples)[1200:].all()
    stream, name = model.stream(), f"ch{channels - 1}"
    last = stream.listen(samples)[-1]
    assert (last.label, last.channel) == ("alarm", name) and 800 < last.step < 1200
    assert model.blame(samples) == stream.blame == name


@pytest.mark.parametrize("precision", ["q15", "float32"])
@pytest.mark.parametrize("reading", [1e6, -1e6, 8])
def test_one_reading_far_out_of_range_is_an_alarm(reading, precision):
    spiky = np.random.default_rng(0).standard_t(3, (9000, 1))
    data = np.hstack([hum(9000, 0), spiky])
    model, samples = AnomalyDetector(precision=precision).fit(data[:8000]), data[8000:]
    samples[500, 1] = reading
    assert model.alarms(samples)[500:600].all()
    assert model.blame(samples) == "ch2"


def test_an_alarm_holds_while_the_score_hovers():
    model = AnomalyDetector().fit(hum(8000, 0))
    samples = hum(6000, 1) * np.linspace(1, 1.25, 6000)[:, None]
    scores, alarms = model.anomaly_score(samples), model.alarms(samples)
    assert 0 < np.count_nonzero(np.diff(alarms)) < np.count_nonzero(np.diff(scores > 1)) / 3


def test_flagged_data_is_not_learned():
    windows = np.array([hum(200, seed) * (1 + 2 * (seed % 4 == 0)) for seed in range(40)])
    faulty, steps = np.arange(40) % 4 == 0, windows.reshape(-1, 2)
    table = pd.DataFrame({"x": steps[:, 0], "y": steps[:, 1], "Anomaly": faulty.repeat(200) * 1.0})
    for data, flags in [
        (windows, faulty),
        (windows, np.where(faulty, -1, 1)),
        (windows, np.where(faulty, "worn", "Healthy")),
        (steps, faulty.repeat(200) * 1.0),
        (table, None),
    ]:
        assert AnomalyDetector().fit(data, flags).alarms(3 * hum(600, 99))[300:].all()
    with pytest.raises(EdgeresError, match="do not say which data is normal"):
        AnomalyDetector().fit(windows, np.arange(40) % 3)
