"""A detector's alarms and its learning, from Python and as a command."""

import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner

from edgeres.cli import main
from edgeres.core.errors import DataError, EdgeresError
from edgeres.core.normal import Normal, raw_threshold
from edgeres.core.reference import Reference, decode, new_state
from edgeres.runtime import open_stream
from edgeres.runtime.serial import pump
from edgeres_export.verify.graph import checked_bytes
from models import wander
from support import require

USUAL = wander(60, seed=60)  # what the detector was trained on
NEW = USUAL * [3, 0, 1] + [2, -1500, 6]
OTHER = USUAL * [0, 3, 1] + [-3, 0, -9]
MIXED = np.concatenate([USUAL, NEW, *[USUAL] * 3])


def opened(model, backend):
    require(backend != "c" or shutil.which("cc"), "a C compiler")
    return open_stream(model, backend)


def run(path, samples, *options):
    text = "".join(f"{x},{y},{z}\n" for x, y, z in samples)
    return CliRunner().invoke(main, ["stream", path, *map(str, options)], input=text)


def table(result):
    assert result.exit_code == 0, result.stderr
    return np.loadtxt(result.stdout.splitlines(), delimiter=",").T


@pytest.mark.parametrize("backend", ["numpy", "numba", "c", "onnx", "tflite"])
def test_scores_and_alarms_are_the_reference_s(models, backend):
    model = models["detector"]
    program, stream = model.program(), opened(model, backend)
    raw = Reference(program).outputs(MIXED, new_state(program))
    wanted = (raw[:, 0] > raw_threshold(program)) & (np.arange(len(raw)) + 1 >= model.warmup)
    assert raw[0] > raw_threshold(program) and 0 < wanted.mean() < 1
    assert not stream.alarm
    scores, alarms = zip(*((stream.step(each), stream.alarm) for each in MIXED), strict=True)
    assert (list(scores), list(alarms)) == (decode(program, raw)[:, 0].tolist(), wanted.tolist())
    stream.reset()
    events = [event for part in np.array_split(MIXED, 40) for event in stream.listen(part)]
    changes = np.flatnonzero(np.diff(wanted, prepend=False))
    assert events == [(step, "alarm" if wanted[step] else "normal") for step in changes]


@pytest.mark.parametrize("backend", ["numpy", "numba", "c"])
@pytest.mark.parametrize("blank", [False, True])
def test_learning_gives_the_reference_s_bytes_in_any_chunks(models, backend, blank):
    model = models["detector"]
    program, stream = model.program(), opened(model, backend)
    normal, raw = (Normal.blank if blank else Normal.trained)(program), []
    for count, point in enumerate(Reference(program).features(MIXED, new_state(program)), 1):
        raw.append(normal.score(point))
        if count >= model.warmup:
            normal.learn(point)
    if blank:
        stream.forget()
    start, scores = stream.save_state(), []
    for sample in MIXED:
        scores.append(stream.step(sample))
        stream.learn()
    assert scores == decode(program, np.array(raw)).tolist()
    assert stream.learned == normal.to_bytes()
    stream.load_state(start)
    assert [each for part in np.array_split(MIXED, 70) for each in stream.learn(part)] == scores
    assert stream.learned == normal.to_bytes()
    assert stream.scores == decode(program, normal.score(point) * np.ones(1))


def test_what_is_learned_stops_alarming_and_outlives_a_reset_and_a_save(models):
    def alarming(stream):
        shares = []
        for samples in (NEW, OTHER):
            stream.reset()
            shares.append(stream.alarms(stream.run(samples))[24:].mean())
        return shares

    stream, by_bytes, by_state = (open_stream(models["detector"]) for _ in range(3))
    assert alarming(stream) == [1, 1]
    stream.reset()
    stream.learn(NEW)
    by_bytes.learned = stream.learned
    by_state.load_state(stream.save_state())
    assert alarming(stream) == alarming(by_bytes) == alarming(by_state) == [0, 1]


def test_what_cannot_learn_says_so(models):
    detector = models["detector"]
    for stream in (open_stream(models["regressor"]), open_stream(detector, "numpy", "float32")):
        with pytest.raises(EdgeresError, match="only an anomaly detector in q15"):
            stream.learn(USUAL)
    with pytest.raises(EdgeresError, match="a graph cannot learn"):
        open_stream(detector, "onnx").learn()
    stream = open_stream(detector)
    before = stream.save_state()
    with pytest.raises(DataError, match="cut off"):
        stream.learned = stream.learned[:-1]
    with pytest.raises(DataError, match="not finite"):
        stream.learn([[1, 2, 3], [1, np.nan, 3]])
    assert stream.save_state() == before


def test_the_command_prints_scores_alarms_and_events(models, files, tmp_path):
    stream = open_stream(models["detector"])
    scores = stream.run(MIXED)
    alarms = stream.alarms(scores)
    np.testing.assert_array_equal(table(run(files["detector"], MIXED)), [scores, alarms])
    row = json.loads(run(files["detector"], MIXED, "--json").stdout.splitlines()[100])
    assert row == {"score": scores[100], "alarm": True}
    (tmp_path / "d.onnx").write_bytes(checked_bytes(models["detector"], "onnx", "q15"))
    events = open_stream(models["detector"]).listen(MIXED)
    for path in (files["detector"], str(tmp_path / "d.onnx")):
        assert run(path, MIXED, "--events").stdout == "".join(f"{a},{b}\n" for a, b in events)


@pytest.mark.parametrize("backlog", [0, 1e9], ids=["moving to numba", "on numpy"])
def test_the_command_learns_and_keeps_the_bytes(models, files, tmp_path, monkeypatch, backlog):
    monkeypatch.setattr(pump, "_BACKLOG_SECONDS", backlog)
    stream, path = open_stream(models["detector"]), tmp_path / "normal"
    stream.forget()
    wanted = np.r_[stream.learn(NEW), stream.run(OTHER)]
    options = ("--learned", path, "--learn", len(NEW), "--forget")
    scores, alarms = table(run(files["detector"], np.r_[NEW, OTHER], *options))
    assert scores.tolist() == wanted.tolist() and path.read_bytes() == stream.learned
    assert not alarms[: len(NEW)].any() and alarms[-1]
    assert not table(run(files["detector"], NEW, "--learned", path))[1].any()


def test_a_restart_finishes_the_lesson_and_learns_no_more(files, tmp_path):
    options, samples = ("--learn", 50, "--forget", "--learned"), np.r_[NEW, OTHER]
    whole = run(files["detector"], samples, *options, tmp_path / "whole").stdout
    options += (tmp_path / "parts", "--state", tmp_path / "state")
    parts = [run(files["detector"], part, *options).stdout for part in np.split(samples, [30, 70])]
    assert "".join(parts) == whole
    assert (tmp_path / "parts").read_bytes() == (tmp_path / "whole").read_bytes()


def test_the_command_refuses_a_lesson_that_would_do_harm(files, tmp_path):
    (tmp_path / "notes").write_text("mine")
    for options, reason in [
        (("--forget",), "--learn N"),
        (("--learn", 3), "only warm up"),
        (("--learned", tmp_path / "none"), "No such file"),
        (("--learn", 30, "--learned", tmp_path / "notes"), "not learned by this detector"),
    ]:
        result = run(files["detector"], NEW, *options)
        assert result.exit_code and not result.stdout and reason in result.stderr
    assert (tmp_path / "notes").read_text() == "mine"
