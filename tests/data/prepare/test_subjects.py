"""Who was recorded."""

import itertools

import pytest

from edgeres.data import read


@pytest.mark.parametrize(
    ("form", "people", "options"),
    [
        ("{who}/{what}/1.csv", ("subject1", "subject2"), {}),
        ("train/{what}/{who}/1.csv", ("person_a", "person_b"), {}),
        ("{who}/{what}/1.csv", ("S01", "S02"), {}),
        ("{who}/{what}.csv", ("P07", "P08"), {}),
        ("{who}/{what}_1.csv", ("participant-2", "participant-3"), {}),
        ("{who}/{what}/1.csv", ("alice", "bob"), {"label": "folder"}),
        ("{what}/{who}/1.csv", ("alice", "bob"), {"label": "top-folder"}),
        ("{who}/{what}/1.csv", ("alice", "bob"), {"subject": "folder"}),
        ("{what}_{who}_02.csv", ("subject3", "subject4"), {}),
        ("{what}/D01_{who}_R01.csv", ("U03", "U04"), {}),
        ("{what}/{who}_12.csv", ("george", "theo"), {"subject": "file"}),
        ("{who}-{what}.csv", ("A", "B"), {"subject": "file:1", "label": "file:2"}),
    ],
)
def test_subjects_from_paths(write, rows, tmp_path, form, people, options):
    pairs = set(itertools.product(people, ("run", "walk")))
    for who, what in pairs:
        write(["x,y,z", *rows], form.format(who=who, what=what))
    data = read(tmp_path, task="classify", **options)
    for each in (data, read(tmp_path, task="classify", like=data.layout)):
        assert set(zip(each.subjects, each.labels, strict=True)) == pairs
    assert "Subjects: 2, from the f" in data.describe()
    assert read(tmp_path, task="classify", like=data.layout, subject="none").subjects is None


@pytest.mark.parametrize(
    "names",
    [
        "P1/1.csv P1/2.csv P2/3.csv",
        "user1/1.csv user2/1.csv",
        "day1/a/1.csv day1/b/1.csv day2/a/1.csv",
    ],
)
def test_classes_and_occasions_are_no_subjects(write, rows, tmp_path, names):
    for name in names.split():
        write(["x,y,z", *rows], name)
    data = read(tmp_path, task="classify", label="folder")
    assert (data.subjects, len(data.layout.classes)) == (None, 2)


@pytest.mark.parametrize(
    ("name", "options"),
    [("speaker_id", {}), ("Subject", {"recording": "trial"}), ("who", {"subject": "who"})],
)
def test_subjects_from_a_column(write, rows, name, options):
    lines = (f"{at // 60 + 7},1,{'ab'[at // 30 % 2]},{row}" for at, row in enumerate(rows))
    path = write([f"{name},trial,label,x,y,z", *lines])
    data = read(path, task="classify", **options)
    assert (data.subjects, data.channels) == (["7", "7", "8", "8"], ("x", "y", "z"))
    assert read(path, task="classify", like=data.layout).subjects == data.subjects
    assert read(path, task="classify", label=name).subjects is None
