"""`edgeres export` and `edgeres verify`, as typed."""

import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from edgeres.cli import main
from edgeres.core.model_file import save_model


@pytest.fixture
def edgeres(needs, regressor, classifier, tmp_path, monkeypatch):
    needs("host")
    monkeypatch.chdir(tmp_path)
    save_model(regressor, "ring.edgeres")
    save_model(classifier, "deep.edgeres")

    def run(line, status=0):
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


def test_export_prints_what_it_wrote_and_ran(edgeres):
    printed = edgeres("export ring.edgeres --format c -o out --name wave")
    assert "wave.h" in printed and "bit-exact" in printed
    assert "start-up" in printed and "regenerate" in printed and "baked" in printed
    assert "At 100 Hz, with 25% of the time left free, cortex-m0, cortex-m4, rv32, avr" in printed
    result = json.loads(edgeres("export ring.edgeres --format arduino -o library --json"))
    assert len(result["files"]) == 5 and result["report"]["ok"]
    assert f"{result['estimates']['cortex-m4']['startup']:,}" in printed


def test_verify_reports_the_costs_on_a_log(edgeres, needs, classifier):
    needs("cortex-m4")
    names = ",".join(classifier.channels)
    np.savetxt("log.csv", classifier.checks[0], delimiter=",", header=names, comments="")
    printed = edgeres("verify deep.edgeres log.csv --on cortex-m4 --json")
    report = json.loads(printed[printed.index("{") :])
    assert report["bit_exact"] and report["samples"] == len(classifier.checks[0])
    assert min(report[name] for name in ("step", "read", "startup", "flash", "stack")) > 0
    assert report["ram"] == report["state"] + report["static"] + report["stack"]


def test_a_stale_header_fails_with_its_first_difference(edgeres, regressor):
    edgeres("export ring.edgeres --format c -o wave.h")
    blocks = tuple(replace(block, leak_rate=0.9) for block in regressor.network.blocks)
    save_model(replace(regressor, network=replace(regressor.network, blocks=blocks)), "new.edgeres")
    assert "unit 0 at step 0 of sequence 0" in edgeres("verify new.edgeres --file wave.h", status=1)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("verify missing.edgeres", "missing.edgeres"),
        ("verify ring.edgeres missing.csv", "missing.csv"),
        ("verify ring.edgeres wave.h", "give it with --file"),
        ("verify deep.edgeres --file wave.h", "2 outputs and the model 3"),
        ("verify ring.edgeres --file wave.h --precision float32", "computes in q15"),
        ("verify ring.edgeres --file wave.h --signs baked", "leave out --signs"),
        ("verify ring.edgeres --file wave.h --on tflite", "not in the tflite format"),
        ("verify ring.edgeres --file deep.edgeres", "not a C header"),
        ("export ring.edgeres --format c -o out --name my-model", "underscores"),
        ("export ring.edgeres --format onnx -o ring.edgeres", "--force"),
        ("export ring.edgeres --format c -o deep.edgeres", "is a file"),
    ],
)
def test_a_mistake_gets_its_reason(edgeres, tmp_path, monkeypatch, line, words):
    monkeypatch.setenv("PATH", "")  # none of them needs a compiler to be found out
    edgeres("export ring.edgeres --format c -o wave.h")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert words in edgeres(line, status=1)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
