import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from edgeres import Regressor
from edgeres.core.arithmetic import arithmetic_for
from edgeres.core.network import Block, Link, Network
from edgeres.core.program import lower
from edgeres.core.reference import encode
from edgeres.training.evaluation.metrics import clipped_shares
from edgeres.training.prepare.scaling import fit_encoding


@given(
    st.integers(-(2**23), 2**23), st.sampled_from([1, 3, 40, 900, 30_000, 2**22]), st.integers(0, 9)
)
def test_q15_inputs_of_counts_follow_the_float_ones(centre, reach, seed):
    random = np.random.default_rng(seed)
    centre = centre if seed % 2 else centre % 2000
    encoding = fit_encoding([centre + random.integers(-reach, reach + 1, (200, 1)) * 1.0], 3)[0]
    network = Network(encoding, (Block(1, (Link("input", (0,)),), 0, 1),))
    samples = (centre + random.uniform(-4, 4, (200, 1)) * reach).astype(np.float32)
    fixed, real = (
        arithmetic_for(program).normalise(encode(program, samples))
        for program in (lower(network, "q15"), lower(network, "float64"))
    )
    assert np.abs(fixed / 32768 - real).max() * encoding.input_range < 0.01  # in spreads


def test_fine_counts_that_fit_16_bits_stay_their_own_codes():
    counts = np.round(np.random.default_rng(0).normal(500, 1000, (500, 3)))
    encoding = fit_encoding([np.c_[counts, np.zeros(500)]], 3)[0]
    assert encoding.whole.all() and not encoding.wide


@pytest.mark.parametrize("lag", [0, 0.9])
def test_a_switch_that_is_half_open_gives_half(lag):
    valve = np.repeat(np.random.default_rng(1).integers(0, 2, 200), 20).astype(float)
    model = Regressor(trials=6, units=40).fit(valve, lfilter([10 * (1 - lag)], [1, -lag], valve))
    assert model.predict(np.full(300, 0.45))[-1] == pytest.approx(4.5, abs=0.3)


def test_unsigned_counts_pass_half_scale_and_clipping_is_counted():
    counts = np.round(28_000 + 4500 * np.sin(np.arange(3000) / 30))
    model = Regressor(trials=6, units=20).fit(counts, counts / 1000)
    assert model.score(counts + 3000, (counts + 3000) / 1000) > 0.99
    assert clipped_shares(model.model_, [np.array([[35_000.0], [65_535.0]])]) == [0.5]
