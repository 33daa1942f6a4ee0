"""Which columns become inputs, in training and with a model."""

import numpy as np
import pytest

from edgeres.core.errors import DataError, EdgeresError
from edgeres.core.limits import MAX_CHANNELS
from edgeres.data import read
from edgeres.text.columns import find

XYZ = ("x", "y", "z")
STEPS = np.arange(120)
JITTERY = 81234 + STEPS * 20 + np.random.default_rng(1).integers(0, 3, 120)
NO_INPUTS = [
    *((name, STEPS) for name in ["", "Unnamed: 0", "index", "#", "No.", "id", "sample", "n"]),
    *((name, STEPS + 7) for name in ["PacketCounter", "sample_count", "msg_id", "seq_no"]),
    ("counter", STEPS % 64),
    ("dt", JITTERY % 20 + 9),
    *((name, JITTERY) for name in ["Time", "millis()", "TimeUS", "tick", "imu_timestamp"]),
    *((name, JITTERY / 1000) for name in ["t", "Zeit [s]", "SampleTimeFine", "time since reset"]),
    *(
        (name, STEPS // 40)
        for name in ["label", "Class", "activity_id", "gt_label", "trial", "rec"]
    ),
    *((name, STEPS // 40) for name in ["subject", "user_id", "id", "deviceId", "is_anomaly"]),
]


def table(header, *columns):
    return [header, *(",".join(map(str, cells)) for cells in zip(*columns, strict=True))]


@pytest.mark.parametrize("task", ["forecast", "anomaly"])
@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize(("name", "cells"), NO_INPUTS, ids=[name for name, _ in NO_INPUTS])
def test_bookkeeping_is_no_input(write, rows, values, name, cells, first, task):
    lines = table(f"{name},x,y,z", cells, rows) if first else table(f"x,y,z,{name}", rows, cells)
    data = read(write(lines), task=task)
    assert data.channels == XYZ
    np.testing.assert_array_equal(np.concatenate(data.sequences), values)


@pytest.mark.parametrize("header", ["czas,x,y,z", ""])
@pytest.mark.parametrize("cells", [STEPS, STEPS / 50, JITTERY])
def test_a_first_column_that_only_counts_is_no_input(write, rows, values, header, cells):
    np.testing.assert_array_equal(read(write(table(header, cells, rows))).sequences, [values])


@pytest.mark.parametrize(
    "header", ["T,rise time,count", "T (°C),T1,ts", "Id,Iq,speed", "n,steps,activity"]
)
def test_measurements_with_such_names_stay(write, rows, header):
    assert read(write([header, *rows])).channels == tuple(header.split(","))


@pytest.mark.parametrize("cells", [20 + STEPS / 100, np.sin(STEPS / 900).round(4)])
def test_a_slow_first_channel_stays(write, rows, cells):
    assert read(write(table("level,x,y,z", cells, rows))).channels == ("level", *XYZ)


def test_an_unnamed_id_before_the_label_is_no_input(write, rows, values):
    lines = table("", 33 + STEPS // 60, np.repeat(["Jog", "Sit"] * 2, 30), JITTERY, rows)
    data = read(write(lines), task="classify")
    np.testing.assert_array_equal(data.sequences, values.reshape(4, 30, 3))


@pytest.mark.parametrize("header", ["", "unit,cycle,x,y,z"])
@pytest.mark.parametrize("length", [40, 300])
def test_a_run_s_number_and_its_cycles_are_no_inputs(write, rows, header, length):
    steps = np.arange(600)
    data = read(write(table(header, steps // length + 1, steps % length + 1, rows * 5)))
    assert np.shape(data.sequences) == (600 // length, length, 3)


def test_whole_motor_currents_stay(write, values):
    assert read(write(table("id,iq", *(values.T[:2] * 100).astype(int)))).channels == ("id", "iq")


def test_constant_and_offset_channels_are_read_exactly(write, values):
    pressure = (101325 + values[:, 0]).round(3)
    data = read(write(table("supply,pressure", [3.3] * 120, pressure)))
    np.testing.assert_array_equal(data.sequences[0].T, [[3.3] * 120, pressure])


def test_the_label_by_another_name_is_no_input(write, rows):
    names = np.repeat(["sit", "walk", "run"], 40)
    data = read(write(table("x,y,z,state,label", rows, STEPS // 40, names)), task="classify")
    assert data.channels == XYZ
    assert data.sequences[0].shape == (40, 3)
    assert "state (it only repeats the class)" in data.describe()


def test_an_unnamed_column_that_repeats_the_class_is_refused(write, rows, tmp_path):
    write([f"{row},0" for row in rows], "sit.csv")
    write([f"{row},1" for row in rows], "run.csv")
    with pytest.raises(DataError, match="ch4 only repeats the class"):
        read(tmp_path, task="classify")
    assert read(tmp_path, task="classify", label="4").labels == ["1", "0"]


def test_targets_are_inputs_only_in_a_forecast(write, rows, values):
    path = write(["x,y,z", *rows])
    data = read(path, task="regress", targets=["Y"])
    assert (data.channels, data.targets) == (("x", "z"), ("y",))
    np.testing.assert_array_equal(data.recordings[0].targets, values[:, [1]])
    assert read(path, task="forecast", targets=["y"]).channels == XYZ
    with pytest.raises(DataError, match="--predict"):
        read(path, task="regress")
    with pytest.raises(DataError, match="both"):
        read(path, task="regress", columns=["x", "y"], targets=["y"])


def test_columns_by_name_or_number(write, rows, values):
    path = write(["x,y,z", *rows])
    np.testing.assert_array_equal(read(path, columns=["Z", "1"]).sequences, [values[:, [2, 0]]])
    with pytest.raises(DataError, match=r"no column 'w' for --columns; it has x, y, z"):
        read(path, columns=["w"])
    with pytest.raises(DataError, match="twice"):
        read(path, columns=["x", "X"])


class TestWithAModel:
    @pytest.fixture
    def like(self, write, rows):
        return read(write(["accX (g),accY (g),accZ (g)", *rows], "train.csv")).layout

    @pytest.mark.parametrize(
        "header", ["accZ (g),extra,accX (g),accY (g)", "ACCZ,t2, accx ,AccY", "acc_z,w,acc_x,acc_y"]
    )
    def test_order_case_and_other_columns_do_not_count(self, write, values, like, header):
        x, y, z = values.T
        data = read(write(table(header, z, x + y, x, y)), like=like)
        assert data.channels == like.channels
        np.testing.assert_array_equal(data.sequences, [values])

    def test_a_missing_column_is_named(self, write, rows, like):
        with pytest.raises(DataError, match=r"lacks the column accY \(g\)"):
            read(write(["accX,gyroY,accZ", *rows]), like=like)

    def test_another_unit_is_refused(self, write, rows, like):
        with pytest.raises(DataError, match="units differ"):
            read(write(["accX (mg),accY (mg),accZ (mg)", *rows]), like=like)

    def test_renamed_columns_are_given_in_order(self, write, rows, values, like):
        data = read(write(["c,b,a", *rows]), like=like, columns=["a", "b", "c"])
        np.testing.assert_array_equal(data.sequences, [values[:, ::-1]])

    def test_the_models_own_names_cannot_be_swapped(self, write, rows, values, like):
        data = read(write(["accX,accY,accZ", *rows]), like=like, columns=["accZ", "accY", "accX"])
        np.testing.assert_array_equal(data.sequences, [values])

    def test_without_a_header_the_count_must_fit(self, write, rows, values, like):
        np.testing.assert_array_equal(read(write(rows), like=like).sequences, [values])
        with pytest.raises(DataError, match=r"4 channels .* 3 are needed"):
            read(write([f"{row},{row[:4]}" for row in rows]), like=like)

    def test_targets_are_optional(self, write, rows, values):
        like = read(write(["x,y,z", *rows]), task="regress", targets=["z"]).layout
        data = read(write(table("y,x", values[:, 1], values[:, 0])), task="regress", like=like)
        assert data.recordings[0].targets is None
        np.testing.assert_array_equal(data.sequences, [values[:, :2]])


def test_files_of_one_set_are_matched_by_name(write, rows, values, tmp_path):
    write(["x,y,z", *rows], "a.csv")
    write(table("Z,Y,X", *values.T[::-1]), "b.csv")
    np.testing.assert_array_equal(read(tmp_path).sequences, [values, values])


def test_find_takes_no_guess():
    assert find("x", ["x (g)", "x (dps)"]) is None
    assert find("V+", ["V-", "v+"]) == 1
    assert find("V+", ["V-"]) is None
    assert find("acc[0]", ["acc[1]"]) is None


def test_too_many_channels(write):
    names = [f"c{at}" for at in range(MAX_CHANNELS + 1)]
    with pytest.raises(EdgeresError, match="limit of 1,024"):
        read(write([",".join(names), *[",".join(["0.5"] * len(names))] * 4]))
