import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV, cross_val_score

from edgeres import Classifier, DeepReservoir, EdgeresError, load
from edgeres.data import basic_motions, cylinder_bell_funnel
from edgeres.training.summary import muted_channels

SMALL = DeepReservoir(2, 12, leak_rate=(0.5, 0.05), inter_layer_scaling=0.4, bias_scaling=0.2)
TRAIN, TEST = basic_motions()
SHAPES, NAMES = cylinder_bell_funnel(45)


@pytest.fixture(scope="module")
def motions():
    return Classifier(units=60, trials=60).fit(TRAIN.sequences, TRAIN.labels)


def test_it_tells_ongoing_activities_apart(motions):
    assert motions.score(TEST.sequences, TEST.labels) >= 0.95
    assert motions.model_.events.mode == "continuous"
    assert motions.model_.network.units <= 60


def test_the_default_search_stores_no_weights(motions):
    blocks = motions.model_.network.blocks
    assert all(link.weights is None for block in blocks for link in block.links)


def test_both_precisions_are_solved_and_saved(motions, tmp_path):
    motions.save(tmp_path / "motions.edgeres")
    loaded = load(tmp_path / "motions.edgeres")
    assert repr(loaded) == repr(motions) == "Classifier(units=60, trials=60)"
    chances = motions.predict_proba(TEST.sequences)
    np.testing.assert_array_equal(loaded.predict_proba(TEST.sequences), chances)
    single = loaded.with_precision("float32").predict_proba(TEST.sequences)
    np.testing.assert_allclose(single, chances, atol=0.1)
    with pytest.raises(EdgeresError, match="train it with precision float64"):
        loaded.with_precision("float64")


def test_noise_channels_are_muted_and_gestures_are_triggered():
    model = Classifier(units=60, trials=60).fit(*cylinder_bell_funnel(30, 1, noise_channels=3))
    assert muted_channels(model.model_) == ["ch2", "ch3", "ch4"]
    assert model.model_.events.trigger
    assert model.score(*cylinder_bell_funnel(150, 2, noise_channels=3)) > 0.94


def test_probabilities_are_calibrated():
    def noisy(count, seed):
        shapes, names = cylinder_bell_funnel(count, seed)
        return shapes + np.random.default_rng(seed + 9).normal(0, 6, shapes.shape), names

    model, (shapes, names) = Classifier(reservoir=SMALL).fit(*noisy(240, 0)), noisy(900, 1)
    chances, accuracy = model.predict_proba(shapes), model.score(shapes, names)
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert accuracy < 0.9
    assert chances.max(axis=1).mean() == pytest.approx(accuracy, abs=0.06)


@pytest.mark.parametrize(
    "labels", [(7, -2, 40), (0.5, 1.5, 2.5), ("é", '"', "=1"), (True, False, True)]
)
def test_labels_come_back_as_they_were_given(labels, tmp_path):
    given = list(labels) * 15
    Classifier(reservoir=SMALL).fit(SHAPES, given).save(tmp_path / "model")
    predicted = load(tmp_path / "model").predict(SHAPES).tolist()
    assert np.mean([one == other for one, other in zip(predicted, given, strict=True)]) > 0.9
    assert type(predicted[0]) is type(labels[0])


def test_sequences_of_any_lengths_are_each_run_from_zero():
    ragged = [shape[: 90 + index % 39] for index, shape in enumerate(SHAPES)]
    model = Classifier(reservoir=SMALL).fit(ragged, NAMES)
    mixed = [*ragged[:5], SHAPES[0][:1]]
    alone = np.concatenate([model.predict_proba([each]) for each in mixed])
    np.testing.assert_array_equal(model.predict_proba(mixed), alone)


def test_data_frames_are_matched_by_name():
    def frames(dataset):
        return [pd.DataFrame(each, columns=list("abcdef")) for each in dataset.sequences]

    model = Classifier(reservoir=SMALL).fit(frames(TRAIN), pd.Series(TRAIN.labels))
    shuffled = [each[list("fedcba")].rename(columns=str.upper) for each in frames(TEST)]
    np.testing.assert_array_equal(
        model.predict_proba(shuffled), model.predict_proba(TEST.sequences)
    )
    with pytest.raises(EdgeresError, match="no column 'c'"):
        model.predict([each.drop(columns="c") for each in frames(TEST)])


def test_an_offset_and_a_constant_channel_cost_nothing():
    def awkward(shapes):
        return np.dstack([101_325 + shapes, np.full_like(shapes, 7.5)])

    reservoir = DeepReservoir(**{**vars(SMALL), "channels": (0,)})
    plain = Classifier(reservoir=reservoir, mode="continuous").fit(SHAPES, NAMES)
    shifted = clone(plain).fit(awkward(SHAPES), NAMES)
    shapes, _ = cylinder_bell_funnel(60, 5)
    got, wanted = shifted.predict_proba(awkward(shapes)), plain.predict_proba(shapes)
    np.testing.assert_allclose(got, wanted, atol=0.05)


def test_it_works_in_scikit_learn():
    model = Classifier(reservoir=SMALL)
    assert is_classifier(model)
    assert cross_val_score(model, SHAPES, NAMES, cv=3).mean() > 0.85
    grid = {"reservoir__spectral_radius": [0.5, 0.9], "features": [("mean", "max")]}
    search = GridSearchCV(model, grid, cv=2, scoring="neg_log_loss").fit(SHAPES, NAMES)
    best = pickle.loads(pickle.dumps(search.best_estimator_))
    assert best.reservoir_.spectral_radius == search.best_params_["reservoir__spectral_radius"]
    assert not clone(best).__sklearn_is_fitted__()


def with_nan(shapes):
    shapes = shapes.copy()
    shapes[3, 17] = np.nan
    return shapes


@pytest.mark.parametrize(
    ("sequences", "labels", "message"),
    [
        (with_nan(SHAPES), NAMES, "sequence 3 has NaN at row 17"),
        ([SHAPES[0], np.zeros((9, 2))], ["a", "b"], "sequence 1 has 2 channels"),
        ([SHAPES[0], np.zeros((0, 1))], ["a", "b"], "sequence 1 is empty"),
        (SHAPES, ["a"] * 45, "at least two classes"),
        (SHAPES, NAMES[:-1], "45 sequences"),
        (SHAPES, [None, *NAMES[1:]], "sequence 0 has the label None"),
        (np.zeros((2, 3, 2000)), ["a", "b"], "limit of 1,024"),
        ("logs/", ["a"], "expected a list of arrays"),
    ],
)
def test_bad_data_is_named(sequences, labels, message):
    with pytest.raises(EdgeresError, match=message):
        Classifier().fit(sequences, labels)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"units": 0}, "units must be a whole number from 1"),
        ({"units": 10**6}, "limit of 4,096"),
        ({"precision": "int8"}, "precision must be one of"),
        ({"reservoir": "lstm"}, "reservoir must be one of"),
        ({"features": ("square",)}, "features are some of"),
        ({"mode": "triggered", "memory": 8}, "forgets nothing"),
        ({"target": "z80"}, "target must be one of"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(EdgeresError, match=message):
        Classifier(**settings).fit(SHAPES, NAMES)


def test_wrong_use_is_named(motions):
    with pytest.raises(EdgeresError, match="call fit first"):
        Classifier().predict(SHAPES)
    with pytest.raises(EdgeresError, match=r"takes \(time, 6\)"):
        motions.predict([TEST.sequences[0].T])


@pytest.mark.parametrize("steps", [1, 2, 70, 3000])
@pytest.mark.parametrize("count", [2, 3, 12])
def test_very_little_data_still_trains(steps, count):
    random = np.random.default_rng(steps)
    labels = np.arange(count) % 2
    sequences = random.normal(0, 0.1, (count, steps, 2)) + labels[:, None, None]
    assert Classifier(units=8, trials=4).fit(sequences, labels).score(sequences, labels) == 1


@pytest.mark.parametrize("precision", ["q15", "float32"])
def test_threads_change_no_prediction(precision):
    random = np.random.default_rng(0)
    sequences = [random.normal(size=(steps, 2)) for steps in [9000, *random.integers(1, 900, 40)]]
    model = Classifier(DeepReservoir(units=100), precision=precision, mode="triggered")
    model.fit(sequences[1:13], np.arange(12) % 3)
    alone = model.set_params(jobs=1).decision_function(sequences)
    np.testing.assert_array_equal(model.set_params(jobs=5).decision_function(sequences), alone)
