"""`edgeres stream` watches its clock, and `edgeres record` measures one."""

from contextlib import suppress
from datetime import datetime, timedelta
from itertools import accumulate

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeres.cli import main
from edgeres.core.errors import DataError
from edgeres.data import read
from edgeres.runtime import open_stream
from edgeres.runtime.serial.pace import PIPE, PORT, Clock, PaceCheck
from edgeres.runtime.serial.ports import Lines
from edgeres.runtime.serial.recorder import save_recordings
from edgeres.runtime.serial.row_reader import RowReader
from edgeres.runtime.serial.tally import Tally
from models import wander

SERIES = wander(900).round(3)
STEPS = np.arange(900)


def dated(form, after=","):
    start = datetime(2024, 2, 1, 23, 59, 58)
    return lambda time: f"{start + timedelta(seconds=time):{form}}"[:-3] + after


CLOCKS = {
    "seconds": ("time,", lambda time: f"{time:.3f},"),
    "millis": ("millis,", lambda time: f"{1000 * time:.0f},"),
    "Unix time": ("timestamp,", lambda time: f"{1.7e12 + 1000 * time:.0f},"),
    "a clock by its values": ("accel_time_list,", lambda time: f"{time:.3f},"),
    "ISO": ("date,", dated("%Y-%m-%dT%H:%M:%S.%f")),
    "day first": ("date,", dated("%d.%m.%Y %H:%M:%S.%f")),
    "month first, in two cells": ("date,time,", dated("%m/%d/%Y,%H:%M:%S.%f")),
    "spelled": ("date,", dated("%d %b %Y %H:%M:%S.%f")),
    "time of day": ("clock,", dated("%H:%M:%S.%f")),
    "monitor": ("", dated("%H:%M:%S.%f", " -> ")),
    "ESP-IDF": ("", lambda time: f"I ({1000 * time:.0f}) "),
}


def stream(model, clock, times, *options):
    header, spell = CLOCKS[clock]
    rows = zip(times.tolist(), SERIES.tolist(), strict=False)
    text = "".join(f"{spell(time)}{x},{y},{z}\n" for time, (x, y, z) in rows)
    arguments = ["stream", model, "--backend", "numpy", *map(str, options)]
    return CliRunner().invoke(main, arguments, input=f"{header}x,y,z\n{text}")


@pytest.mark.parametrize("jump", [3600, -1.5])
@pytest.mark.parametrize("clock", CLOCKS)
def test_the_model_starts_afresh_after_a_gap(models, files, clock, jump):
    result = stream(files["regressor"], clock, STEPS[:400] / 100 + jump * (STEPS[:400] >= 300))
    parts = [
        open_stream(models["regressor"], "numpy").run(each)
        for each in np.split(SERIES[:400], [300])
    ]
    np.testing.assert_array_equal(
        np.loadtxt(result.stdout.split(), delimiter=","), np.vstack(parts)
    )
    assert result.stderr.count("starts afresh") == 1
    assert "Before sample 300" in result.stderr


@pytest.mark.parametrize(
    "steps", [[0.01] * 100 + [0.02] * 800, [0.1] * 100, [0.3] * 100, [0.01] * 300 + [0.005] * 600]
)
@pytest.mark.parametrize("clock", CLOCKS)
def test_a_lasting_wrong_rate_stops_it(files, clock, steps):
    result = stream(files["regressor"], clock, np.cumsum(steps))
    assert (result.exit_code, "was trained on 100" in result.stderr) == (1, True)


@pytest.mark.parametrize(
    ("clock", "times"),
    [
        ("millis", np.flatnonzero(np.random.default_rng(0).random(1000) > 0.25) / 100),
        ("millis", STEPS // 32 * 0.32 + STEPS % 32 * 0.001),
        ("seconds", STEPS // 100 + STEPS % 100 * 0.001),
        ("millis", (STEPS / 100 + 2**32 / 1000 - 3) % (2**32 / 1000)),
        ("seconds", STEPS / 100 + np.random.default_rng(0).uniform(0, 0.009, 900)),
        ("ISO", (STEPS + 70) // 100),
        ("monitor", STEPS // 30 * 0.3),
    ],
    ids=[
        "lost rows",
        "bursts",
        "long bursts",
        "overflow",
        "jitter",
        "a coarse clock",
        "a busy terminal",
    ],
)
def test_uneven_stamps_at_the_right_rate_pass(files, clock, times):
    result = stream(files["regressor"], clock, times)
    assert (result.exit_code, "shows" in result.stderr) == (0, False)


def test_a_small_difference_is_told_and_a_short_or_reversed_log_is_refused(files):
    result = stream(files["regressor"], "seconds", STEPS / 110)
    assert (result.exit_code, result.stderr.count("shows 110 samples a second")) == (0, 1)
    assert stream(files["regressor"], "ISO", STEPS[:30] / 10).exit_code == 1
    assert "oldest line first" in stream(files["regressor"], "ISO", STEPS[::-1] / 100).stderr
    assert stream(files["regressor"], "ISO", STEPS[::-1] / 100, "--rate", 100).exit_code == 0


def test_a_gap_does_not_start_a_lesson_again(files, tmp_path):
    options = ("--learn", 200, "--learned", tmp_path / "normal", "--state", tmp_path / "state")
    stream(files["detector"], "seconds", STEPS[:250] / 100 + 60 * (STEPS[:250] > 220), *options)
    assert open_stream(files["detector"]).learned != (tmp_path / "normal").read_bytes()
    (tmp_path / "normal").unlink()
    assert stream(files["detector"], "seconds", STEPS / 100, *options).exit_code == 0
    assert not (tmp_path / "normal").exists()


def test_lines_without_stamps_are_timed_as_they_arrive():
    told, slow = [], (np.arange(2000) / 50).tolist()
    paused = (STEPS / 100 + 60 * (STEPS >= 500)).tolist()
    assert list(PaceCheck(100, None, told.append).watch(PORT, paused)) == [(500, True)]
    with pytest.raises(DataError, match="50 samples a second"):
        list(PaceCheck(100, None, told.append).watch(PORT, slow))
    assert not list(PaceCheck(100, None, told.append).watch(PIPE, slow))
    assert "50 samples a second" in told[-1]


@pytest.mark.parametrize("burst", [1, 6])
def test_record_measures_the_rate_and_ends_at_a_gap(tmp_path, burst):
    jitter = np.random.default_rng(0).uniform(0, 0.004, 900)
    batches = [
        Lines(
            [f"{x},{y},{z}" for x, y, z in SERIES[at : at + burst]],
            arrivals=[at / 62.5 + jitter[at] + 60 * (at >= 600)] * burst,
            from_port=True,
        )
        for at in range(0, 900, burst)
    ]
    rows = RowReader((), Tally(print)).rows(batches)
    assert [each.samples for each in save_recordings(rows, tmp_path, None)] == [600, 300]
    data = read(tmp_path)
    assert data.rate == pytest.approx(62.5, rel=0.005)
    np.testing.assert_array_equal(np.concatenate(data.sequences), SERIES)


@pytest.mark.filterwarnings("error")
@settings(max_examples=150)
@given(
    st.lists(st.floats() | st.integers(-3, 3).map(float), min_size=1, max_size=8),
    st.booleans(),
    st.sampled_from([Clock("a"), Clock("b", None, doubtful=True), Clock("c", None, "time"), PORT]),
    st.sampled_from([None, 100.0]),
)
def test_any_stamps_give_breaks_or_our_own_error(pattern, summed, clock, trained):
    times = list(accumulate(pattern * 150)) if summed else pattern * 150
    pace, breaks = PaceCheck(trained, None, lambda message: None), []
    with suppress(DataError):
        breaks += [at for at, afresh in pace.watch(clock, times) if afresh]
        pace.finish()
    assert breaks == sorted({at for at in breaks if 0 < at < len(times)})
