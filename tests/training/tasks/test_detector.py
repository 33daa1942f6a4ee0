import numpy as np
import pytest

from edgeres import AnomalyDetector, EdgeresError, load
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
