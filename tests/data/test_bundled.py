"""The bundled sets and the generators."""

import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from edgeres.core.errors import DataError
from edgeres.data import basic_motions, cylinder_bell_funnel, laser, mackey_glass, narma10


def test_importing_loads_no_parser():
    code = "import sys, edgeres.data; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "scipy", "ftfy", "pyarrow", "openpyxl", "cbor2"}.intersection(loaded)


def test_bundled_sets():
    for part in basic_motions():
        assert np.shape(part.sequences) == (40, 100, 6)
        assert list(Counter(part.labels).values()) == [10] * 4
    assert laser().shape == (10093, 1)
    assert laser()[:3, 0].tolist() == [0.86, 1.41, 0.95]


def test_mackey_glass_follows_its_equation():
    x = np.arctanh(mackey_glass(300)[:, 0]) + 1
    slope = 0.2 * x[:-17] / (1 + x[:-17] ** 10) - 0.1 * x[17:]
    np.testing.assert_allclose(np.gradient(x)[17:-1], slope[:-1], atol=0.005)
    assert np.ptp(x) > 0.5


def test_narma10_follows_its_equation():
    u, y = (each[:, 0] for each in narma10(50, seed=3))
    assert y[40] == pytest.approx(y[39] * (0.3 + 0.05 * y[30:40].sum()) + 1.5 * u[30] * u[39] + 0.1)


def test_noise_channels_leave_the_shapes_as_they_were():
    plain, labels = cylinder_bell_funnel(6)
    noisy, _ = cylinder_bell_funnel(6, noise_channels=2)
    assert (noisy.shape, labels) == ((6, 128, 3), ["cylinder", "bell", "funnel"] * 2)
    np.testing.assert_array_equal(noisy[:, :, :1], plain)


@pytest.mark.parametrize("generate", [mackey_glass, narma10, cylinder_bell_funnel])
def test_generators_refuse_no_steps(generate):
    with pytest.raises(DataError):
        generate(0)
