"""Labels in a file of intervals."""

import numpy as np
import pytest
from scipy.io import wavfile

from edgeres.core.errors import DataError
from edgeres.data import read

EPOCH = 1_709_287_200  # 2024-03-01 10:00:00


@pytest.fixture
def log(write, rows):
    """Saves 12 s at 10 Hz."""

    def save(name="walk.csv", start=0):
        lines = (f"{1000 * start + 100 * at},{row}" for at, row in enumerate(rows))
        return write(["time_ms,x,y,z", *lines], name)

    return save


@pytest.mark.parametrize(
    ("start", "name", "lines"),
    [
        (0, "labels.csv", ["start,end,label", "1.0,4.0,up", "6.0,12.0,down"]),
        (0, "a.csv", ["Notes,,", "", "start,end,label", "1.0,4.0,up", "6.0,12.0,down"]),
        (0, "a.csv", ['"1e0","4.0","up"', '"6.0","12.0","down"']),
        (0, "labels.csv", ["start,end,label", "1000,4000,up", "6000,12000,down"]),
        (0, "labels.csv", ["start,end,label", "10,39,up", "60,119,down"]),
        (0, "labels.csv", ["start,end,label", "1,4,up", "6,12,down"]),
        (0, "marks.csv", ["activity;start_s;duration", "up;1,0;3,0", "down;6,0;6,0"]),
        (0, "marks.csv", ["Start row,End row,Class", "11,40,up", "61,120,down"]),
        (0, "marks.csv", ["file,from,to,name", "walk.csv,1.0,4.0,up", "walk,6.0,12.0,down"]),
        (500, "walk.txt", ["1.000000\t4.000000\tup", "\\\t0\t9", "6.000000\t12.000000\tdown"]),
        (
            EPOCH,
            "labels.csv",
            ["start,end,label", "10:00:01,10:00:04,up", "10:00:06,10:00:12,down"],
        ),
        (
            EPOCH,
            "labels.csv",
            [
                "startTime,endTime,label",
                "2024-03-01 10:00:01,2024-03-01 10:00:04,up",
                "2024-03-01 10:00:06,2024-03-01 10:00:12,down",
            ],
        ),
    ],
)
def test_intervals_of_time_or_rows(log, write, values, tmp_path, start, name, lines):
    path, side = log(start=start), write(lines, name)
    for data in (read(tmp_path, task="classify"), read(path, task="classify", label_file=side)):
        assert (data.labels, data.rate) == (["up", "down"], 10)
        np.testing.assert_array_equal(data.sequences[0], values[10:40])
        np.testing.assert_array_equal(data.sequences[1], values[60:])
    np.testing.assert_array_equal(read(tmp_path, task="forecast").sequences, [values])


def test_a_log_keeps_its_unlabelled_samples(log, write, values, tmp_path):
    log()
    write(["start_s,end_s,label", "1,4,up", "4,5,down", "6,11,up"], "labels.csv")
    data = read(tmp_path, task="classify")
    first, second, third = data.recordings
    assert [each.continues for each in data.recordings] == [False, True, True]
    assert (len(first.before), second.before, len(third.before), len(third.after)) == (
        10,
        None,
        10,
        10,
    )
    assert (first.after, second.after, len(set(data.groups))) == (None, None, 1)
    for each in (data, read(tmp_path, task="classify", like=data.layout)):
        (whole,) = each.uncut().recordings
        np.testing.assert_array_equal(whole.values, values)
        assert list(whole.rows) == list(range(2, 122))


def test_audacity_s_tracks_beside_their_sounds(write, tmp_path):
    for name, label in [("a", "dog bark"), ("b", "cat")]:
        wavfile.write(tmp_path / f"{name}.wav", 1000, np.arange(3000, dtype=np.int16))
        write([f"0.500000\t1.250000\t{label}", "2.000000\t2.000000\tpoint"], f"{name}.txt")
    data = read(tmp_path, task="classify")
    assert data.labels == ["dog bark", "cat"]
    assert data.sequences[0].ravel().tolist() == list(range(500, 1250))


def test_one_list_for_numbered_takes_of_two_sensors(write, rows, tmp_path):
    for name in ("acc_exp01_user07", "gyro_exp01_user07", "acc_exp02_user07", "gyro_exp02_user07"):
        write(rows, f"{name}.txt")
    write(["1 7 5 1 30", "1 7 4 31 100", "2 7 5 21 60"], "labels.txt")
    data = read(tmp_path, task="classify")
    assert data.labels == ["5", "4", "5"]
    assert [each.shape for each in data.sequences] == [(30, 6), (70, 6), (40, 6)]


def test_a_file_without_intervals_gives_no_class(log, write, tmp_path):
    log("monday.csv")
    log("rest.csv")
    write(["start_s,end_s,label", "5,7,up"], "monday_labels.csv")
    assert read(tmp_path, task="classify").labels == ["up"]


def test_what_a_list_of_faults_leaves_out_is_normal(log, write, tmp_path):
    log()
    write(["start_s,end_s,label", "5,7,leak"], "labels.csv")
    assert read(tmp_path, task="anomaly").labels == ["normal", "leak", "normal"]


@pytest.mark.parametrize(
    ("interval", "others", "message"),
    [
        ("1,3,up", [], "may count rows or time"),
        ("1e6,2e6,up", [], "outside the data"),
        ("4.5,1.5,up", [], "no interval"),
        ("1.5,4.5,up", ["run.csv"], "may belong to any of"),
    ],
)
def test_doubtful_intervals_are_refused(log, write, tmp_path, interval, others, message):
    for name in ["walk.csv", *others]:
        log(name)
    write(["start,end,label", interval], "labels.csv")
    with pytest.raises(DataError, match=message):
        read(tmp_path, task="classify")


def test_a_data_file_of_time_value_and_label_is_no_list_of_intervals(write, values, tmp_path):
    for name in ("a", "b"):
        write([f"{at},{500 + x},{name}" for at, x in enumerate(values[:, 0])], f"{name}.csv")
    assert np.shape(read(tmp_path).sequences) == (2, 120, 1)
