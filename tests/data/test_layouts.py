"""Where labels and splits come from, and the formats other than tables."""

import itertools
import json
import shutil
import wave

import numpy as np
import pytest

from edgeres.core.errors import DataError, EdgeresError
from edgeres.data import read, sources
from edgeres.data.prepare import class_labels


@pytest.fixture
def tree(write, rows, tmp_path):
    def save(names):
        for name in names.split():
            write(["x,y,z", *rows], f"data/{name}")
        return tmp_path / "data"

    return save


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("run/1.csv run/2.csv walk/1.csv", "run run walk"),
        ("run/kim.csv run/lee.csv walk/kim.csv", "run run walk"),
        ("0/a.csv 1/a.csv", "0 1"),
        ("run.csv walk.csv", "run walk"),
        ("run.a1.csv run.b2.csv walk.a1.csv", "run run walk"),
        ("fan1.a.csv fan1.b.csv fan2.a.csv pump1.a.csv", "fan1 fan1 fan2 pump1"),
        ("run_01.csv run_02.csv walk_01.csv", "run run walk"),
        ("fault1.csv fault2.csv normal.csv", "fault1 fault2 normal"),
        ("subject1/run.csv subject1/walk.csv subject2/run.csv", "run walk run"),
        ("run/day1/a.csv run/day2/a.csv walk/day1/a.csv", "run run walk"),
        ("bus/1.csv car/1.csv train/1.csv", "bus car train"),
        ("Run/1.csv a/1.csv run_/1.csv", "Run a Run"),
        (
            "run_App_2024-03-01T09.10.00.000_C4A7BE255C00_12.5Hz_1.4.csv "
            "walk_App_2024-03-02T10.00.00.000_C4A7BE255C00_12.5Hz_1.4.csv",
            "run walk",
        ),
        (
            "20240301_101500_run.csv 20240302_090000_run.csv 20240303_101500_walk.csv",
            "run run walk",
        ),
        (
            "run-2024-03-01_10-15-00/a.csv run-2024-03-02_11-15-00/a.csv "
            "walk-2024-03-01_10-00-00/a.csv",
            "run run walk",
        ),
        ("acc/1.csv brake/1.csv light/2.csv", "acc brake light"),
        ("light.csv pressure.csv", "light pressure"),
        ("run/1.csv walk/1.csv walk/._1.csv .git/1.csv README.txt", "run walk"),
    ],
)
def test_labels_from_paths(tree, names, expected):
    assert read(tree(names), task="classify").labels == expected.split()


def test_files_that_differ_only_in_a_number_are_asked_about(tree):
    folder = tree("1.csv 2.csv 10.csv")
    with pytest.raises(DataError, match="--label file"):
        read(folder, task="classify")
    assert read(folder, task="classify", label="file").labels == ["1", "2", "10"]


def test_names_of_several_fields_are_asked_about(tree):
    names = itertools.product("ABCD", ["row", "squat"], ["heavy", "easy"])
    folder = tree(" ".join("-".join(each) + ".csv" for each in names))
    with pytest.raises(DataError, match="--label file:2 for row, squat"):
        read(folder, task="classify")
    like = read(folder, task="classify", label="file:2").layout
    assert like.classes == ("row", "squat")
    assert read(folder / "A-row-easy.csv", task="classify", like=like).labels == ["row"]


def test_an_empty_label_column_leaves_it_to_the_path(write, rows, tmp_path):
    for name in ("hop", "rest"):
        write(["x,y,z,Label", *(f"{row}," for row in rows)], f"{name}.csv")
    assert read(tmp_path, task="classify").labels == ["hop", "rest"]


def test_two_levels_of_names_are_asked_about(tree):
    folder = tree("kim/run/1.csv kim/walk/1.csv lee/run/1.csv")
    with pytest.raises(DataError, match="--label top-folder"):
        read(folder, task="classify")
    assert read(folder, label="folder").labels == ["run", "walk", "run"]
    assert read(folder, label="top-folder").labels == ["kim", "kim", "lee"]


@pytest.mark.parametrize("zipped", [False, True])
def test_train_and_test_folders_are_a_split(tree, zipped):
    folder = tree("train/run/1.csv train/walk/1.csv test/walk/1.csv")
    path = shutil.make_archive(folder, "zip", folder) if zipped else folder
    train, test = read(path, task="classify").split()
    assert (train.labels, test.labels) == (["run", "walk"], ["walk"])


def test_a_lone_file_finds_its_class_with_a_model(tree):
    folder = tree("run/1.csv walk/1.csv")
    like = read(folder, task="classify").layout
    assert read(folder / "walk/1.csv", task="classify", like=like).labels == ["walk"]


def test_a_file_given_twice_is_read_once(tree):
    folder = tree("run.csv walk.csv")
    assert read([folder, folder / "run.csv"]).labels == ["run", "walk"]


def test_other_files_in_a_folder_are_named(tree, write):
    write("Recorded in the lab.", "data/notes.txt")
    write("", "data/run/photo.jpg")
    data = read(tree("run/1.csv walk/1.csv"), task="classify")
    assert data.labels == ["run", "walk"]
    assert "notes.txt" in data.describe()
    assert "photo.jpg" in data.describe()


def long_table(rows, header, *columns):
    cells = zip(rows, *(np.repeat(each, 120 // len(each)) for each in columns), strict=True)
    return [f"x,y,z,{header}", *(",".join(map(str, row)) for row in cells)]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["WALK", "run", "walk ", " run", "walk", "Run"], ["walk", "run"] * 3),
        (["a b", "a b", "None", "a  b", "NA"], ["a b", "None", "a b", "NA"]),
        (["1", "2", "1.0", "02", "1", "2"], ["1", "2"] * 3),
        (["a", "A"], ["a", "A"]),
        (["walk", "", "run"], ["walk", "run"]),
    ],
)
def test_spellings_of_a_label(write, rows, written, expected):
    assert read(write(long_table(rows, "label", written)), task="classify").labels == expected


def test_a_recording_column(write, rows):
    path = write(long_table(rows, "move,go", ["up", "up", "down", "down"], [1, 2, 3, 4]))
    data = read(path, task="classify", label="move", recording="go")
    assert (data.labels, data.channels) == (["up", "up", "down", "down"], ("x", "y", "z"))
    assert len(set(data.groups)) == 4
    later = write(long_table(rows, "go", [1, 2, 3]), "later.csv")
    assert len(read(later, task="classify", like=data.layout).recordings) == 3


def test_an_id_that_is_asked_for_as_an_input_cuts_nothing(write, rows):
    path = write(long_table(rows, "batch", [1, 2, 3]))
    data = read(path, columns=["x", "batch"])
    assert np.shape(data.sequences) == np.shape(read(path, like=data.layout).sequences)
    assert np.shape(data.sequences) == (1, 120, 2)


def test_sensors_that_take_turns_are_told_apart(write, rows, values):
    data = read(write(long_table(rows, "sensor_id", [1, 2] * 60)))
    np.testing.assert_array_equal(data.sequences, [values[::2], values[1::2]])


def test_a_table_of_shuffled_rows_is_refused(write, rows):
    with pytest.raises(DataError, match="label changes on 119 of 120 rows"):
        read(write(long_table(rows, "label", ["up", "down"] * 60)), task="classify")


def test_describe(write, rows):
    timed = [f"{row},{at * 10}" for at, row in enumerate(rows)]
    path = write(long_table(timed, "millis,label,note", ["up", "down", "up"], ["ok"]))
    assert read(path).describe().splitlines() == [
        "Recordings: 3, of 40 steps",
        "Classes: down (1), up (2)",
        "Channels: x, y, z",
        "Rate: 100 Hz",
        "Time: millis",
        "Labels: label",
        "Left out: note (text)",
    ]


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize("suffix", ["json", "csv"])
def test_edge_impulse(write, rows, values, tmp_path, suffix, listed):
    sensors = [{"name": name, "units": "m/s2"} for name in "xyz"]
    sample = {"payload": {"interval_ms": 16, "sensors": sensors, "values": values.tolist()}}
    table = ["timestamp,x,y,z", *(f"{at * 16},{row}" for at, row in enumerate(rows))]
    files = []
    for category, label in [("training", "idle"), ("training", "wave"), ("testing", "wave")]:
        name = f"{category}/{'stale' if listed else label}.{len(files)}k3.{suffix}"
        write(json.dumps(sample) if suffix == "json" else table, f"export/{name}")
        files.append({"path": name, "category": category, "label": {"label": label}})
    if listed:
        write(json.dumps({"version": 1, "files": files}), "export/info.labels")
    data = read(shutil.make_archive(tmp_path / "ei", "zip", tmp_path / "export"), task="classify")
    train, test = data.split()
    assert (train.labels, test.labels, data.rate) == (["idle", "wave"], ["wave"], 62.5)
    assert data.channels == ("x", "y", "z")
    np.testing.assert_array_equal(data.sequences, [values] * 3)


def test_edge_impulse_labels_within_a_sample(write, rows, tmp_path):
    spans = [
        {"startIndex": 0, "endIndex": 49, "label": "idle"},
        {"startIndex": 50, "endIndex": 119, "label": "wave"},
    ]
    files = [{"path": "a.csv", "label": {"labels": spans}}, {"path": "b.csv", "enabled": False}]
    write(json.dumps({"files": files}), "info.labels")
    for name in ("a.csv", "b.csv"):
        write(["x,y,z", *rows], name)
    data = read(tmp_path, task="classify")
    assert (data.labels, [len(each) for each in data.sequences]) == (["idle", "wave"], [50, 70])


def test_uea(write):
    head = ["# A set", "@problemName Set", "@classLabel true up down", "@data"]
    data = read(write([*head, "1,2,3:4,5,6:up", "7,8:9,10:down"], "Set_TRAIN.ts"))
    assert data.labels == ["up", "down"]
    assert [each.T.tolist() for each in data.sequences] == [
        [[1, 2, 3], [4, 5, 6]],
        [[7, 8], [9, 10]],
    ]


@pytest.mark.parametrize("name", ["Set_TRAIN.tsv", "set.tsv"])
def test_ucr(write, values, name):
    series = values.reshape(6, 60)
    series[5, 50:] = np.nan
    lines = ["\t".join(map(str, [at % 2 + 1, *row])) for at, row in enumerate(series)]
    data = read(write(lines, name), task="classify")
    assert data.labels == ["1", "2"] * 3
    np.testing.assert_array_equal(np.concatenate(data.sequences).ravel(), series.ravel()[:-10])


def test_numpy_sequences(tmp_path, values):
    sequences, classes = values.reshape(4, 30, 3), [0, 1, 1, 0]
    np.savez(tmp_path / "a.npz", X=sequences, y=classes, rate=50, channels=["x", "y", "z"])
    np.savez(tmp_path / "b.npz", X_train=sequences, y_train=np.eye(2)[classes])
    np.save(tmp_path / "X.npy", sequences)
    np.save(tmp_path / "y.npy", classes)
    for names in (["a.npz"], ["b.npz"], ["X.npy", "y.npy"]):
        data = read([tmp_path / name for name in names], task="classify")
        assert data.labels == ["0", "1", "1", "0"]
        np.testing.assert_array_equal(data.sequences, sequences)
    layout = read(tmp_path / "a.npz").layout
    assert (layout.channels, layout.rate) == (("x", "y", "z"), 50)


def test_numpy_targets(tmp_path, values):
    np.savez(tmp_path / "a.npz", X=values[:, :2], y=values[:, 2])
    (recording,) = read(tmp_path / "a.npz", task="regress").recordings
    np.testing.assert_array_equal(np.hstack([recording.values, recording.targets]), values)


def test_numpy_refusals(tmp_path, values):
    np.save(tmp_path / "objects.npy", np.array([{}, []], dtype=object))
    with pytest.raises(DataError, match="Python objects"):
        read(tmp_path / "objects.npy")
    np.save(tmp_path / "turned.npy", values.T)
    with pytest.raises(DataError, match="last axis"):
        read(tmp_path / "turned.npy")


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_wav_of_any_depth_gives_sixteen_bit_counts(tmp_path, width):
    counts = np.array([[-32768, 256], [0, -512], [32512, 1024]])
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((2, width, 8000, 0, "NONE", ""))
        for count in counts.ravel().tolist():
            level = (count << 8 * width >> 16) + 128 * (width == 1)
            file.writeframes(level.to_bytes(width, "little", signed=width > 1))
    data = read(tmp_path / "a.wav")
    assert data.rate == 8000
    np.testing.assert_array_equal(data.sequences, [counts])


def test_limits(tree, monkeypatch):
    folder = tree("run.csv sit.csv walk.csv")
    monkeypatch.setattr(sources, "MAX_ARCHIVE_BYTES", 1000)
    with pytest.raises(DataError, match="limit of 1,000"):
        read(shutil.make_archive(folder, "zip", folder))
    monkeypatch.setattr(class_labels, "MAX_CLASSES", 2)
    with pytest.raises(EdgeresError, match="3 classes"):
        read(folder, task="classify")


def test_an_index_that_starts_again_starts_a_recording(write, rows):
    data = read(write(long_table(rows, "label,sample", ["up", "down"], [*range(30)] * 4)))
    assert (data.labels, data.rate) == (["up", "up", "down", "down"], None)


def test_labels_on_single_rows_are_refused(write, rows):
    marks = [["up", "down"][at // 60] if at % 30 == 0 else "" for at in range(120)]
    with pytest.raises(DataError, match="fill each label down"):
        read(write(long_table(rows, "label", marks)), task="classify")


def test_tagged_rows_are_not_mixed_into_one_signal(write, rows):
    path = write([f"{['ACC', 'GYR'][at % 2]},{row}" for at, row in enumerate(rows)])
    with pytest.raises(DataError, match="ACC, GYR take turns"):
        read(path)
    assert len(read(path, recording="ch1").recordings) == 2


def test_edge_impulse_stamps_are_milliseconds(write, rows, tmp_path):
    write(json.dumps({"files": [{"path": "a.csv"}]}), "info.labels")
    write(["timestamp,x,y,z", *(f"{at / 16},{row}" for at, row in enumerate(rows))], "a.csv")
    assert read(tmp_path).rate == 16000
