"""Tables with one window a row."""

import numpy as np
import pytest
from scipy.signal import lfilter

from edgeres.core.errors import DataError
from edgeres.data import read


def signals(shape, pole=0.9):
    noise = np.random.default_rng(0).normal(size=shape)
    return lfilter([1], [1, -pole], noise, axis=-2).round(3)


def text(table, separator=","):
    return [separator.join(map(str, row)) for row in table]


@pytest.mark.parametrize("separator", ", ;")
@pytest.mark.parametrize("count", [3, 300])
def test_windows_of_one_axis_are_found(write, separator, count):
    windows = signals((count, 128, 1))
    path = write(text(windows[:, :, 0], separator))
    np.testing.assert_array_equal(read(path).sequences, windows)


@pytest.mark.parametrize(("pole", "hint"), [(0.9, r"N \(it looks like 3\)"), (0, "N, or")])
def test_interleaved_axes_are_asked_about_and_a_model_knows_them(write, pole, hint):
    windows = signals((20, 64, 3), pole)
    path = write(text(windows.reshape(20, -1)))
    with pytest.raises(DataError, match=f"--window-axes {hint}"):
        read(path)
    data = read(path, window_axes=3)
    np.testing.assert_array_equal(data.sequences, windows)
    np.testing.assert_array_equal(read(path, like=data.layout).sequences, windows)
    assert np.shape(read(path, window_axes=0).sequences) == (1, 20, 192)
    with pytest.raises(DataError, match="no window of 5 axes"):
        read(path, window_axes=5)


@pytest.mark.parametrize("header", [[], [",".join(f"s{at}" for at in range(64)) + ",label"]])
def test_a_class_at_the_end_of_each_row(write, header):
    windows = signals((20, 64, 1))
    lines = [f"{line},{at % 2}" for at, line in enumerate(text(windows[:, :, 0]))]
    data = read(write(header + lines), task="classify")
    assert data.labels == ["0", "1"] * 10
    np.testing.assert_array_equal(data.sequences, windows)


def test_a_tone_is_one_axis_though_its_period_fits_the_row(write):
    phases = np.random.default_rng(0).uniform(0, 7, (20, 1))
    assert read(write(text(np.sin(np.arange(64) * np.pi / 4 + phases)))).channels == ("ch1",)


def test_many_channels_stay_channels(write):
    channels = signals((200, 128))
    np.testing.assert_array_equal(read(write(text(channels))).sequences, [channels])
