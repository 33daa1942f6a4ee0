"""Damaged rows are named, dropped and counted; many stop the run."""

import numpy as np
import pytest

from edgeres.core.errors import DataError
from edgeres.data import read
from edgeres.data.formats import decoding

FAULTS = {
    "1.5,2.5": "cut off",
    "1.5,2.5,": "z is empty",
    "1.5,2.5,3.51.5,2.5,3.5": "merged",
    "1.5,NaN,3.5": "y holds 'NaN'",
    "1.5,inf,3.5": "y holds 'inf'",
    "1.5,ovf,3.5": "y holds 'ovf'",
    "1.5,2.5.1,3.5": "y holds '2.5.1'",
    "1.5,2\0\0,3.5": "y holds",
    '1.5,"2.5,3.5': "",
    "Sensor timeout": "not a row of samples",
}


@pytest.mark.parametrize("block", [256, 2**21])
@pytest.mark.parametrize("at", [0, 57, 120])
@pytest.mark.parametrize("line", FAULTS)
def test_one_damaged_row(write, rows, values, line, at, block, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK", block)
    data = read(write(["x,y,z", *rows[:at], line, *rows[at:]]))
    np.testing.assert_array_equal(data.sequences, [values])
    assert data.channels == ("x", "y", "z")
    assert "Dropped 1 damaged row" in data.describe()
    assert f"log.csv:{at + 2}: {FAULTS[line]}" in data.describe()
    assert list(data.recordings[0].rows) == [n for n in range(2, 123) if n != at + 2]


def test_a_short_and_a_long_row_do_not_hide_each_other(write, rows, values):
    data = read(write(["x,y,z", *rows[:9], "1,2", "1,2,3,4", *rows[9:]]))
    np.testing.assert_array_equal(data.sequences, [values])


def test_many_damaged_rows_stop_the_run(write, rows):
    rows[10::10] = ["1.5,nan,2.5"] * 11
    path = write(["x,y,z", *rows])
    with pytest.raises(DataError, match=r"(?s)11 of 120 rows.*log.csv:12: y holds 'nan'"):
        read(path)
    assert len(read(path, columns=["x", "z"]).sequences[0]) == 120


def test_a_last_row_cut_off_in_its_label_is_no_class(write, rows):
    data = read(write("\n".join(["x,y,z,label", *(f"{row},walk" for row in rows)])[:-2]))
    assert data.labels == ["walk"]
    assert "log.csv:121: no other row has the label 'wa'" in data.describe()


@pytest.mark.parametrize(
    ("form", "offset", "lost"),
    [("{:.3f}", 0, 1), ("{:.3f}", 0, 4), ("{:.0f}", 900, 1), ("{:.2e}", 0, 1)],
)
def test_a_last_row_cut_off_in_its_number_is_dropped(write, values, form, offset, lost):
    text = "\n".join(",".join(map(form.format, row)) for row in values + offset)
    assert len(read(write(text)).sequences[0]) == 120
    data = read(write(text[:-lost]))
    assert len(data.sequences[0]) == 119
    assert "log.csv:120: cut off inside its last number" in data.describe()


def test_a_damaged_row_does_not_make_gestures_unequal(write, rows):
    rows[40] = "1.5,"
    lines = [f"{row}\n" if at % 30 == 29 else row for at, row in enumerate(rows)]
    data = read(write(["x,y,z", *lines]), task="classify")
    assert [len(each) for each in data.sequences] == [30, 29, 30, 30]


def test_nan_in_an_array(tmp_path, values):
    values[7, 1] = np.nan
    np.save(tmp_path / "a.npy", values)
    data = read(tmp_path / "a.npy")
    np.testing.assert_array_equal(data.sequences, [np.delete(values, 7, axis=0)])
    assert "a.npy:8: no finite value in ch2" in data.describe()


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "is empty"),
        ("x,y,z\n", "a.csv", "no rows of numbers"),
        ("PK\3\4", "a.zip", "cannot be unpacked"),
        ("PK\3\4", "a.xlsx", "cannot be unpacked"),
        ("\0", "a.xls", "save it as .xlsx or CSV"),
        *(("oops", f"a.{kind}", "cannot be") for kind in ("csv.gz", "mat", "parquet")),
        (bytes(range(256)) * 9, "a.txt", "is a binary file"),
        *(
            (
                "version https://git-lfs.github.com/spec/v1\nsize 12\n",
                f"a.{kind}",
                "Git LFS pointer",
            )
            for kind in ("csv", "zip", "npy", "wav", "csv.gz", "parquet", "xlsx", "ts")
        ),
        ("RIFF", "a.wav", "cannot be read as WAV"),
        ('{"payload": {', "a.json", "not whole JSON"),
        ("@classLabel true a\n@data\n1,2:a\n1,2", "a.ts", r"a.ts:4 .*cut off"),
    ],
)
def test_files_without_samples(write, content, name, message):
    with pytest.raises(DataError, match=message):
        read(write(content, name))


def test_paths_that_give_nothing(tmp_path):
    with pytest.raises(DataError, match="no such file"):
        read(tmp_path / "absent.csv")
    with pytest.raises(DataError, match="no data files"):
        read(tmp_path)
    (tmp_path / "link.csv").symlink_to(tmp_path / "absent.csv")
    with pytest.raises(DataError, match=r"link\.csv cannot be read"):
        read(tmp_path)
