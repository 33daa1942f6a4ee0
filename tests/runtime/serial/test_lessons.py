"""What `edgeres stream` does with the files of a detector's lesson, and with its alarms."""

import numpy as np
from click.testing import CliRunner

from edgeres.cli import main
from models import wander


def stream(model, samples, *options):
    text = "".join(f"{x},{y},{z}\n" for x, y, z in samples)
    return CliRunner().invoke(main, ["stream", model, *map(str, options)], input=text)


def test_an_unfinished_lesson_replaces_nothing(files, tmp_path):
    options = ("--learn", 300, "--learned", tmp_path / "normal")
    assert stream(files["detector"], wander(300), *options).exit_code == 0
    good = (tmp_path / "normal").read_bytes()
    result = stream(files["detector"], wander(200, seed=1), *options, "--forget")
    assert (result.exit_code, "after 200 of 300 samples" in result.stderr) == (1, True)
    assert (tmp_path / "normal").read_bytes() == good
    result = stream(files["detector"], wander(200, seed=1), *options)
    assert (result.exit_code, "what it added is in" in result.stderr) == (0, True)


def test_a_place_that_cannot_be_written_is_found_before_the_lesson(files, tmp_path):
    (tmp_path / "file").write_text("")
    result = stream(files["detector"], wander(300), "--learn", 99, "--learned", tmp_path / "file/a")
    assert (result.exit_code, result.stdout, "file/a" in result.stderr) == (1, "", True)


def test_an_alarm_is_told_where_it_starts(files):
    result = stream(files["detector"], 50 * wander(300, seed=2))
    first = np.loadtxt(result.stdout.split(), delimiter=",")[:, 1].argmax()
    assert f"Alarm at sample {first}" in result.stderr
