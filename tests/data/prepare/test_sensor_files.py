"""One file for each sensor."""

import numpy as np
import pytest

from edgeres.core.errors import DataError
from edgeres.data import read


@pytest.fixture
def sensor(write):
    """Saves 4 s of the ramps `gain * t` and `-gain * t`, which interpolation keeps exact."""

    def save(name, header="time,x,y", rate=50, gain=1, start=0.0, hole=(0, 0)):
        times = start + np.arange(4 * rate) / rate
        rows = [(t, gain * t, -gain * t) for t in times if not hole[0] < t < hole[1]]
        if not header:
            rows = [(np.sin(9 * t) * gain, np.cos(9 * t)) for t in times]
        return write([header, *(",".join(f"{cell:.6f}" for cell in row) for row in rows)], name)

    return save


@pytest.mark.parametrize(
    "paths",
    [
        "{label}/Accelerometer.csv {label}/Gyroscope.csv",
        "{label}_acc_01.txt {label}_gyro_01.txt",
        "accel/{label}/1.csv gyro/{label}/1.csv",
        "{label}/a_Accelerometer_25.0Hz_1.4.csv {label}/a_Gyroscope_50.0Hz_1.4.csv",
    ],
)
def test_sensors_at_two_rates_are_joined_by_time(sensor, tmp_path, paths):
    for label in ("run", "sit"):
        slow, fast = paths.format(label=label).split()
        sensor(slow, rate=25, start=0.01)
        sensor(fast, gain=3)
    data = read(tmp_path, task="classify")
    assert (data.labels, data.rate, len(set(data.channels))) == (["run", "sit"], 50, 4)
    inner = data.sequences[0][2:-2]
    assert len(inner) > 190
    np.testing.assert_allclose(3 * inner[:, :2], inner[:, 2:], atol=1e-5)
    assert read(tmp_path, task="classify", like=data.layout).labels == ["run", "sit"]


def test_a_phone_s_export(sensor, write, tmp_path):
    for name in ("Accelerometer", "AccelerometerUncalibrated", "Gravity", "Steps2"):
        sensor(f"{name}.csv")
    sensor("Location.csv", "time,latitude,longitude", rate=2)
    write(["version,sampleRateMs", "3,10"], "Metadata.csv")
    write("", "Annotation.csv")
    data = read(tmp_path, task="forecast")
    assert data.channels[::2] == (
        "Accelerometer x", "Accelerometer Uncalibrated x", "Gravity x", "Steps2 x",
    )  # fmt: skip
    assert read(tmp_path, columns=["Gravity y", "latitude"]).channels == ("Gravity y", "latitude")


def test_sensors_of_unknown_names_are_told_by_their_columns(sensor, tmp_path):
    for take in "12":
        sensor(f"knee_{take}.csv", "time,angle,torque")
        sensor(f"sole_{take}.csv", "time,heel,toe")
    data = read(tmp_path, task="forecast")
    assert (data.channels, len(data.recordings)) == (("angle", "torque", "heel", "toe"), 2)


def test_a_hole_in_one_sensor_is_not_invented(sensor, tmp_path):
    sensor("acc.csv")
    sensor("gyro.csv", hole=(1, 3))
    assert [len(each) for each in read(tmp_path).sequences] == [51, 50]


@pytest.mark.parametrize("rate", [50, 25])
def test_files_without_clocks_are_joined_by_row(sensor, tmp_path, rate):
    sensor("acc_01.txt", "")
    sensor("gyro_01.txt", "", rate, gain=2)
    data = read(tmp_path)
    assert data.channels == ("ch1", "ch2", "ch3", "ch4")
    np.testing.assert_allclose(*(data.sequences[0][::2, ::2] * [2, 1]).T, atol=1e-5)


def test_what_cannot_be_joined_is_refused(sensor, tmp_path):
    sensor("a/acc.csv", "")
    sensor("a/gyro.csv", "", 35)
    with pytest.raises(DataError, match="rows do not match"):
        read(tmp_path / "a")
    sensor("b/acc.csv")
    sensor("b/gyro.csv", start=100)
    with pytest.raises(DataError, match="hardly overlap"):
        read(tmp_path / "b")
