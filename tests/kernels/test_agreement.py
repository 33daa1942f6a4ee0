"""The Numba kernel against the NumPy reference: bit for bit in Q15, closely in float."""

from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeres import DeepReservoir, RoutedReservoir
from edgeres.core.errors import DataError
from edgeres.core.network import POOLED_FEATURES, PRECISIONS, STEP_FEATURES, Block, Link
from edgeres.core.program import lower
from edgeres.core.reference import Reference, decode, new_state
from edgeres.core.scales import PICKED_FEATURES
from edgeres.kernels.kernel import Kernel
from edgeres.training.reservoirs import DEEP_KINDS, ROUTED_KINDS
from models import FAMILIES, make_detector, make_model, make_multi_scale, samples_for, wander

TOLERANCES = {"q15": 0, "float32": 2e-4, "float64": 1e-11}
FEATURE_SETS = [
    chosen
    for names in (STEP_FEATURES, POOLED_FEATURES)
    for count in range(1, len(names) + 1)
    for chosen in combinations(names, count)
]


def rough(steps, channels=3, seed=0):
    """Ordinary samples, then full scale held, full scale alternating, and beyond float32."""
    samples, part = wander(steps, channels, seed), max(1, steps // 8)
    samples[2 * part : 3 * part] = 1e9
    samples[3 * part : 4 * part : 2], samples[3 * part + 1 : 4 * part : 2] = -1e9, 1e9
    samples[5 * part : 5 * part + 1] = -1e300
    return samples


def assert_close(program, got, wanted):
    assert got.shape == wanted.shape
    tolerance = TOLERANCES[program.precision] * max(1, np.abs(wanted).max(initial=0) / 4)
    np.testing.assert_allclose(got, wanted, rtol=0, atol=tolerance)


def assert_agreement(program, samples, cuts=()):
    """Features, outputs and the state after each piece. Cuts must change no bit of the kernel's."""
    kernel, reference, pieces = Kernel(program), Reference(program), []
    ours, theirs = new_state(program), new_state(program)
    for start, stop in pairwise([0, *sorted(cuts), len(samples)]):
        piece, again = samples[start:stop], ours.copy()
        pieces.append(kernel.outputs(piece, again))
        assert_close(program, pieces[-1], reference.outputs(piece, theirs.copy()))
        assert_close(program, kernel.features(piece, ours), reference.features(piece, theirs))
        assert_close(program, ours, theirs)
        np.testing.assert_array_equal(again, ours)
    whole = kernel.outputs(samples, new_state(program))
    np.testing.assert_array_equal(np.concatenate(pieces), whole)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("family", FAMILIES)
def test_every_family(family, precision):
    for model in (
        make_model(FAMILIES[family], STEP_FEATURES),
        make_model(FAMILIES[family], POOLED_FEATURES, outputs=7, memory_bits=5),
        make_detector(FAMILIES[family]),
    ):
        assert_agreement(model.program(precision), rough(90), cuts=(1, 8, 8, 77))


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("kind", ["coarse", "trend"])
def test_wide_encodings(kind, precision):
    ordinary = np.concatenate(samples_for(kind=kind)) + 0.3
    samples = np.concatenate([ordinary, rough(40)]) if precision == "q15" else ordinary
    for model in (
        make_model(FAMILIES["routed-pi"], STEP_FEATURES, kind=kind),
        make_model(FAMILIES["routed-pi"], outputs=7, kind=kind),
        make_detector(FAMILIES["routed-pi"], kind=kind),
    ):
        program = model.program(precision)
        assert program.network.encoding.wide
        assert_agreement(program, samples, cuts=(1, 8, 8, 77))
        pieces = np.split(samples, [1, 50])
        finals = (runner(program).final_features(pieces) for runner in (Kernel, Reference))
        assert_close(program, *finals)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("features", FEATURE_SETS, ids="+".join)
def test_every_set_of_features(features, precision):
    make = make_detector if len(features) == 2 and features[0] in POOLED_FEATURES else make_model
    model = make(FAMILIES["deep-ring-pi"], features[::-1], memory_bits=4)
    assert_agreement(model.program(precision), rough(70), cuts=(15, 16, 17))


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("kind", ["plain", "coarse", "companded"])
def test_multi_scale_networks(kind, precision):
    program = make_multi_scale(kind=kind, outputs=7).program(precision)
    ordinary = np.concatenate(samples_for(kind=kind))
    samples = np.concatenate([ordinary, rough(40)]) if precision == "q15" else ordinary
    if precision == "float32":  # its tallies are large, and a ramp magnifies the units' rounding
        both = (each(program).features(samples, new_state(program)) for each in (Kernel, Reference))
        assert_close(program, *both)
    else:
        assert_agreement(program, samples, cuts=(1, 8, 8, 77))
    pieces = np.split(samples, [1, 8, 150])
    assert_close(program, *(each(program).final_features(pieces) for each in (Kernel, Reference)))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    levels=st.lists(st.integers(0, 6), min_size=1, max_size=6).map(sorted),
    features=st.sets(st.sampled_from(PICKED_FEATURES), min_size=1),
    sizes=st.tuples(*[st.sampled_from([1, 2, 7, 16, 17, 33])] * 3),
    memory_bits=st.sampled_from([1, 3, 4, 6, 15]),
    cuts=st.lists(st.integers(1, 149), max_size=4),
)
def test_any_pyramid_is_bit_exact_wherever_it_is_cut(levels, features, sizes, memory_bits, cuts):
    features = [name for name in PICKED_FEATURES if name in features]
    channels, units, picks = sizes
    model = make_multi_scale(levels, features, channels, 2, memory_bits, units=units, picks=picks)
    program, samples = model.program("q15"), rough(150, channels)
    assert_agreement(program, samples, cuts)
    ends = np.unique([*cuts, 150])
    both = (
        each(program).features(samples, new_state(program), ends) for each in (Kernel, Reference)
    )
    np.testing.assert_array_equal(*both)


@st.composite
def models(draw):
    """Sizes lie around whole vectors. Every reservoir forgets, so float errors cannot grow."""
    units = draw(st.sampled_from([1, 2, 7, 8, 9, 15, 16, 17, 31, 33, 64, 65, 113]))
    channels, leak = draw(st.sampled_from([1, 2, 3, 8, 17, 33])), draw(st.floats(0.01, 1))
    scale, bias, seed = draw(st.floats(0, 3)), draw(st.floats(0, 2)), draw(st.integers(0, 99))
    if draw(st.booleans()):
        layers, kind = draw(st.integers(1, 3)), draw(st.sampled_from(list(DEEP_KINDS)))
        reservoir = DeepReservoir(layers, units, 0.6, scale, 1 / units, leak, bias, kind, seed=seed)
    else:
        units, kind = max(1, units // channels), draw(st.sampled_from(ROUTED_KINDS))
        coupling = draw(st.sampled_from([0, 0.2])) / (units * channels)
        reservoir = RoutedReservoir(units, 0.6, scale, coupling, leak, bias, kind, seed=seed)
    options = {"channels": channels, "memory_bits": draw(st.integers(1, 7)), "seed": seed}
    features = draw(st.sampled_from(FEATURE_SETS))
    if features[0] in POOLED_FEATURES and draw(st.booleans()):
        return make_detector(reservoir, features, **options)
    return make_model(reservoir, features, outputs=draw(st.sampled_from([1, 4, 5, 70])), **options)


@settings(max_examples=120)
@given(models(), st.sampled_from(["q15", *PRECISIONS]), st.integers(1, 140), st.data())
def test_any_shape_in_any_pieces(model, precision, steps, data):
    cuts = data.draw(st.lists(st.integers(0, steps), max_size=4))
    assert_agreement(model.program(precision), rough(steps, len(model.channels), steps), cuts)


@given(models(), st.sampled_from(PRECISIONS), st.lists(st.integers(1, 70), min_size=1, max_size=5))
def test_features_at_the_ends_of_sequences_and_of_pieces(model, precision, lengths):
    program, ends = model.program(precision), np.cumsum(lengths)
    kernel, reference = Kernel(program), Reference(program)
    samples = rough(ends[-1], len(model.channels))
    sequences = np.split(samples, ends[:-1])
    assert_close(program, kernel.final_features(sequences), reference.final_features(sequences))
    ours, theirs = new_state(program), new_state(program)
    wanted = reference.features(samples, theirs, ends)
    assert_close(program, kernel.features(samples, ours, ends), wanted)
    assert_close(program, ours, theirs)


@given(models(), st.sampled_from(PRECISIONS))
def test_single_steps_equal_one_run(model, precision):
    program, samples = model.program(precision), rough(40, len(model.channels))
    kernel, final = Kernel(program), new_state(program)
    state, output = np.zeros(program.state_size), np.zeros(program.output_count)
    step = kernel.stepper(state, output)
    for sample, wanted in zip(
        samples, decode(program, kernel.outputs(samples, final)), strict=True
    ):
        assert step(sample)
        np.testing.assert_array_equal(output, wanted)
    np.testing.assert_array_equal(state, final)


def test_the_longest_memory_fills_with_the_largest_changes():
    reservoir = DeepReservoir(units=3, spectral_radius=0.1, input_scaling=5)
    program = make_model(reservoir, POOLED_FEATURES, channels=1).program("q15")
    samples = np.resize([[1e9], [-1e9]], (2**15 + 200, 1))
    ours, theirs = new_state(program), new_state(program)
    wanted = Reference(program).features(samples, theirs)
    np.testing.assert_array_equal(Kernel(program).features(samples, ours), wanted)
    np.testing.assert_array_equal(ours, theirs)
    assert ours[program.layout["change"]].min() > 0.99 * 2**31


def test_the_q15_tanh_of_every_code():
    network = make_model(DeepReservoir(1, 33), channels=1).network
    # Four counts of the sum a code, and 33 biases: between them they reach every entry and beyond.
    link = Link("input", (0,), weights=np.full((33, 1), 4.2 / network.encoding.input_range))
    block = Block(33, (link,), 0, 1, bias_weights=np.arange(33) / 2**15)
    program = lower(replace(network, blocks=(block,)), "q15")
    codes = np.arange(-(2**15), 2**15)[:, None] / program.inputs.scale + program.inputs.offset
    wanted = Reference(program).final_features(list(codes[:, None]))
    np.testing.assert_array_equal(Kernel(program).features(codes, new_state(program)), wanted)


def test_the_float_tanh_is_accurate_near_zero_and_far_from_it():
    values = np.geomspace(1e-12, 40, 5000) * np.resize([1, -1], 5000)
    states = DeepReservoir(1, 3, spectral_radius=0, input_scaling=1).run(values)[:, 0]
    # The leak's arithmetic rounds to the size of the state before, which is about as large.
    np.testing.assert_allclose(states, -np.tanh(values), rtol=2e-15)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_block_that_reads_both_the_input_and_an_earlier_block(precision):
    network = make_model(DeepReservoir(3, 9, bias_scaling=0.3)).network
    first, second, third = network.blocks
    second = replace(second, links=(*second.links, Link("input", (1, 2), 0.3)))
    third = replace(third, links=(Link("current", (2, 11), 0.4), Link("previous", (19, 23), 0.2)))
    program = lower(replace(network, blocks=(first, second, third)), precision)
    assert_agreement(program, rough(50), cuts=(1,))


def test_sequences_beyond_one_batch_keep_their_order():
    program = make_model(FAMILIES["routed-pi"], POOLED_FEATURES).program("q15")
    sequences = [wander(steps, seed=steps) for steps in (5, 2**18 + 3, 9, 2**17, 2**17 + 1, 2)]
    kernel = Kernel(program)
    alone = [kernel.final_features([each])[0] for each in sequences]
    np.testing.assert_array_equal(kernel.final_features(sequences), alone)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_sample_that_is_not_finite_changes_nothing(value):
    program = make_model(FAMILIES["dense"]).program("q15")
    kernel, state, samples = Kernel(program), new_state(program), wander(100)
    kernel.features(samples, state)
    before, samples[-1, -1] = state.copy(), value
    with pytest.raises(DataError, match="NaN or infinite"):
        kernel.outputs(samples, state)
    np.testing.assert_array_equal(state, before)


def test_wrong_shapes_are_refused_before_the_kernel_runs():
    program = make_model(FAMILIES["dense"]).program("q15")
    kernel, state = Kernel(program), new_state(program)
    with pytest.raises(DataError, match="3 channels"):
        kernel.features(wander(9, 2), state)
    with pytest.raises(DataError, match="empty"):
        kernel.final_features([wander(4), np.zeros((0, 3))])
    for ends in ([3, 3, 9], [4], [10], []):
        with pytest.raises(ValueError, match=r"must rise|zero-size"):
            kernel.features(wander(9), state, np.array(ends))
