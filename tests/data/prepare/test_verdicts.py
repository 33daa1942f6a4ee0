"""What tells a detector which rows and files are faulty."""

import numpy as np
import pytest

from edgeres.data import read

FLAGS = np.repeat([0, 1, 0, 1, 0], [40, 1, 29, 20, 30])
STRETCHES = ["normal", "anomaly", "normal", "anomaly", "normal"]


@pytest.fixture
def flagged(write, rows):
    def save(name, spellings=("0", "1"), file="log.csv", flags=FLAGS):
        lines = (f"{10 * at},{rows[at]},{spellings[flag]}" for at, flag in enumerate(flags))
        return write([f"time_ms,x,y,z,{name}", *lines], file)

    return save


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        *((name, "01") for name in ["anomaly", "isAnomaly", "Machine failure", "ATT_FLAG"]),
        *((name, "10") for name in ["is_normal", "healthy", "OK", "no_fault"]),
        ("outlier", ("0.0", "1.0")),
        ("outlier", ("1", "-1")),
        ("is_fault", ("False", "True")),
        ("faulty", ("no", "yes")),
        ("alarm", ("", "x")),
        ("fault_code", ("0", "17")),
        ("fault", ("none", "bearing")),
        ("Normal/Attack", ("Normal", "Attack")),
    ],
)
def test_a_verdict_labels_stretches_of_one_log(flagged, values, name, spellings):
    path = flagged(name, spellings)
    for like in (None, read(path, task="anomaly").layout):
        data = read(path, task="anomaly", like=like)
        assert (data.channels, data.labels, data.rate) == (("x", "y", "z"), STRETCHES, 100)
        assert len(set(data.groups)) == 1
        (log,) = data.uncut().recordings
        np.testing.assert_array_equal(log.values, values)
        assert list(log.rows) == list(range(2, 122))


def test_flags_may_change_on_every_row(flagged):
    assert len(read(flagged("anomaly", flags=[0, 1] * 60), task="anomaly").recordings) == 120


def test_a_named_label_column_keeps_its_words(flagged):
    path = flagged("anomaly", ("0.0", "1.0"))
    like = read(path, task="anomaly", label="anomaly").layout
    assert read(path, task="anomaly", like=like).labels == ["0.0", "1.0"] * 2 + ["0.0"]


def test_a_column_of_conditions_is_the_label(flagged):
    data = read(flagged("machine_status", ("NORMAL", "BROKEN")), task="anomaly")
    assert data.labels == ["NORMAL", "BROKEN"] * 2 + ["NORMAL"]


@pytest.mark.parametrize("header", ["x,y,anomaly", "x,fault_current,normal force"])
def test_measurements_with_such_names_stay(write, rows, header):
    assert read(write([header, *rows]), task="anomaly").channels == tuple(header.split(","))


def test_a_silent_alarm_does_not_clear_a_faulty_file(flagged, tmp_path):
    for folder in ("faulty", "healthy"):
        flagged("alarm", file=f"{folder}/1.csv", flags=[0] * 120)
    assert read(tmp_path, task="anomaly").labels == ["faulty", "normal"]


def test_a_classifier_takes_the_names_of_faults_for_classes(flagged):
    path = flagged("fault", ("inner", "outer"), flags=[0] * 60 + [1] * 60)
    assert read(path, task="classify").labels == ["inner", "outer"]


def test_a_gap_is_not_joined_again(write, rows):
    lines = (f"{10 * at + 9000 * (at >= 60)},{rows[at]},{FLAGS[at]}" for at in range(120))
    data = read(write(["time_ms,x,y,z,fault", *lines]), task="anomaly")
    assert list(map(len, data.uncut().sequences)) == [60, 60]


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        ("2024-03-01.csv 2024-03-02.csv", None),
        ("pump_2024-03-01T10.00.00Z.csv pump_2024-03-01T11.00.00Z.csv", None),
        ("monday.csv tuesday.csv", None),
        ("pump_01Jan2024.csv pump_01Feb2024.csv", None),
        ("a3f9c2.csv 7be410.csv", None),
        ("SN1204/log.csv SN1377/log.csv", None),
        ("log_a.csv log_b.csv run3.csv", None),
        ("2023/a.csv 2024/a.csv", None),
        ("0/a.csv 1/a.csv", "0 1"),
        ("faulty/1.csv healthy/1.csv", "faulty healthy"),
        ("idle.csv worn.csv", "idle worn"),
    ],
)
def test_dates_and_serial_numbers_are_no_labels(write, rows, tmp_path, names, labels):
    for name in names.split():
        write(["x,y,z", *rows], f"pump/{name}")
    assert read(tmp_path / "pump", task="anomaly").labels == (labels and labels.split())
