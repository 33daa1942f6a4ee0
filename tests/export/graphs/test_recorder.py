"""The recorder's integer operations, each written in both formats and run against NumPy."""

from functools import reduce

import numpy as np
import onnxruntime
import pytest
from ai_edge_litert.interpreter import Interpreter
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeres.core.arithmetic import q15_tanh
from edgeres.core.errors import ExportError
from edgeres.core.formats import INT16_MAX, INT32_MAX, TANH_LIMIT, round_divide, round_shift
from edgeres_export.graphs.onnx.writer import write_onnx
from edgeres_export.graphs.tflite.writer import write_tflite
from edgeres_export.graphs.trace import namespace
from edgeres_export.graphs.trace.step import Recording
from edgeres_export.graphs.trace.tensor import Tensor, cast, ordered


def recorded(function, values, low=-np.inf, high=np.inf):
    source = Tensor("input", (), values.shape, values.dtype.name).within(low, high)
    result = cast(function(namespace, source), source.dtype)
    return Recording({"state": source}, {"output": result}, source)


def in_onnx(recording, values):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(write_onnx(recording, {}), options)
    return session.run(None, {"state": values})[0]


def in_tflite(recording, values):
    interpreter = Interpreter(model_content=write_tflite(recording, {}))
    return interpreter.get_signature_runner()(state=values)["output"]


def assert_as_numpy(function, values, *bounds):
    recording = recorded(function, values, *bounds)
    expected = function(np, values.astype(np.int64) if values.dtype == np.int32 else values)
    for run in (in_onnx, in_tflite):
        np.testing.assert_array_equal(run(recording, values), expected, run.__name__)


def row(values):
    return np.array([values], np.int32)


@given(st.lists(st.integers(-INT32_MAX - 1, INT32_MAX), min_size=1), st.integers(1, 30))
def test_shifts_round_down_whatever_room_there_is(values, bits):
    values = row([*values, -1, 0])
    assert_as_numpy(lambda xp, x: x >> bits, values, values.min().item(), values.max().item())


@given(st.integers(-(2**30), 2**30), st.integers(0, 2**15))
def test_a_pool_is_divided_by_its_count(pool, count):
    def average(xp, x):
        return round_divide(x[:, :1], xp.clip(x[:, 1:], 1, 2**15))

    assert_as_numpy(average, row([pool, count]), -(2**30), 2**30)


@settings(max_examples=40)
@given(
    st.sampled_from([1, 3, 100, 800, 16_384]),
    st.integers(1, 15),
    st.integers(0, 20),
    st.booleans(),
    st.integers(0, 2**32),
)
def test_readouts_are_exact_at_any_size(features, weight_bits, spare_bits, worst, seed):
    random = np.random.default_rng(seed)
    weights = random.integers(-(2**weight_bits), 2**weight_bits, (features, 3))
    values = random.integers(-INT16_MAX, INT16_MAX + 1, features)
    if worst:  # every digit as large as it can be, and every term of one sign
        weights[:, 0], weights[:, 1], values[:] = 2**weight_bits - 1, -(2**weight_bits), INT16_MAX
    shift = max(1, features.bit_length() + weight_bits - 14) + spare_bits
    bias = random.integers(-(2**29), 2**29, 3)
    assert_as_numpy(lambda xp, x: round_shift(x @ weights, shift) + bias, row(values))


@given(st.integers(1, 16), st.integers(1, 150), st.booleans(), st.integers(0, 2**32))
def test_the_nearest_prototype_is_exact_at_any_distance(count, width, farthest, seed):
    random = np.random.default_rng(seed)
    values, *prototypes = random.integers(-INT16_MAX, INT16_MAX + 1, (count + 1, width), np.int16)
    if farthest:
        values[:], prototypes = INT16_MAX, np.full_like(prototypes, -INT16_MAX - 1)
    weights = random.multinomial(INT16_MAX, np.ones(width) / width)

    def nearest(xp, x):
        terms = (xp.abs(x - each) * weights for each in prototypes)
        return reduce(xp.minimum, (xp.sum(each, axis=1, keepdims=True) for each in terms))

    assert_as_numpy(nearest, row(values))


def test_every_q15_tanh_is_the_core_s():
    def tanh(xp, x):
        return q15_tanh(np, x) if xp is np else xp.tanh(x)

    assert_as_numpy(tanh, row(np.arange(-TANH_LIMIT - 9, TANH_LIMIT + 9)))


def test_a_sum_beyond_int32_is_clipped_in_onnx_and_refused_in_tflite():
    weights, values = np.array([[32767, -32767, 1]] * 3), row([32767] * 3)
    recording = recorded(lambda xp, x: xp.clip(x @ weights, -(2**30), 2**30), values)
    assert in_onnx(recording, values).tolist() == [[2**30, -(2**30), 3 * 32767]]
    with pytest.raises(ExportError, match="export it as ONNX or C"):
        in_tflite(recording, values)


def test_idle_operations_leave_no_node():
    x = Tensor("input", (), (1, 4), "int32").within(-9, 9)
    joined = namespace.concatenate([x * 3, x], axis=1)
    same = namespace.clip(round_shift((joined[:, 4:] - np.zeros(4, int)) * 2**15, 15), -9, 20)
    assert ordered([namespace.take(same, np.arange(4), axis=1)]) == [x]
