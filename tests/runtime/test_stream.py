"""The Python interface, on every back end."""

import shutil
import sys
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeres.core.errors import DataError, EdgeresError, MissingToolError
from edgeres.core.events import NO_EVENT, UNKNOWN
from edgeres.core.listener import events_at_each_sample
from edgeres.core.reference import Reference, decode, new_state
from edgeres.runtime import open_stream
from models import FAMILIES, make_model, wander
from support import require

SERIES = wander(90)
BACKENDS = ["numpy", "numba", "c", "onnx", "tflite"]
PACKAGES = {"numpy": "numpy", "numba": "numba", "onnx": "onnxruntime", "tflite": "ai_edge_litert"}


def opened(model, backend, precision=None):
    present = shutil.which("cc") if backend == "c" else find_spec(PACKAGES[backend])
    require(present, f"what the {backend} back end needs")
    return open_stream(model, backend, precision)


def expected(model, samples, precision=None):
    program = model.program(precision)
    return decode(program, Reference(program).outputs(samples, new_state(program)))


def reference_events(model, samples):
    codes = events_at_each_sample(Reference(model.program("q15")), model.events, samples)
    return [
        (step, None if code == UNKNOWN else model.labels[code])
        for step, code in enumerate(codes)
        if code != NO_EVENT
    ]


def chunks(samples, size):
    return [samples[start : start + size] for start in range(0, len(samples), size)]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("precision", [None, "float32"])
def test_every_back_end_follows_the_reference_in_chunks_of_any_size(models, backend, precision):
    model = models["regressor"]
    stream = opened(model, backend, precision)
    whole = stream.run(SERIES)
    tolerance = 1e-4 if precision else 0
    np.testing.assert_allclose(whole, expected(model, SERIES, precision), 0, tolerance)
    stream.reset()
    np.testing.assert_array_equal([stream.step(sample) for sample in SERIES], whole)
    for size in (1, 7):
        stream.reset()
        parts = [stream.run(part) for part in chunks(SERIES, size)]
        np.testing.assert_array_equal(np.concatenate(parts), whole)
    assert (stream.backend, stream.steps) == (backend, len(SERIES))


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("kind", ["continuous", "triggered"])
def test_events_are_those_of_the_header_in_any_chunks_and_across_a_save(
    models, gestures, backend, kind
):
    wanted, stream = reference_events(models[kind], gestures), opened(models[kind], backend)
    assert len(wanted) >= 4
    assert len({label for _, label in wanted}) > 1
    assert stream.listen(gestures) == wanted
    stream.reset()
    assert [event for sample in gestures for event in stream.listen(sample)] == wanted
    stream.reset()
    found = []
    for part in chunks(gestures, 7):
        found += stream.listen(part)
        saved = stream.save_state()
        stream.reset()
        stream.load_state(saved)
    assert found == wanted


@given(cuts=st.lists(st.integers(0, 420), max_size=8))
def test_events_do_not_depend_on_the_cuts(models, gestures, cuts):
    for kind in ("continuous", "triggered"):
        stream = open_stream(models[kind])
        found = [
            event for part in np.split(gestures, sorted(cuts)) for event in stream.listen(part)
        ]
        assert found == open_stream(models[kind]).listen(gestures)


@pytest.mark.parametrize("backend", ["numpy", "tflite"])
def test_a_float_stream_finds_gestures_at_the_same_steps(models, gestures, backend):
    found = opened(models["triggered"], backend, "float32").listen(gestures)
    assert found == reference_events(models["triggered"], gestures)


def test_finish_decides_a_gesture_that_is_still_going_on(models, gestures):
    stream = open_stream(models["triggered"])
    assert stream.listen(gestures[:33]) == []
    assert [event.step for event in stream.finish()] == [32]
    assert stream.finish() == []


@pytest.mark.parametrize("format", ["onnx", "tflite"])
def test_an_export_opens_without_its_model(models, gestures, tmp_path, format):
    from edgeres_export.verify.graph import checked_bytes

    require(find_spec(PACKAGES[format]), PACKAGES[format])
    model, path = models["triggered"], tmp_path / f"model.{format}"
    path.write_bytes(checked_bytes(model, format, "float32"))
    stream, other = open_stream(path), open_stream(path)
    assert stream.backend == format
    assert (
        stream.run(SERIES).tolist() == open_stream(model, "numpy", "float32").run(SERIES).tolist()
    )
    other.load_state(stream.save_state())
    assert other.step(SERIES[0]) == stream.step(SERIES[0])
    np.testing.assert_array_equal(other.scores, stream.scores)
    stream.reset()
    assert stream.listen(gestures) == reference_events(model, gestures)
    with pytest.raises(EdgeresError, match="give the model file"):
        open_stream(path, "numpy")


def test_a_classifier_gives_the_users_own_labels(models):
    model = replace(models["continuous"], labels=(7, "walk", 2.5))
    stream, scores = open_stream(model), expected(model, SERIES)
    labels = [model.labels[best] for best in scores.argmax(axis=1)]
    assert [stream.step(sample.tolist()) for sample in SERIES] == labels
    np.testing.assert_array_equal(stream.scores, scores[-1])
    np.testing.assert_allclose(stream.probabilities, np.exp(scores[-1]) / np.exp(scores[-1]).sum())
    assert open_stream(model).run(SERIES).tolist() == labels


@pytest.mark.parametrize(("outputs", "shape"), [(1, ()), (1, (1,)), (6, (2, 3))])
def test_outputs_have_the_shape_of_a_predicted_row(outputs, shape):
    model = make_model(FAMILIES["dense"], channels=1, outputs=outputs)
    stream = open_stream(replace(model, output_shape=shape))
    first, second = stream.step(0.5), stream.step([0.25])
    assert np.shape(first) == shape
    assert isinstance(first, float) == (shape == ())
    assert not np.array_equal(first, second)
    assert stream.run([0.1, 0.2, 0.3]).shape == (3, *shape)
    assert stream.run([]).shape == (0, *shape)


def test_streams_are_independent(models):
    one, two = open_stream(models["regressor"]), open_stream(models["regressor"])
    rows = [(one.step(sample), two.step(-sample))[0] for sample in SERIES]
    np.testing.assert_array_equal(rows, expected(models["regressor"], SERIES))


def test_named_values_are_put_in_the_models_order(models):
    import pandas as pd

    wanted = expected(models["regressor"], SERIES)
    table = pd.DataFrame(SERIES[:, ::-1], columns=["Z", "Y", "X"]).assign(note="text")
    stream = open_stream(models["regressor"])
    np.testing.assert_array_equal(stream.step(table.iloc[0]), wanted[0])
    np.testing.assert_array_equal(stream.step(table.iloc[1].to_dict()), wanted[1])
    np.testing.assert_array_equal(stream.run(table[2:]), wanted[2:])
    with pytest.raises(DataError, match="'y' is not among"):
        stream.run(table.drop(columns="Y"))


@pytest.mark.parametrize("backend", ["numpy", "numba"])
@pytest.mark.parametrize("bad", [[1, np.nan, 3], [np.inf, 0, 0], [1, 2], [1, None, 3], "abc", 5])
def test_a_bad_sample_is_refused_and_leaves_no_trace(models, backend, bad):
    stream = opened(models["triggered"], backend)
    stream.listen(SERIES)
    before = stream.save_state()
    for call in (stream.step, stream.listen, lambda last: stream.run([[1, 2, 3], last])):
        with pytest.raises(DataError):
            call(bad)
    assert stream.save_state() == before


@pytest.mark.parametrize("precision", ["q15", "float32", "float64"])
def test_a_state_moves_from_a_model_to_its_file_and_to_numba(models, files, precision):
    first = opened(models["triggered"], "numpy", precision)
    second = opened(files["triggered"], "numba", precision)
    first.run(SERIES[:40])
    second.load_state(first.save_state())
    np.testing.assert_array_equal(second.scores, first.scores)
    wanted = first.run_scores(SERIES[40:])
    tolerance = 0 if precision == "q15" else 1e-4
    np.testing.assert_allclose(second.run_scores(SERIES[40:]), wanted, 0, tolerance)


def test_a_state_is_refused_by_any_other_model(models):
    model = make_model(FAMILIES["dense"])
    saved = open_stream(model).save_state()
    for other in (
        open_stream(make_model(FAMILIES["dense"], seed=1)),
        open_stream(model, "numpy", "float32"),
    ):
        with pytest.raises(DataError, match="another model"):
            other.load_state(saved)
    with pytest.raises(DataError, match="back end"):
        opened(model, "c").load_state(saved)


@given(place=st.integers(0, 10**6), cut=st.booleans())
def test_a_damaged_state_is_refused(models, place, cut):
    stream = open_stream(models["regressor"], "numpy")
    saved = bytearray(stream.save_state())
    saved[place % len(saved)] ^= 1
    with pytest.raises(DataError):
        stream.load_state(saved[: place % len(saved)] if cut else saved)


def test_what_a_model_lacks_is_said(models):
    with pytest.raises(EdgeresError, match="only a classifier"):
        open_stream(models["regressor"]).listen(SERIES)
    with pytest.raises(EdgeresError, match="auto, numpy"):
        open_stream(models["regressor"], "torch")


def test_a_missing_package_is_named_or_done_without(models, monkeypatch):
    for name in ("flatbuffers", "edgeres.kernels.kernel"):
        monkeypatch.setitem(sys.modules, name, None)
    assert open_stream(models["regressor"]).backend == "numpy"
    for backend, package in (("numba", "numba"), ("tflite", "flatbuffers")):
        with pytest.raises(MissingToolError, match=f"pip install {package}"):
            open_stream(models["regressor"], backend)


@pytest.mark.parametrize("backend", ["numpy", "numba"])
def test_float64_outputs_do_not_depend_on_the_chunks(models, backend):
    whole = opened(models["regressor"], backend, "float64").run(SERIES)
    stream = opened(models["regressor"], backend, "float64")
    np.testing.assert_allclose([stream.step(sample) for sample in SERIES], whole, 0, 1e-13)
