import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeres import (
    AnomalyDetector,
    Classifier,
    DeepReservoir,
    EdgeresWarning,
    Forecaster,
    Regressor,
)
from edgeres.training.prepare.wild_values import find_wild, mend

RING = DeepReservoir(units=30, leak_rate=0.5, input_scaling=0.2)


def heat(steps=4000, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.03, steps)
    return (21 + 0.5 * np.sin(np.arange(steps) / 8) + noise)[:, None]


@pytest.mark.parametrize(
    ("rows", "values"),
    [
        ([1234], -9999),
        ([0, 3999], 32767),
        ([7], 3.4028235e38),
        ([100, 900], [1e6, 412.5]),
        (range(50, 4000, 100), -127),
        (range(50, 4000, 100), 0),
        (range(1000, 1500), -999),
        (range(50, 4000, 200), np.geomspace(1e4, 1e8, 20)),
    ],
)
def test_sentinels_and_glitches_are_found(rows, values):
    samples = heat()
    samples[rows, 0] = values
    wild = find_wild([samples[:2000], samples[2000:]])
    assert (2000 * wild.sequences + wild.rows).tolist() == list(rows)


def _impacts(random):
    samples = random.normal(0, 0.01, 4000)
    for start in range(300, 4000, 900):
        samples[start : start + 30] += 8 * (-0.75) ** np.arange(30)
    return samples


@pytest.mark.parametrize(
    "make",
    [
        _impacts,
        lambda random: random.normal(size=4000) * np.repeat(np.geomspace(1e-3, 1e3, 40), 100),
        lambda random: random.standard_t(3, 4000),
        lambda random: 100.0 * (np.arange(4000) == 77),  # a button
        lambda random: (230 + random.normal(size=4000)) * (np.arange(4000) % 1000 > 15),  # off
    ],
)
def test_real_extremes_are_kept(make):
    assert find_wild([make(np.random.default_rng(0))[:, None]]) is None


@given(
    st.sets(st.integers(0, 299), min_size=1, max_size=40), st.integers(0, 280), st.integers(0, 19)
)
def test_mending_changes_only_wild_rows_and_leaves_none(rows, start, length):
    clean, rows = heat(300), sorted(rows | set(range(start, start + length)))
    samples = clean.copy()
    samples[rows] = -9999
    for piece in mend([samples], find_wild([samples])):
        sound = samples[piece.rows] == clean[piece.rows]
        assert (piece.values == clean[piece.rows])[sound].all()
        assert clean.min() <= piece.values.min() and piece.values.max() <= clean.max()
    assert (samples[rows] == -9999).all()


def test_no_task_is_blinded_and_each_names_the_place():
    logged, later = heat(), heat(seed=1)
    logged[1234], logged[2000:2100] = -9999, -9999
    with pytest.warns(EdgeresWarning, match="sequence 0, row 1234: ch1 is -9999"):
        assert AnomalyDetector().fit(logged).alarms(21 + 2 * (later - 21))[500:].all()
    with pytest.warns(EdgeresWarning, match="101 wild values"):
        assert Forecaster(reservoir=RING).fit(logged).score(later) > 0.97
    for inputs, targets in ((logged, heat()), (heat(), logged)):
        with pytest.warns(EdgeresWarning, match="row 1234"):
            assert Regressor(reservoir=RING).fit(inputs, targets).score(later, later) > 0.99


def test_a_classifier_loses_a_sentinel_but_not_the_spike_that_marks_a_class():
    random = np.random.default_rng(0)
    sequences, labels = random.normal(size=(40, 50, 1)), np.arange(40) % 2
    marked = sequences.copy()
    marked[labels == 1, 40] = 32767
    assert Classifier(reservoir=RING).fit(marked[:30], labels[:30]).score(marked, labels) == 1
    sequences[labels == 1] *= 3
    spoiled = sequences.copy()
    spoiled[3, 20] = 32767
    with pytest.warns(EdgeresWarning, match="sequence 3, row 20"):
        model = Classifier(reservoir=RING).fit(spoiled[:30], labels[:30])
    assert model.score(sequences[30:], labels[30:]) == 1
