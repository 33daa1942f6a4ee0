from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeres import Classifier, EdgeresError
from edgeres.data import Dataset, Layout, Recording, basic_motions, cylinder_bell_funnel
from edgeres.training.datasets import fit_dataset, hold_out, without_short
from edgeres.training.evaluation.stream_metrics import score_events
from edgeres.training.tasks.anomaly.labels import only_normal


def dataset(parts):
    """Recordings of (label, group, steps) whose samples are all distinct numbers."""
    starts = np.cumsum([0, *(steps for *_, steps in parts)])
    recordings = (
        Recording(
            start + np.arange(steps, dtype=float)[:, None], label, None, group, group, range(steps)
        )
        for start, (label, group, steps) in zip(starts, parts, strict=False)
    )
    return Dataset(tuple(recordings), Layout(("x",)))


PARTS = st.tuples(st.sampled_from("ab"), st.sampled_from("12345678"), st.integers(1, 400))


@given(st.lists(PARTS, min_size=1, max_size=25), st.integers(0, 5))
def test_holding_out_loses_no_sample_and_no_class(parts, seed):
    whole = dataset(parts)
    split = hold_out(whole, 20, seed)
    pieces = split.train.sequences + (split.test.sequences if split.test else [])
    np.testing.assert_array_equal(
        np.sort(np.concatenate(pieces), 0), np.concatenate(whole.sequences)
    )
    assert set(split.train.labels) == set(whole.labels)


def test_whole_recordings_are_held_out_with_all_their_segments():
    split = hold_out(
        dataset([(label, f"{label}{n // 2}", 50) for label in "ab" for n in range(20)]), 20, 0
    )
    assert not set(split.train.groups) & set(split.test.groups)
    assert sorted(split.test.labels) == list("aaaabbbb")


def test_one_long_recording_gives_its_end():
    split = hold_out(dataset([(None, "log", 1000)]), 120, 0)
    assert split.test.sequences[0][[0, -1], 0].tolist() == [800, 999]
    assert "last fifth" in split.scored
    assert hold_out(dataset([(None, "log", 300)]), 120, 0).test is None


def test_a_scrap_between_gaps_is_left_out_but_a_short_file_is_named():
    kept = without_short(dataset([(None, "log", 900), (None, "log", 30)]), 101)
    assert len(kept.recordings) == 1
    assert "shorter than the washout" in kept.notes[0]
    with pytest.raises(EdgeresError, match=r"brief\.csv has 30 rows"):
        without_short(dataset([(None, "log", 900), (None, "brief.csv", 30)]), 101)


def test_a_detector_is_not_trained_on_what_is_marked_as_a_fault():
    normal, others = only_normal(dataset([("Normal", "1", 9), ("fault", "2", 9)]), None)
    assert (normal.labels, others.labels) == (["Normal"], ["fault"])
    with pytest.raises(EdgeresError, match="--normal"):
        only_normal(dataset([("0", "1", 9), ("1", "2", 9)]), None)


def test_activities_are_followed_on_an_uncut_stream():
    train, test = basic_motions()
    longer = [replace(each, values=np.tile(each.values, (4, 1))) for each in test.recordings]
    model = fit_dataset(Classifier(units=60, trials=40), train)
    figures = score_events(
        model, replace(test, recordings=tuple(longer), layout=Layout(test.channels))
    )
    assert figures["events_found"] == figures["events"]
    assert figures["settled_accuracy"] > 0.95
    assert 0 < figures["delay_steps"] < 150


def test_each_gesture_between_rests_gives_one_event():
    def gestures(count, seed):
        shapes, names = cylinder_bell_funnel(count, seed)
        smooth = [np.convolve(each[:, 0], np.hanning(15) / 7, "same")[:, None] for each in shapes]
        parts = (
            Recording(*pair, group=str(n)) for n, pair in enumerate(zip(smooth, names, strict=True))
        )
        return Dataset(tuple(parts), Layout(("x",), rate=50))

    figures = score_events(
        fit_dataset(Classifier(units=40, trials=30), gestures(45, 0)), gestures(60, 1)
    )
    assert figures["mode"] == "triggered"
    assert figures["events_found"] >= 54
    assert figures["false_events"] <= 4


def test_nothing_drifts_in_ten_million_samples():
    train, test = basic_motions()
    stream = fit_dataset(Classifier(units=12, trials=6), train).stream()
    cycle = np.concatenate(test.sequences * 25)
    early, late = (stream.run_scores(cycle)[-4000:] for _ in range(2))
    while stream.steps < 10_000_000:
        late = stream.run_scores(cycle)[-4000:]
    np.testing.assert_allclose(late, early, atol=0.05)
    assert len(set(late.argmax(axis=1))) == 4
