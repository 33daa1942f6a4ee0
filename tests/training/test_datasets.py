from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from edgeres import EdgeresError
from edgeres.data import Dataset, Layout, Recording
from edgeres.training.datasets import without_short
from edgeres.training.evaluation.splits import (
    check_apart,
    cross_validation,
    hold_out,
    without_repeats,
)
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


def with_subjects(whole, subjects):
    pairs = zip(whole.recordings, subjects, strict=True)
    return replace(whole, recordings=tuple(replace(each, subject=name) for each, name in pairs))


@given(
    st.lists(st.tuples(PARTS, st.sampled_from("pqrstu")), min_size=2, max_size=25),
    st.integers(0, 5),
)
def test_nobody_is_on_both_sides_of_a_split(parts, seed):
    people = [name for _, name in parts]
    assume(len(set(people)) > 1)
    whole = with_subjects(dataset([part for part, _ in parts]), people)
    folds = list(cross_validation(whole, 2, seed))
    assert sum(len(each.test.recordings) for each in folds) == len(parts)
    for split in (hold_out(whole, 20, seed), *folds):
        assert not split.test or not set(split.train.subjects) & set(split.test.subjects)


@pytest.mark.parametrize("seed", range(4))
def test_a_recording_and_its_copy_stay_on_one_side(seed):
    whole = dataset([(label, f"{label}{n}", 50) for label in "ab" for n in range(10)])
    copies = tuple(replace(each, group=f"copy of {each.group}") for each in whole.recordings)
    split = hold_out(replace(whole, recordings=whole.recordings + copies), 20, seed)
    assert not {x[0, 0] for x in split.train.sequences} & {x[0, 0] for x in split.test.sequences}


def test_test_data_that_overlaps_is_refused_or_left_out():
    first, second, third = dataset([("a", name, 300) for name in ("1", "2", "3")]).recordings
    part = replace(first, values=first.values[37:200], source="part.csv")
    train, test = (Dataset(each, Layout(("x",))) for each in ((first, second), (part, third)))
    with pytest.raises(EdgeresError, match=r"overlaps the training data, in part\.csv"):
        check_apart(train, test)
    assert [each.source for each in without_repeats(train, test)[0].recordings] == ["3"]
    other = replace(test, recordings=(third,))
    with pytest.raises(EdgeresError, match="subjects of the training data: ann"):
        check_apart(with_subjects(train, ["ann", "bob"]), with_subjects(other, ["ann"]))
