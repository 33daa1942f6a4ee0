"""One table of the ways to write a row, run through the file reader, `stream` and `record`."""

from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from edgeres.cli import main
from edgeres.core.model_file import save_model
from edgeres.data import read
from edgeres.runtime import open_stream
from models import FAMILIES, make_model, wander

SERIES = wander(60).round(3)
PLAIN = "{x},{y},{z}"
# What stands above the rows, and the form of a row. In a form that starts with "de", decimals
# have commas.
CASES = {
    **{
        f"parted by {mark!r}": ("", mark.join(["{x}", "{y}", "{z}"]))
        for mark in [*",;\t| ", ", ", ",\t", " | "]
    },
    **{
        f"header parted by {mark!r}": (mark.join("xyz"), mark.join(["{x}", "{y}", "{z}"]))
        for mark in ",;\t| "
    },
    "aligned": ("", "{x:10} {y:10} {z:10}"),
    "trailing separators": ("x,y,z,,", PLAIN + ",,"),
    "leading separator": ("", "," + PLAIN),
    "semicolon at the end": ("", PLAIN + ";"),
    "quoted": ('"x","y","z"', '"{x}","{y}","{z}"'),
    "exponents": ("", "{x:E},{y:E},{z:.9E}"),
    "plus signs": ("", "{x:+},{y:+},{z:+}"),
    "decimal commas": ("x;y;z", "de{x};{y};{z}"),
    "decimal commas and tabs": ("", "de{x:.3f}\t{y:.3f}\t{z:.3f}"),
    "decimal commas and spaces": ("", "de{x} {y} {z}"),
    "quoted decimal commas": ("", 'de"{x}","{y}","{z}"'),
    "thousands": ("", "{x:,.3f}\t{y:,.3f}\t{z:,.3f}"),
    "a tag": ("", "Accel: {x}, {y}, {z}"),
    "a tag and spaces": ("", "Accel: {x} {y} {z}"),
    "a tag as a cell": ("", "$IMU," + PLAIN),
    "a list": ("", "[{x}, {y}, {z}]"),
    "a tuple": ("", "({x}, {y}, {z})"),
    "units": ("", "{x} g,{y} g,{z} hPa"),
    "units without a space": ("x;y;z", "{x}°C;{y}%;{z}m/s2"),
    "a word at the end": ("", PLAIN + ",walk"),
    "colours": ("\x1b[1mx,y,z\x1b[0m", f"\x1b[0;32m{PLAIN}\x1b[0m"),
    "units in the header": ("x (g),y (g),z (hPa)", PLAIN),
    "units in a header of spaces": ("x (g) y (g) z (hPa)", "{x} {y} {z}"),
    "a row of units": ("x,y,z\ng,g,hPa", PLAIN),
    "a header as a comment": ("# logger 2\n# x,y,z", PLAIN),
    "a header with another separator": ("x\ty\tz", PLAIN),
    "a typed header": ('# Data format: "%float(x),%float(y),%float(z)"', PLAIN),
    "numbered columns": ("0,1,2", PLAIN),
    "a title": ("Bench test\nSample rate: 100 Hz\n\nx,y,z", PLAIN),
    "a clock and a label": ("time_ms,x,y,z,label", "{t}," + PLAIN + ",walk"),
    "dates": ("", "2024-03-01T10:00:00.{t:03}Z," + PLAIN),
    "spelled dates": ("date,x,y,z", "1 Mar 2024 10:00:00.{t:03}," + PLAIN),
    "pairs": ("", "x:{x},y:{y},z:{z}"),
    "pairs with spaces": ("", "x = {x}  y = {y}  z = {z}"),
    "pairs with a tag": ("", "Accel: x={x} y={y} z={z}"),
    "pairs with units": ("", "x: {x} g y: {y} g z: {z} hPa"),
    "pairs with decimal commas": ("", "dex={x}; y={y}; z={z}"),
    "JSON": ("", '{{"x": {x}, "y": {y}, "z": {z}}}'),
    "Arduino's monitor": ("12:01:02.000 -> x,y,z", "12:01:02.{t:03} -> " + PLAIN),
    "PlatformIO's monitor": ("", "12:01:02.{t:03} > " + PLAIN),
    "Tera Term": ("", "[2024-03-01 12:01:02.{t:03}] " + PLAIN),
    "older Tera Term": ("", "[Fri Mar 01 12:01:02.{t:03} 2024] " + PLAIN),
    "Tera Term's elapsed time": ("", "[0 00:00:02.{t:03}] " + PLAIN),
    "ESP-IDF": (
        "I (0) boot: ESP-IDF v5.1 2nd stage",
        "\x1b[0;32mI ({t}) mpu6050: " + PLAIN + "\x1b[0m",
    ),
    "ESP-IDF with pairs": ("", "12:01:02.345 -> I ({t}) imu: x={x} y={y} z={z}"),
    "Zephyr": (
        "*** Booting Zephyr OS ***",
        "[00:00:01.{t:03},000] <inf> imu: x: {x}, y: {y}, z: {z}",
    ),
    "Zephyr's shell": (
        "",
        "uart:~$ \x1b[8D\x1b[J[00:00:01.{t:03},000] \x1b[0m<inf> main: accel " + PLAIN,
    ),
}


def text_of(case):
    above, form = CASES[case]
    lines = [above] * bool(above)
    for at, numbers in enumerate(SERIES.tolist()):
        line = form.removeprefix("de").format(t=10 * at, **dict(zip("xyz", numbers, strict=True)))
        lines.append(line.replace(".", ",") if form.startswith("de") else line)
    return "\n".join([*lines, ""])


def invoke(*arguments, text):
    result = CliRunner().invoke(main, list(map(str, arguments)), input=text)
    assert result.exit_code == 0, result.stderr
    return result


@pytest.fixture(scope="module", params=[True, False], ids=["named", "unnamed"])
def model(request, tmp_path_factory):
    made = make_model(FAMILIES["dense"], outputs=3)
    path = tmp_path_factory.mktemp("model") / "model.edgeres"
    save_model(replace(made, channels=("x", "y", "z"), named=request.param), path)
    return path


@pytest.mark.parametrize("case", CASES)
def test_the_file_reader(case, tmp_path):
    (tmp_path / "log.txt").write_text(text_of(case), encoding="utf-8")
    np.testing.assert_allclose(read(tmp_path / "log.txt").sequences, [SERIES], rtol=1e-15)


@pytest.mark.parametrize("case", CASES)
def test_stream(case, model):
    printed = invoke("stream", model, "--backend", "numpy", text=text_of(case)).stdout
    wanted = open_stream(model, "numpy").run(SERIES)
    np.testing.assert_array_equal(np.loadtxt(printed.splitlines(), delimiter=","), wanted)


@pytest.mark.parametrize("case", CASES)
def test_record(case, tmp_path):
    invoke("record", "-o", tmp_path, "--label", "a", text=text_of(case))
    (tmp_path / "log.txt").write_text(text_of(case), encoding="utf-8")
    saved, direct = read(tmp_path / "a"), read(tmp_path / "log.txt")
    np.testing.assert_allclose(saved.sequences, [SERIES], rtol=1e-15)
    assert saved.channels == direct.channels
    assert direct.rate is None or saved.rate == pytest.approx(direct.rate, rel=1e-4)


def test_a_lone_column_with_a_unit_in_its_name(tmp_path):
    made = replace(make_model(FAMILIES["dense"], channels=1), channels=("x (g)",))
    save_model(made, tmp_path / "model")
    assert len(invoke("stream", tmp_path / "model", text="x (g)\n1.5\n2.5\n").stdout.split()) == 2


@pytest.mark.parametrize("encoding", ["utf-16", "shift_jis"])
def test_a_stream_in_another_encoding(model, encoding):
    text = "起動\n" + text_of("pairs")
    result = invoke("stream", model, "--encoding", encoding, text=text.encode(encoding))
    assert result.stdout == invoke("stream", model, text=text).stdout


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("101,325\t4\t5\n" * 9, "decimals or thousands"),
        ("Accel: 1, 2, 3\nGyro: 4, 5, 6\n" * 9, "no line could be used"),
        ("ACC,1,2,3\nGYR,4,5,6\n" * 9, "no line could be used"),
    ],
)
def test_a_stream_refuses_what_a_file_may_not_hold(model, text, reason):
    result = CliRunner().invoke(main, ["stream", str(model)], input=text)
    assert (result.exit_code, result.stdout) == (1, "")
    assert reason in result.stderr


def test_a_stream_skips_a_last_line_that_is_cut_off_in_its_number(model):
    text = "".join(f"{x:.3f},{y:.3f},{z:.3f}\n" for x, y, z in SERIES.round(2))
    assert len(invoke("stream", model, text=text[:-1]).stdout.splitlines()) == 60
    assert len(invoke("stream", model, text=text[:-6]).stdout.splitlines()) == 59
