import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from edgeres.core.errors import DataError
from edgeres.core.normal import Normal
from edgeres.core.reference import Reference, decode, new_state
from edgeres_export.targets.host_library import HostLibrary


@pytest.fixture(scope="module")
def library(classifier, needs):
    needs("host")
    return HostLibrary(classifier, "q15")


@given(
    arrays(float, (12, 3), elements=st.floats(-2000, 2000) | st.floats(-1e308, 1e308)),
    st.integers(0, 12),
)
def test_any_two_chunks_give_the_references_outputs(library, samples, cut):
    state = library.new_state()
    first = library.outputs(samples[:cut], state)
    second = library.outputs(samples[cut:], bytearray(bytes(state)))
    expected = Reference(library.program).outputs(samples, new_state(library.program))
    np.testing.assert_array_equal(np.vstack([first, second]), expected)


def test_reset_forgets(library, classifier):
    state = library.new_state()
    first = library.outputs(classifier.checks[0], state)
    library.reset(state)
    np.testing.assert_array_equal(library.outputs(classifier.checks[0], state), first)


@pytest.mark.parametrize("samples", [[[1, 2, 3], [1, np.inf, 3]], [[np.nan, 2, 3]], [[1, 2]]])
def test_bad_samples_leave_the_state_alone(library, samples):
    state = library.new_state()
    before = bytes(state)
    with pytest.raises(DataError):
        library.outputs(np.array(samples), state)
    assert state == before


def test_float32_is_close(regressor, needs):
    needs("host")
    library, samples = HostLibrary(regressor, "float32"), regressor.checks[0]
    expected = Reference(library.program).outputs(samples, new_state(library.program))
    np.testing.assert_allclose(library.outputs(samples, library.new_state()), expected, atol=1e-4)


def test_single_steps_give_the_decoded_outputs(library, classifier):
    state, output = np.frombuffer(library.new_state(), np.uint8), np.empty(3)
    samples, program = classifier.checks[0], library.program
    expected = decode(program, Reference(program).outputs(samples, new_state(program)))
    for sample, wanted in zip(samples, expected, strict=True):
        assert not library.step(sample * np.nan, state, output)
        assert library.step(sample, state, output)
        np.testing.assert_array_equal(output, wanted)


def test_a_detector_learns_as_the_reference_does(detector, needs):
    needs("host")
    library, samples = HostLibrary(detector), detector.checks[2]
    program, normal = library.program, Normal.trained(library.program)
    state, learned, expected = library.new_state(), bytearray(normal.to_bytes()), []
    for age, point in enumerate(Reference(program).features(samples, new_state(program)), 1):
        expected.append([normal.score(point)])
        if age >= detector.warmup:
            normal.learn(point)
    first = library.watch(samples[:-1], state, learned, learn=True)
    last = library.watch(samples[-1:], state, learned, learn=False)
    library.learn(state, learned)
    assert np.vstack([first, last]).tolist() == expected
    assert learned == normal.to_bytes() != Normal.trained(program).to_bytes()
