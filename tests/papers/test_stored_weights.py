"""A saved model holds its random weights, so no later generator can change it."""

import numpy as np
import pytest

from edgeres import Regressor, load
from edgeres.core.network import PRECISIONS
from models import FAMILIES, wander

SERIES = wander(400)
WEIGHTLESS = {name for name in FAMILIES if FAMILIES[name].kind == "ring-pi"}
WEIGHTLESS.add("shallow-simple-input")


def train(name):
    estimator = Regressor(reservoir=FAMILIES[name], features=("state",), precision="float64")
    return estimator.fit(SERIES[:-1], SERIES[1:, 0])


def draw(name):
    blocks = FAMILIES[name].blocks(["x", "y", "z"])
    return np.hstack([link.matrix(block.units).ravel() for block in blocks for link in block.links])


def results(model):
    stream = model.stream()
    streamed = [np.copy(stream.step(sample)) for sample in SERIES[:5]]
    return [*streamed, *(model.with_precision(each).predict(SERIES) for each in PRECISIONS)]


@pytest.mark.parametrize("name", FAMILIES)
def test_a_loaded_model_is_the_same_under_another_generator(name, tmp_path, monkeypatch):
    model = train(name)
    model.save(tmp_path / "model")
    expected, drawn = results(model), draw(name)

    monkeypatch.setattr(
        np.random, "default_rng", lambda seed=None: np.random.Generator(np.random.Philox(seed))
    )
    # The new generator does change whatever is drawn afresh.
    assert np.array_equal(draw(name), drawn) == (name in WEIGHTLESS)
    loaded = load(tmp_path / "model")
    np.testing.assert_equal(results(loaded), expected)

    blocks = loaded.model_.network.blocks
    stored = [link.weights for block in blocks for link in block.links]
    stored += [block.bias_weights for block in blocks]
    assert all(each is None for each in stored) == (name in WEIGHTLESS)
