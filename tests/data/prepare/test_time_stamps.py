"""Rates from time stamps, segments, and resampling."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from edgeres.core.errors import DataError
from edgeres.data import read

STEPS = np.arange(120)


@pytest.fixture
def timed(write, rows):
    def save(stamps, name="time", file="log.csv"):
        lines = (f"{stamp},{rows[at % 120]}" for at, stamp in enumerate(stamps))
        return write([f"{name},x,y,z", *lines], file)

    return save


def lengths(data):
    return [len(each) for each in data.sequences]


@pytest.mark.parametrize(
    ("name", "stamps", "rate"),
    [
        ("time", STEPS / 50, 50),
        ("time", STEPS * 20, 50),
        ("timestamp", STEPS, 1000),
        ("Time (s)", STEPS * 20, 0.05),
        ("time [min]", STEPS, 1 / 60),
        ("date", 45292 + STEPS, 1 / 86400),
        ("t_us", STEPS * 500, 2000),
        ("micros", 912345 + STEPS * 20_000, 50),
        ("timestamp", 1_700_000_000 + STEPS * 2, 0.5),
        ("timestamp", 1_700_000_000 + STEPS / 50, 50),
        ("timestamp", 1_700_000_000_000 + STEPS * 20, 50),
        ("timestamp", 1_700_000_000_000_000 + STEPS * 20_000, 50),
        ("timestamp", 1_700_000_000_000_000_000 + STEPS * 20_000_000, 50),
        ("timestamp", 49_105_962_326_000 + STEPS * 50_000_000, 20),
        ("timestamp", 1_700_000_000 + STEPS // 10, 10),
        ("time_ms", STEPS // 4 * 40 + STEPS % 4, 100),
    ],
)
def test_rate_from_numbers(timed, name, stamps, rate):
    data = read(timed(stamps, name))
    assert data.rate == pytest.approx(rate, rel=0.03)
    assert (data.channels, lengths(data)) == (("x", "y", "z"), [120])


def test_a_row_count_gives_no_rate(timed):
    assert read(timed(STEPS, "t")).rate is None


@pytest.mark.parametrize(
    ("form", "seconds"),
    [
        ("%Y-%m-%dT%H:%M:%S.%fZ", 0.02),
        ("%Y-%m-%d %H:%M:%S+02:00", 60),
        ("%Y/%m/%d %H:%M", 600),
        ("%d/%m/%Y %H:%M", 3600),
        ("%m/%d/%Y %H:%M", 3600),
        ("%m/%d/%Y %I:%M:%S %p", 900),
        ("%d.%m.%Y %H:%M:%S", 3600),
        ("%d/%m/%y %H:%M", 3600),
        ("%d/%m/%Y", 86400),
        ("%m/%d/%Y", 86400),
        ("%d-%b-%Y %H:%M:%S", 5),
        ("%Y%m%d", 86400),
        ("%H:%M:%S.%f", 0.5),
        ("%H:%M:%S", 2),
        ("%d/%m/%Y,%H:%M:%S", 1800),
    ],
)
def test_rate_from_dates_across_midnight(timed, form, seconds):
    start = datetime(2024, 2, 1, 23, 59)
    stamps = [(start + timedelta(seconds=seconds * at)).strftime(form) for at in range(120)]
    data = read(timed(stamps, "date,time" if "," in form else "date"))
    assert data.rate == pytest.approx(1 / seconds, rel=1e-4)
    assert (data.channels, lengths(data)) == (("x", "y", "z"), [120])


def test_rate_from_the_serial_monitor(write, rows):
    lines = [f"12:01:{at * 0.05:06.3f} -> {row}" for at, row in enumerate(rows)]
    assert read(write(lines)).rate == pytest.approx(20)


def test_a_pause_in_the_serial_monitor_starts_a_segment(write, rows):
    lines = [f"12:0{at // 70}:{at * 0.05:06.3f} -> {row}" for at, row in enumerate(rows)]
    data = read(write(lines))
    assert (lengths(data), data.rate) == ([70, 50], 20)


def test_a_stated_rate_overrides_the_stamps(timed, values):
    data = read(timed(STEPS / 50), rate=200)
    assert data.rate == 200
    np.testing.assert_array_equal(data.sequences, [values])


@pytest.mark.parametrize("rate", [0, -1, np.nan, np.inf])
def test_a_stated_rate_is_positive(timed, rate):
    with pytest.raises(DataError, match="--rate"):
        read(timed(STEPS), rate=rate)


@pytest.mark.parametrize(("jump", "groups"), [(5000, 1), (-200, 1), (-700, 2)])
def test_a_gap_or_a_step_back_starts_a_segment(timed, jump, groups):
    data = read(timed(STEPS * 10 + (STEPS >= 70) * jump, "time_ms"))
    assert (lengths(data), data.rate, len(set(data.groups))) == ([70, 50], 100, groups)
    assert "log.csv:72" in data.describe()


def test_a_few_lost_samples_neither_cut_nor_change_the_rate(timed):
    data = read(timed(STEPS * 10 + (STEPS >= 70) * 30, "time_ms"))
    assert (lengths(data), data.rate) == ([120], 100)


@pytest.mark.parametrize("share", [0.02, 0.1, 0.3, 0.5])
@pytest.mark.parametrize("jitter", [0, 1.5])
def test_lost_rows_do_not_change_the_rate(timed, share, jitter):
    random = np.random.default_rng(0)
    kept = np.flatnonzero(random.random(3000) > share)
    stamps = (10 * kept + random.uniform(-jitter, jitter, len(kept))).round(1)
    data = read(timed(stamps, "time_ms"))
    assert data.rate == pytest.approx(100, rel=0.005)
    assert "Resampled" not in data.describe()


@pytest.mark.parametrize(
    ("stamps", "rate"),
    [
        (np.delete(np.arange(1000), np.s_[::10]) * 10, 100),
        (np.flatnonzero(np.arange(1000) % 50 > 4) * 10, 100),
        (np.arange(1000) * 1000 // 800, 800),
        (np.arange(1000) * 1000 // 400, 400),
        (np.cumsum(np.random.default_rng(0).gamma(4, 2.5, 20_000)).round(2), 100),
        ((60_000 + np.arange(1000) * 10) % 2**16, 100),
    ],
    ids=["every tenth", "packets", "rounded", "rounded to halves", "jitter", "overflow"],
)
def test_uneven_steps_that_are_and_are_not_losses(timed, stamps, rate):
    data = read(timed(stamps, "time_ms"))
    assert (data.rate, lengths(data)) == (pytest.approx(rate, rel=0.01), [len(stamps)])


@pytest.mark.parametrize("start", [0, 999_000])
def test_a_clock_with_thousands_marks(timed, start):
    assert read(timed([f'"{start + 40 * at:,}"' for at in STEPS], "time_ms")).rate == 25


def test_a_clock_that_rises_in_bursts_is_no_input(timed):
    data = read(timed((STEPS // 5 * 0.1 + STEPS % 5 * 0.001).round(3), "accel_time_list"))
    assert (data.channels, data.rate) == (("x", "y", "z"), pytest.approx(50, rel=0.04))


def test_files_at_two_distant_rates(write, tmp_path):
    wave(write, 40, "a.csv")
    wave(write, 400, "b.csv")
    assert (read(tmp_path).rate, lengths(read(tmp_path))) == (40, [160, 160])
    for name in "cde":
        wave(write, 400, f"{name}.csv")
    with pytest.raises(DataError, match=r"40 Hz, too far from 400 Hz.*--rate 40,"):
        read(tmp_path)


def test_flagged_stretches_are_resampled_as_one_log(write):
    like = read(wave(write, 50, "a.csv"), task="anomaly").layout
    header, *lines = wave(write, 200, "b.csv").read_text().splitlines()
    plain = write([f"{header},fault", *(f"{row},0" for row in lines)], "b.csv")
    flagged = write([f"{header},fault", *(f"{row},{at == 301}" for at, row in enumerate(lines))])
    data = read(flagged, task="anomaly", like=like)
    assert data.labels == ["normal", "anomaly", "normal"]
    np.testing.assert_array_equal(
        data.uncut().sequences, read(plain, task="anomaly", like=like).sequences
    )


@pytest.mark.parametrize(
    ("stamps", "logs"), [(STEPS * 10, 1), (STEPS % 60 * 10, 2), (STEPS * 10 + STEPS // 60 * 900, 2)]
)
def test_a_log_runs_on_over_a_change_of_class_if_its_clock_does(timed, stamps, logs):
    cells = [f"{stamp},{'ab'[at // 60]}" for at, stamp in enumerate(stamps)]
    data = read(timed(cells, "time_ms,label"), task="classify")
    assert data.labels == ["a", "b"]
    assert len(set(data.groups)) == len(data.uncut().recordings) == logs


def test_newest_first_is_turned_round(timed, values):
    np.testing.assert_array_equal(read(timed(STEPS[::-1] / 50)).sequences, [values[::-1]])


def test_shuffled_rows_are_refused(timed):
    path = timed(np.random.default_rng(0).permutation(STEPS) / 50)
    with pytest.raises(DataError, match="steps back"):
        read(path)
    assert lengths(read(path, rate=50)) == [120]


def wave(write, rate, name):
    times = np.arange(4 * rate) / rate
    pressure = 101325 + 5 * np.sin(2 * np.pi * times)
    return write(["time_s,p", *map("{},{}".format, times, pressure)], name)


@pytest.mark.parametrize("rate", [50, 119, 400])
def test_another_rate_is_resampled_to_the_models(write, rate):
    trained = read(wave(write, 100, "a.csv"))
    data = read(wave(write, rate, "b.csv"), like=trained.layout)
    assert data.rate == 100
    assert f"Resampled from {rate} Hz to 100 Hz" in data.describe()
    np.testing.assert_allclose(data.sequences[0][20:380], trained.sequences[0][20:380], atol=0.02)
    assert len(data.recordings[0].rows) == len(data.sequences[0]) == 400


def test_a_rate_too_far_off_is_refused(write):
    like = read(wave(write, 100, "a.csv")).layout
    with pytest.raises(DataError, match="10 Hz, too far from 100 Hz"):
        read(wave(write, 10, "b.csv"), like=like)


def test_an_untimed_file_is_resampled_from_its_stated_rate(write, rows):
    like = read(wave(write, 100, "a.csv")).layout
    assert lengths(read(write(["p,y,z", *rows]), like=like, rate=50)) == [240]


def test_training_files_come_to_their_usual_rate(write, tmp_path):
    for name, rate in {"a": 100, "b": 100, "c": 50}.items():
        wave(write, rate, f"{name}.csv")
    data = read(tmp_path)
    assert (data.rate, lengths(data)) == (100, [400] * 3)


def test_a_change_of_rate_within_a_file(timed):
    data = read(timed(np.cumsum([10] * 400 + [20] * 200), "time_ms"))
    assert data.rate == 100
    assert lengths(data) == pytest.approx([400, 400], abs=3)


@pytest.mark.parametrize("form", ["01/{month:02}/{year}", "{month:02}/01/{year}"])
def test_months_are_not_taken_for_days(timed, form):
    data = read(timed([form.format(month=at % 12 + 1, year=2010 + at // 12) for at in STEPS]))
    assert 1 / data.rate == pytest.approx(30.44 * 86400, rel=0.01)


def test_a_garbled_stamp_gives_no_recording(timed):
    data = read(timed([34, *(60000 + STEPS[1:] * 20)], "millis"))
    assert lengths(data) == [119]
    assert "lone row between jumps of the clock" in data.describe()


def dated_lines(form, values, separator):
    moments = (datetime(2024, 3, 1, 20) + timedelta(minutes=5 * at) for at in range(len(values)))
    lines = (f"{moment:{form}}{separator}{x}" for moment, x in zip(moments, values, strict=True))
    return [f"time{separator}x", *lines]


@pytest.mark.parametrize("form", ["%d %b %Y %H:%M:%S", "%B %d %Y %H:%M", "%a %d %b %Y %H:%M:%S"])
def test_the_day_of_a_spelled_date_is_no_column(write, values, form):
    data = read(write(dated_lines(form, values[:, 0], ",")))
    assert (data.channels, data.rate) == (("x",), pytest.approx(1 / 300, rel=1e-4))
    np.testing.assert_array_equal(data.sequences[0], values[:, :1])
    with pytest.raises(DataError, match="spaces part the date"):
        read(write(dated_lines(form, values[:, 0], " ")))
