from dataclasses import replace
from fractions import Fraction
from math import floor

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeres import DeepReservoir, EdgeresError
from edgeres.core.arithmetic import q15_tanh
from edgeres.core.formats import INT32_MAX, ONE, accumulator_bound, round_divide, round_shift
from edgeres.core.pi import pi_signs
from edgeres.core.program import lower
from edgeres.core.reference import Reference, decode, encode, new_state
from models import FAMILIES, make_model, wander


def test_the_signs_are_those_of_pi():
    with mpmath.workdps(3100):
        digits = mpmath.nstr(mpmath.pi, 3050)[2:3002]
    assert pi_signs(3000).tolist() == [1 if digit >= "5" else -1 for digit in digits]
    assert pi_signs(5).tolist() == [-1, -1, -1, 1, 1]


def test_the_q15_tanh_is_monotone_smooth_and_close():
    inputs = np.arange(-6 * ONE, 6 * ONE)
    outputs = q15_tanh(np, inputs)
    assert np.abs(outputs / ONE - np.tanh(inputs / ONE)).max() < 0.001
    assert set(np.diff(outputs).tolist()) == {0, 1}
    assert q15_tanh(np, np.array([-(2**40), 0, 2**40])).tolist() == [-32746, 0, 32746]


@given(st.integers(-(2**40), 2**40), st.integers(0, 20), st.integers(1, 70_000))
def test_one_rule_rounds_every_quotient(value, bits, divisor):
    assert round_shift(value, bits) == floor(Fraction(value, 2**bits) + Fraction(1, 2))
    assert round_divide(value, divisor) == floor(Fraction(value, divisor) + Fraction(1, 2))


@given(st.integers(1, 4), st.integers(1, 60), *[st.floats(0, 8)] * 4)
def test_no_sum_can_leave_32_bits(layers, units, radius, first, later, bias):
    reservoir = DeepReservoir(layers, units, radius, first, later, 0.5, bias)
    program = make_model(reservoir).program()
    for block, layer in zip(program.blocks, program.layers, strict=True):
        weights = sum(np.abs(term.matrix).sum(axis=0) for term in layer.terms)
        worst = (weights + np.abs(layer.ring_weight)) * ONE + np.abs(layer.bias)
        assert worst.max() <= accumulator_bound(block, program.shift) <= INT32_MAX


def test_weights_that_q15_cannot_hold_are_refused():
    with pytest.raises(EdgeresError, match="too large for Q15"):
        make_model(DeepReservoir(2, 50, inter_layer_scaling=9000)).program()


@pytest.mark.parametrize("precision", ["q15", "float32", "float64"])
@given(size=st.floats(1e6, 1e300))
def test_any_input_saturates_and_never_wraps(precision, size):
    program = make_model(FAMILIES["deep-ring-pi"], ("state", "square", "input")).program(precision)
    signs = np.array([[1, -1, 1], [-1, 1, -1], [1, 1, 1]] * 3)
    got, wanted = (
        Reference(program).outputs(signs * each, new_state(program)) for each in (size, 1e6)
    )
    np.testing.assert_array_equal(got, wanted)


def test_whole_counts_are_their_own_code():
    samples = wander(50)
    codes = encode(make_model(FAMILIES["dense"]).program(), samples)
    np.testing.assert_array_equal(codes[:, 1], samples[:, 1])


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("features", [("state", "square", "input"), ("mean", "change", "max")])
def test_the_precisions_compute_the_same_network(family, features):
    model, samples = make_model(FAMILIES[family], features, memory_bits=4), wander(80)
    q15, single, double = (
        decode(program, Reference(program).outputs(samples, new_state(program)))
        for program in map(model.program, ("q15", "float32", "float64"))
    )
    np.testing.assert_allclose(single, double, atol=1e-3)
    np.testing.assert_allclose(q15, double, atol=0.03)


def test_pooled_features_are_what_their_names_say():
    network, samples = make_model(FAMILIES["deep-ring-pi"]).network, wander(70)
    plain = lower(network, "float64")
    states = Reference(plain).features(samples, new_state(plain))
    pooled = lower(replace(network, features=("last", "mean", "change", "max")), "float64")
    change = np.abs(np.diff(states, axis=0, prepend=0)).mean(axis=0)
    wanted = np.concatenate([states[-1], states.mean(axis=0), change, states.max(axis=0)])
    np.testing.assert_allclose(Reference(pooled).final_features([samples])[0], wanted, atol=1e-12)


def test_a_full_memory_forgets():
    program = make_model(FAMILIES["routed-pi"], ("mean", "change", "max"), memory_bits=3).program()
    tail = wander(400)
    one, other = Reference(program).final_features(
        [np.vstack([start, tail]) for start in (wander(50, seed=1), 1e4 * np.ones((300, 3)))]
    )
    assert np.abs(one - other).max() <= 8
