"""A table gives the same numbers however it was saved."""

import tracemalloc

import numpy as np
import pytest

from edgeres.core.errors import DataError
from edgeres.data import read
from edgeres.data.formats import decoding
from edgeres.data.formats.csv import block as parsed_block

XYZ = ("x", "y", "z")


def commas(line, separator):
    return line.replace(",", separator).replace(".", ",")


def quoted(line, separator=","):
    return ",".join(f'"{cell}"' for cell in line.split(separator))


def pairs(line, form, separator):
    return separator.join(form.format(*pair) for pair in zip(XYZ, line.split(","), strict=True))


EACH_LINE = {
    "comma": lambda line: line,
    "comma and space": lambda line: line.replace(",", ", "),
    "spaces around commas": lambda line: line.replace(",", " , "),
    "semicolon": lambda line: line.replace(",", ";"),
    "tab": lambda line: line.replace(",", "\t"),
    "comma and tab": lambda line: line.replace(",", ",\t"),
    "bar": lambda line: line.replace(",", "|"),
    "space": lambda line: line.replace(",", " "),
    "aligned": lambda line: "".join(cell.rjust(9) for cell in line.split(",")),
    "semicolon, decimal comma": lambda line: commas(line, ";"),
    "tab, decimal comma": lambda line: commas(line, "\t"),
    "space, decimal comma": lambda line: commas(line, " "),
    "quoted decimal comma": lambda line: quoted(commas(line, ";"), ";"),
    "quoted": quoted,
    "trailing separator": lambda line: line + ",",
    "trailing separators": lambda line: line + ",,,",
    "leading separator": lambda line: "," + line,
    "crlf": lambda line: line + "\r",
    "serial monitor": lambda line: "12:01:02.345 -> " + line,
    "other monitor": lambda line: "12:01:02.345 > " + line,
    "terminal": lambda line: "[2024-03-01 12:01:02.345] " + line,
    "coloured": lambda line: f"\x1b[0;32m{line}\x1b[0m",
    "typographic minus": lambda line: line.replace("-", "−"),
}


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("form", EACH_LINE)
def test_dialects(write, rows, values, form, header):
    data = read(write([EACH_LINE[form](line) for line in ["x,y,z"] * header + rows]))
    assert data.channels == (XYZ if header else ("ch1", "ch2", "ch3"))
    np.testing.assert_array_equal(data.sequences, [values])


@pytest.mark.parametrize(
    "above",
    [
        ["Bench test 4", "x,y,z"],
        ["Logger v2.1", "Rate,100", "Operator,Kim", "", "x,y,z"],
        ["Export of 2024-03-01,,", ",,", "x,y,z"],
        ["# made by logger 3", "# x,y,z"],
        ["sep=,", "x,y,z"],
        ["x,y,z", "g,g,g"],
        ["x,y,z", "[m/s^2],[m/s^2],[m/s^2]"],
        ["", "", "x,y,z", ""],
        ["ets Jun  8 2016 00:22:57", "rst:0x1 (POWERON_RESET),boot:0x13", "IMU ready", "x,y,z"],
    ],
)
def test_lines_above_the_rows(write, rows, values, above):
    data = read(write(above + rows))
    assert data.channels == XYZ
    np.testing.assert_array_equal(data.sequences, [values])
    assert data.recordings[0].rows[0] == len(above) + 1


@pytest.mark.parametrize(
    ("form", "separator"),
    [("{}:{}", ","), ("{}:{}", "\t"), ("{}: {}", " "), ("{}={}", "; "), ("{} = {}", ", ")],
)
@pytest.mark.parametrize("prefix", ["", "09:15:00.120 -> "])
def test_plotter_pairs(write, rows, values, form, separator, prefix):
    data = read(write([prefix + pairs(line, form, separator) for line in rows], "log.txt"))
    assert data.channels == XYZ
    np.testing.assert_array_equal(data.sequences, [values])


@pytest.mark.parametrize("form", ["imu: x={} y={} z={}", "imu: {}, {}, {}"])
def test_a_firmware_log_with_other_messages(write, values, form):
    lines = [f"I ({at}) boot: segment {at}: paddr=00010020 size=0a1b4h" for at in range(40)]
    for at, row in enumerate(values):
        lines += [f"W ({500 + 20 * at}) heap: 1234 bytes free"] * (at % 10 == 9)
        lines.append(f"I ({500 + 20 * at}) {form.format(*row)}")
    data = read(write(lines))
    np.testing.assert_array_equal(data.sequences, [values])
    assert data.rate == 50


def test_pairs_of_two_sensors_are_not_mixed(write, values):
    lines = [f"{['acc', 'gyro'][at % 2]}: x={x} y={y}" for at, (x, y, _) in enumerate(values)]
    with pytest.raises(DataError, match="another tag"):
        read(write(lines))


def test_pairs_are_matched_by_name_on_each_line(write):
    data = read(write(["a:1,b:7", "a:5,b:2", "b:9,a:3", "a:4,b:4"]))
    assert data.sequences[0].tolist() == [[1, 7], [5, 2], [3, 9], [4, 4]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("block", [300, 301, 2**21])
def test_encodings(write, rows, values, encoding, block, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK", block)
    lines = ['"T (°C)","B (µT)","a (m/s²)",label', *(f"{row},Übung" for row in rows)]
    data = read(write(lines, encoding=encoding))
    assert data.channels == ("T (°C)", "B (µT)", "a (m/s²)")
    assert data.labels == ["Übung"]
    np.testing.assert_array_equal(data.sequences, [values])


@pytest.mark.parametrize(
    ("header", "label", "encoding"),
    [
        ("温度,湿度,気圧", "a", "shift_jis"),
        ("加速度X,加速度Y,加速度Z", "a", "shift_jis"),
        *(("x,y,z", label, "shift_jis") for label in ("歩く", "走行", "ジャンプ", "秒")),
        ("x,y,z", "ходьба", "cp1251"),
        ("温度,湿度,气压", "a", "gbk"),
        ("x,y,z", "a", "utf-16-le"),
    ],
)
def test_another_encoding_is_asked_for_and_never_garbled(write, rows, header, label, encoding):
    path = write([f"{header},label", *(f"{row},{label}" for row in rows)], encoding=encoding)
    with pytest.raises(DataError, match="--encoding"):
        read(path)
    data = read(path, encoding=encoding)
    assert (",".join(data.channels), data.labels) == (header, [label])


@pytest.mark.parametrize("label", ["ÉTÉ", "Größe", "aceleração", "a–b", "5 €", "l\u2019été", "œil"])
def test_western_words_in_windows_1252(write, rows, label):
    lines = ["x,y,z,label", *(f"{row},{label}" for row in rows)]
    assert read(write(lines, encoding="cp1252")).labels == [label]


@pytest.mark.parametrize("block", [97, 256, 2**21])
def test_line_breaks_inside_quoted_cells(write, rows, values, block, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK", block)
    notes = ['"one\n\n1,2,3,two"', "plain", '"say ""go""\r\nnow"'] * 40
    data = read(write(["x,y,z,note", *map(",".join, zip(rows, notes, strict=True))]))
    np.testing.assert_array_equal(data.sequences, [values])
    assert list(data.recordings[0].rows[:4]) == [2, 5, 6, 8]


@pytest.mark.parametrize(
    ("above", "rate"),
    [
        (["// Update Rate: 75.0Hz", "// Firmware 4.2"], 75),
        (["Sampling frequency (kHz),2.5"], 2500),
        (["# fs = 128"], 128),
        (["Sample Interval,4.0e-04"], 2500),
        (["Logging interval: 20 ms"], 50),
        (["Made with date format M/d/yyyy at 30 Hz", "Epoch Period (hh:mm:ss) 00:00:00"], 30),
        (["Made with date format M/d/yyyy at 30 Hz", "Epoch Period (hh:mm:ss) 00:00:10"], 0.1),
        (["Baud rate: 9600", "Mains frequency: 50 Hz", "Heart rate: 60"], None),
        (["Sample rate: 50 Hz", "Sample rate: 100 Hz"], None),
    ],
)
def test_a_rate_above_the_header(write, rows, above, rate):
    data = read(write([*above, "x,y,z", *rows]))
    assert (data.channels, data.rate) == (XYZ, rate)


def test_a_stated_rate_goes_before_a_guessed_unit(write, rows):
    lines = (f"{5000 + 100 * at},{row}" for at, row in enumerate(rows))
    assert read(write(["// Update Rate: 100.0Hz", "SampleTimeFine,x,y,z", *lines])).rate == 100


@pytest.mark.parametrize(
    ("above", "form"),
    [
        (["X,x,y,z,Start,Increment,", "Sequence,Volt,Volt,Volt,-1e-3,2e-5"], "{},{},"),
        (["x,y,z,t0 =-1e-3, tInc = 2e-5,"], "{1},,"),
    ],
)
def test_an_oscilloscope_s_settings_beside_its_names(write, rows, values, above, form):
    data = read(write([*above, *(form.format(at, row) for at, row in enumerate(rows))]))
    assert (data.channels, data.rate) == (XYZ, 50_000)
    np.testing.assert_array_equal(data.sequences, [values])


@pytest.mark.parametrize("word", ["decel", "marker", "junction", "octave"])
def test_a_word_that_starts_like_a_month_is_a_label(write, values, word):
    lines = [f"{int(x) % 9} {word} {2000 + int(9 * y)} {z}" for x, y, z in values]
    assert read(write(lines), label="2").labels == [word]


def test_files_that_look_alike_are_still_read_each_by_its_own_marks(write, rows, values, tmp_path):
    write(["x;y;z", *(row.replace(",", ";") for row in rows)], "1.csv")
    write(["x;y;z", *(commas(row, ";") for row in rows)], "2.csv")
    np.testing.assert_array_equal(read(tmp_path).sequences, [values, values])


def test_noise_of_a_serial_port_before_the_header(write, rows, values):
    text = "\n".join(["", "x,y,z", *rows])
    data = read(write(b"\x81\xfe\x8d\x00\xe0" + text.encode()))
    np.testing.assert_array_equal(data.sequences, [values])


def test_a_label_that_cannot_be_decoded_is_refused(write, rows, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK", 300)
    lines = [f"{row},{'rot' if at < 60 else 'grün'}" for at, row in enumerate(rows)]
    with pytest.raises(DataError, match=r"the label .*--encoding"):
        read(write(["x,y,z,label", *lines], encoding="cp1252"))


def test_carriage_returns_alone_end_lines(write, rows, values):
    np.testing.assert_array_equal(read(write("\r".join(["x,y,z", *rows]))).sequences, [values])


def test_one_column_with_decimal_commas(write):
    data = read(write(["level", "1,5", "2,05", "-3,25", "0,75"]))
    assert data.sequences[0].ravel().tolist() == [1.5, 2.05, -3.25, 0.75]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["p\tq", "101,325\t4", "101,330\t9", "101,321\t2"], "decimals or thousands"),
        (["p,q", '"101,325",4.5', '"101,330",9.1', '"101,321",2.2'], "thousands"),
        (["p,q", "(1.5),4", "(2.5),9", "(0.5),2"], "plain numbers"),
        ([f"acc: {n % 7}.5, {n % 3}.1 gyro: {n % 5}.5, 2" for n in range(9)], "plain numbers"),
        (["p;q;r", "101.325;4,5;1,5", "101.330;9,1;1,2", "101.321;2,2;1,7"], "thousands"),
        ([f"10:00:0{n} {n % 7}.5,{n % 3},{n % 5}" for n in range(9)], "plain numbers"),
        (["x,y", "1,5,2,5", "1,7,2,1", "1,2,2,9"], "decimal commas"),
        (["level", "1,5", "2,5", "3,25"], "decimal comma"),
    ],
)
def test_ambiguous_numbers_are_refused(write, lines, message):
    with pytest.raises(DataError, match=message):
        read(write(lines))


@pytest.mark.parametrize(
    "lines",
    [
        ["p,q", '"101,325.5","1,200"', '"99,330.25",900', "980.5,-7"],
        ["p;q", "101.325,5;1.200", "99.330,25;900", "980,5;-7"],
        ["p;q", "101\u00a0325,5;1\u00a0200", "99\u00a0330,25;900", "980,5;-7"],
        ["p;q", "101'325.5;1'200", "99'330.25;900", "980.5;-7"],
    ],
)
def test_thousands_marks_that_are_certain(write, lines):
    expected = [[101325.5, 1200], [99330.25, 900], [980.5, -7]]
    assert read(write(lines)).sequences[0].tolist() == expected


def test_thousands_among_plain_numbers_are_not_read_as_decimals(write):
    lines = ["p;q", *(f"{p};{p % 7}" for p in [950, 990, 920, 980, 940, 970] * 3)]
    lines[4:4] = ["1.020;3", "1.005;2"]
    lines[12:12] = ["1.110;3", "1.045;2"]
    with pytest.raises(DataError, match="thousands"):
        read(write(lines))


def test_units_after_the_numbers(write):
    data = read(write(["t1,rh", "21.5 °C,40%", "21.7 °C,43%", "21.2 °C,41%"]))
    assert data.sequences[0].tolist() == [[21.5, 40], [21.7, 43], [21.2, 41]]


def test_a_text_column_with_separators_inside_quotes(write, rows, values):
    notes = ['"ok, so far"', "plain", '"said ""go"""', ""] * 30
    data = read(write(["x,y,z,note", *map(",".join, zip(rows, notes, strict=True))]))
    np.testing.assert_array_equal(data.sequences, [values])


def test_a_row_of_totals_is_no_sample(write, rows, values):
    lines = ["name,x,y,z", *(f"a,{row}" for row in rows), "Total,9,9,9"]
    np.testing.assert_array_equal(read(write(lines)).sequences, [values])


def test_a_header_that_comes_again_starts_a_recording(write, rows):
    data = read(write(["x,y,z", *rows[:50], "x,y,z", *rows[50:]]))
    assert [len(each) for each in data.sequences] == [50, 70]
    with pytest.raises(DataError, match=r"log.csv:52: .*another order"):
        read(write(["x,y,z", *rows[:50], "z,y,x", *rows[50:]]))


def parted(rows, *starts):
    return ["x,y,z", *(f"\n{row}" if at in starts else row for at, row in enumerate(rows))]


@pytest.mark.parametrize(
    ("starts", "lengths"),
    [
        ((30, 60, 90), [30] * 4),
        ((30, 41, 60, 90), [30] * 4),
        ((18, 43, 62, 85, 101), [18, 25, 19, 23, 16, 19]),
        ((37,), [120]),
        (range(120), [120]),
    ],
)
def test_blank_lines_end_gestures_or_are_stray(write, rows, starts, lengths):
    data = read(write(parted(rows, *starts)), task="classify")
    assert [len(each) for each in data.sequences] == lengths


def test_doubtful_blank_lines_are_asked_about(write, rows):
    path = write(parted(rows, 5, 70, 78, 110))
    with pytest.raises(DataError, match="--blank-lines"):
        read(path, task="classify")
    assert len(read(path, blank_lines="split").recordings) == 5
    assert len(read(path, blank_lines="ignore").recordings) == 1


def test_a_steady_clock_shows_blank_lines_to_be_stray(write, rows):
    timed = [f"{at * 10},{row}" for at, row in enumerate(rows)]
    lines = ["time_ms,x,y,z", *parted(timed, 30, 60, 90)[1:]]
    assert len(read(write(lines), task="forecast").recordings) == 1


def test_memory_does_not_hold_the_text(write, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK", 2**15)
    path = write(["x,y,z", *["1.2345678901,2.3456789012,3.4567890123"] * 100_000, ""])
    read(path)  # imports are not counted
    tracemalloc.start()
    data = read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - data.sequences[0].nbytes < path.stat().st_size / 3


@pytest.mark.parametrize("form", EACH_LINE)
def test_dialects_in_long_files(write, rows, values, form, monkeypatch):
    """Large blocks go to another parser than small ones."""
    monkeypatch.setattr(parsed_block, "_SMALL", 0)
    monkeypatch.setattr(decoding, "BLOCK", 1000)
    test_dialects(write, rows, values, form, header=True)
