"""Model files of every released format open whole and give the outputs that they always gave.

Beside each lies an .npz of samples and what each precision made of them. Never write them anew.
"""

from pathlib import Path

import numpy as np
import pytest

from edgeres import load
from edgeres.core.model_file import FORMAT_VERSION
from edgeres.training.summary import describe_model

FIXTURES = Path(__file__).parents[1] / "fixtures"
FILES = sorted(FIXTURES.glob("format-*/*.edgeres"))


def test_every_format_has_files_of_every_task():
    for version in range(1, FORMAT_VERSION + 1):
        tasks = {load(path).task for path in FILES if path.parent.name == f"format-{version}"}
        assert tasks == {"classify", "regress", "forecast", "anomaly"}


@pytest.mark.parametrize("backend", ["numpy", "auto"])
@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_file_gives_the_same_outputs(path, backend):
    model, expected = load(path), np.load(path.with_suffix(".npz"))
    samples = expected["samples"]
    for precision in model.model_.network.readouts:
        tolerance = {"q15": 0, "float32": 1e-3, "float64": 1e-7}[precision]
        outputs = model.stream(backend, precision).run_scores(samples)
        np.testing.assert_allclose(outputs, expected[precision], rtol=0, atol=tolerance)
    if model.task == "classify":
        events = [(step, str(label)) for step, label in model.stream(backend).listen(samples)]
        assert repr(events) == expected["events"]
    if model.task == "anomaly":
        assert model.learn(samples) == expected["learned"].tobytes()
    if model.task == "forecast":
        np.testing.assert_array_equal(model.interval(0.9), expected["interval"])
    assert dict(describe_model(model.model_))["task"].startswith(model.task)
