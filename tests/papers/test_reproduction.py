"""The reproduction command, with tiny searches on data made here."""

import json
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from edgeres.data import cylinder_bell_funnel, narma10
from edgeres.training.reservoirs import build_reservoir
from support import require

SMALL = ["--configurations", "2", "--deep-seeds", "2", "--trials", "4", "--routed-seeds", "2"]


@pytest.fixture(autouse=True)
def _benchmarks_importable(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])


@pytest.fixture
def second_paper():
    require(find_spec("jax") and find_spec("optuna"), "the dependency group `benchmarks`")


def run(folder, *options):
    from benchmarks.papers.__main__ import main

    return CliRunner().invoke(
        main, ["--data", str(folder), *SMALL, *options], catch_exceptions=False
    )


def models(folder, task):
    return json.loads(run(folder, "--only", task, "--json").stdout)[task]["models"]


def write_series(folder, inputs, targets):
    (folder / "series").mkdir(exist_ok=True)
    table = np.hstack([inputs, targets])
    np.savetxt(
        folder / "series/narma10.csv", table, "%.17g", ",", header="input,target", comments=""
    )


def write_sequences(folder, part, sequences, labels):
    path = folder / f"sequences/Libras/Libras_{part}.ts"
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [
        ":".join([*(",".join(map(str, channel)) for channel in sequence.T), label])
        for sequence, label in zip(sequences, labels, strict=True)
    ]
    path.write_text("\n".join(["@classLabel true bell cylinder funnel", "@data", *lines, ""]))


def assert_only_the_tests_differ(first, second):
    for model, outcome in first.items():
        assert outcome["reservoir"] == second[model]["reservoir"]
        assert outcome["validation"] == second[model]["validation"]
    assert any(first[model]["tests"] != second[model]["tests"] for model in first)


def test_the_first_protocol_chooses_by_validation_and_reports_the_test_error(tmp_path):
    inputs, targets = narma10(5400)
    write_series(tmp_path, inputs, targets)
    found = models(tmp_path, "NARMA10")
    assert [len(outcome["tests"]) for outcome in found.values()] == [2, 2, 1, 2, 2, 2, 1]

    outcome = found["DeepESN, Ring + Simple Input & Inter"]
    states = build_reservoir(outcome["reservoir"]).run(inputs)
    for score, fitted, end in (
        (outcome["validation"], 4000, 5000),
        (*outcome["tests"], 5000, 5400),
    ):
        weights = (
            np.linalg.pinv(states[100:fitted], (fitted - 100) * 2.0**-52) @ targets[100:fitted]
        )
        error = np.mean((states[fitted:end] @ weights - targets[fitted:end]) ** 2)
        assert score == pytest.approx(error, rel=1e-4)

    write_series(
        tmp_path, *(np.vstack([each[:5000], each[:4999:-1]]) for each in (inputs, targets))
    )
    assert_only_the_tests_differ(found, models(tmp_path, "NARMA10"))


def test_the_second_protocol_chooses_by_validation(tmp_path, second_paper):
    write_sequences(tmp_path, "TRAIN", *cylinder_bell_funnel(30, 0, noise_channels=2))
    write_sequences(tmp_path, "TEST", *cylinder_bell_funnel(30, 1, noise_channels=2))
    found = models(tmp_path, "Libras")
    reservoirs = [outcome["reservoir"] for outcome in found.values()]
    assert [each["units"] for each in reservoirs] == [200, 66, 66]
    assert [np.size(each["input_scaling"]) for each in reservoirs] == [1, 1, 3]

    sequences, labels = cylinder_bell_funnel(31, 2, noise_channels=2)
    write_sequences(tmp_path, "TEST", 9 * sequences, labels)
    assert_only_the_tests_differ(found, models(tmp_path, "Libras"))


def test_the_softmax_layer_learns_and_keeps_its_best_epoch(second_paper):
    from scipy.special import softmax as probabilities
    from sklearn.metrics import log_loss

    from benchmarks.papers.softmax import Examples, train

    classes = np.arange(100) % 3
    states = np.random.default_rng(0).standard_normal((100, 20)) + 8 * np.eye(20)[classes]
    fitted, held = Examples(states[:70], classes[:70]), Examples(states[70:], classes[70:])
    layer, loss = train(fitted, held, 3, seed=0)
    assert layer.accuracy(held) > 90
    assert loss < 0.3

    # Under these labels learning only harms, so the layer kept is an early one.
    wrong = Examples(held.states, (held.classes + 1) % 3)
    early, loss = train(fitted, wrong, 3, seed=0)
    assert early.accuracy(held) < 70
    logits = wrong.states @ np.asarray(early.weights) + np.asarray(early.bias)
    assert loss == pytest.approx(log_loss(wrong.classes, probabilities(logits, axis=1)), rel=1e-4)


def test_missing_data_is_generated_or_listed_as_not_run(tmp_path):
    page = run(tmp_path, "--only", "MG17", "--only", "PhonemeSpectra").stdout
    assert "| MG17 | DeepESN, Ring + Simple Input & Inter | 1.27e-9 | " in page
    assert "- MG17: generated" in page
    assert "- PhonemeSpectra: not run: there is no sequences/PhonemeSpectra/" in page


def test_noise_channels_are_standard_normal_and_leave_the_shapes_alone(tmp_path):
    from benchmarks.papers.tasks import load

    few, many = (load(tmp_path, name)[0] for name in ("CBF+1", "CBF+4"))
    assert (len(many.train.labels), np.shape(many.test.sequences)) == (30, (900, 128, 5))
    values = np.array(many.test.sequences)
    assert np.array_equal(values[..., 0], np.array(few.test.sequences)[..., 0])
    np.testing.assert_allclose(np.cov(values[..., 1:].reshape(-1, 4).T), np.eye(4), atol=0.02)


def test_a_series_with_no_test_part_is_refused(tmp_path):
    write_series(tmp_path, *narma10(5000))
    result = run(tmp_path)
    assert result.exit_code == 1
    assert "more than 5,000 steps" in result.stderr
