import csv
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from edgeres import Classifier, DeepReservoir, load, read
from edgeres.cli import main
from edgeres.data import basic_motions

QUICK = "--units 30 --trials 12"
COMMANDS = main.list_commands(None)


@pytest.fixture
def motions(edgeres, logs):
    if not (logs / "motions.edgeres").exists():
        edgeres(f"train train --task classify {QUICK} -o motions.edgeres")
    return "motions.edgeres"


def rows(result):
    return list(csv.DictReader(result.stdout.splitlines()))


def test_training_says_what_it_read_and_what_it_scored_on(edgeres, tmp_path):
    result = edgeres(f"train train --task classify {QUICK} -o {tmp_path}/m")
    for fact in ("Recordings: 40", "Walking (10)", "ax, ay, az, gx, gy, gz", "10 Hz", "Searching"):
        assert fact in result.stderr
    assert "on 8 held-out recordings" in result.stdout
    assert "fitted again on all the data" in result.stdout
    assert load(tmp_path / "m").model_.sample_rate == 10


def test_test_data_that_overlaps_the_training_data_is_refused(edgeres, tmp_path):
    result = edgeres(f"train train --task classify --test train -o {tmp_path}/m", ok=False)
    assert "overlaps the training data" in result.stderr and not (tmp_path / "m").exists()


def test_cross_validation_and_the_operating_point(edgeres, tmp_path):
    result = edgeres(f"train train --task classify --cross-validate 2 -o {tmp_path}/m")
    assert "Cross-validated accuracy" in result.stdout and "simulated stream" in result.stdout
    assert "in use" in edgeres(f"tune {tmp_path}/m").stdout
    edgeres(f"tune {tmp_path}/m --false-events 500 -o {tmp_path}/calm")
    assert load(tmp_path / "calm").false_events == 500


def test_a_dead_sensor_is_unknown(edgeres, motions, tmp_path):
    (tmp_path / "dead.csv").write_text("ax,ay,az,gx,gy,gz\n" + "0,0,0,0,0,0\n" * 400)
    assert (
        rows(edgeres(f"predict {motions} {tmp_path}/dead.csv --rate 10"))[0]["status"] == "unknown"
    )
    streamed = edgeres(f"stream {motions} {tmp_path}/dead.csv --json").stdout.splitlines()
    assert json.loads(streamed[-1])["known"] is False
    assert edgeres(f"stream {motions} {tmp_path}/dead.csv --events").stdout.endswith(",unknown\n")
    assert "Unknown at sample" in edgeres(f"stream {motions} {tmp_path}/dead.csv").stderr


def test_the_test_data_changes_nothing_but_the_score(edgeres, tmp_path):
    for name, test, count in (("test", "test", 40), ("other", "test/Running --label folder", 10)):
        test, *options = test.split()
        line = f"train train --task classify {QUICK} --test {test} -o {tmp_path}/{name} --json"
        assert json.loads(edgeres(" ".join([line, *options])).stdout)["recordings"] == count
    sequences = basic_motions()[1].sequences
    one, other = (load(tmp_path / name).predict_proba(sequences) for name in ("test", "other"))
    np.testing.assert_array_equal(one, other)


def test_eval_and_predict_agree_with_python(edgeres, motions):
    model, data = load(motions), read("test", task="classify")
    figures = json.loads(edgeres(f"eval {motions} test --json").stdout)
    assert figures["accuracy"] == model.score(data.sequences, data.labels) > 0.9
    assert {"events_found", "false_events_per_hour", "delay_seconds"} <= figures["stream"].keys()
    labels = [row["label"] for row in rows(edgeres(f"predict {motions} test"))]
    assert labels == model.predict(data.sequences).tolist()
    assert "in float32" in edgeres(f"eval {motions} test --precision float32").stdout


def test_each_step_gives_the_line_that_it_came_from(edgeres, motions):
    steps = rows(edgeres(f"predict {motions} test/Running/10.csv --each-step"))
    assert [row["line"] for row in steps] == [str(line) for line in range(2, 102)]
    assert steps[-1]["label"] == "Running"


def test_a_model_from_python_works_on_the_command_line(edgeres, tmp_path):
    train = basic_motions()[0]
    model = Classifier(reservoir=DeepReservoir(units=30, leak_rate=0.4))
    model.fit(train.sequences, train.labels).save(tmp_path / "m")
    assert json.loads(edgeres(f"eval {tmp_path}/m test --json").stdout)["accuracy"] > 0.9


def test_regression(edgeres, tmp_path):
    edgeres(f"train narma.csv --task regress --predict response {QUICK} -o {tmp_path}/m")
    inputs, wanted = np.loadtxt("narma.csv", delimiter=",", skiprows=1).T
    got = [float(row["response"]) for row in rows(edgeres(f"predict {tmp_path}/m narma.csv"))]
    np.testing.assert_array_equal(got, load(tmp_path / "m").predict(inputs)[:, 0])
    figures = json.loads(edgeres(f"eval {tmp_path}/m narma.csv --json").stdout)
    assert figures["mse"] == pytest.approx(
        np.mean((got - wanted)[load(tmp_path / "m").washout_ :] ** 2)
    )
    assert figures["r2"] == pytest.approx(load(tmp_path / "m").score(inputs, wanted))


def test_forecasts(edgeres, tmp_path):
    edgeres(
        f"train narma.csv --task forecast --predict response --horizon 3 {QUICK} -o {tmp_path}/m"
    )
    titles = list(rows(edgeres(f"predict {tmp_path}/m narma.csv"))[0])
    assert titles == ["file", "line", "response+1", "response+2", "response+3"]
    figures = json.loads(edgeres(f"eval {tmp_path}/m narma.csv --json").stdout)
    assert len(figures["mse_by_horizon"]) == 3
    assert figures["mse"] < figures["persistence_mse"]
    assert figures["interval_coverage"] == pytest.approx(0.9, abs=0.04)


def test_anomalies(edgeres, tmp_path):
    result = edgeres(f"train train --task anomaly --normal standing,walking -o {tmp_path}/m")
    assert "ROC AUC 1.000" in result.stdout
    assert json.loads(edgeres(f"eval {tmp_path}/m test --json").stdout)["detection_rate"] == 1
    alarms = [row["alarm"] for row in rows(edgeres(f"predict {tmp_path}/m test/Running"))]
    assert alarms == ["1"] * 10


def test_inspect(edgeres, motions):
    facts = json.loads(edgeres(f"inspect {motions} --json").stdout)
    assert facts["outputs"] == ["Badminton", "Running", "Standing", "Walking"]
    assert f"{facts['chips']['avr']['flash']:,}" in edgeres(f"inspect {motions}").stdout


def test_labels_stay_text_in_a_spreadsheet(edgeres, tmp_path):
    for old, new in (("Running", '=cmd|"a,b"'), ("Walking", "é")):
        shutil.copytree(f"train/{old}", tmp_path / "logs" / new)
    edgeres(f"train {tmp_path}/logs --task classify {QUICK} -o {tmp_path}/m")
    labels = {row["label"] for row in rows(edgeres(f"predict {tmp_path}/m {tmp_path}/logs"))}
    assert labels == {'\'=cmd|"a,b"', "é"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train nowhere --task classify -o m", "nowhere"),
        ("train train/Running --task classify -o m", "a folder for each class"),
        ("train train --task classify --horizon 3 -o m", "--horizon does not apply"),
        ("train train --task classify --target avr --max-ram 50 -o m", "even the smallest needs"),
        ("train train --task forecast --washout 100 -o m", "has 100 rows, but the washout"),
        ("train narma.csv --task regress -o m", "--predict"),
        ("train narma.csv --task forecast -o narma.csv", "is not a model"),
        ("train narma.csv --task forecast -o narma.csv/m", "narma.csv"),
        ("eval narma.csv motions.edgeres", "is not an edgeres model"),
        ("eval missing.edgeres test", "missing.edgeres: No such file"),
        ("eval motions.edgeres test --precision float64", "train it with precision float64"),
        ("predict motions.edgeres narma.csv", "ax"),
        ("nonsense", "No such command"),
    ],
)
def test_a_mistake_gets_a_message_and_writes_nothing(edgeres, motions, logs, line, message):
    before = {path: path.read_bytes() for path in logs.iterdir() if path.is_file()}
    result = edgeres(line, ok=False)
    assert message in result.stderr
    assert "Searching" not in result.stderr
    assert not result.stdout
    assert {path: path.read_bytes() for path in logs.iterdir() if path.is_file()} == before


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_every_help_has_an_example(edgeres, command):
    assert f"edgeres {command}" in edgeres(f"{command} --help").stdout.partition("Example")[2]


def imported_by(code):
    script = f"import sys\ntry:\n    {code}\nfinally:\n    print(*sys.modules, file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return {name.partition(".")[0] for name in done.stderr.split()}


def test_help_starts_without_numpy():
    assert "numpy" not in imported_by("from edgeres.cli import main; main(['--help'])")


def test_a_model_loads_and_predicts_with_numpy_alone(motions):
    code = f"import edgeres; edgeres.load({motions!r}).predict([[[0] * 6] * 50])"
    assert not imported_by(code) & {"numba", "scipy", "pandas", "sklearn", "click", "jinja2"}


def test_results_are_utf_8_whatever_the_code_page(motions):
    command = [sys.executable, "-m", "edgeres", "inspect", motions]
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "π" in subprocess.check_output(command, env=windows).decode()
