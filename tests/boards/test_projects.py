"""The firmware projects, built by their own build systems and run as whole images."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from edgeres.core.events import NO_EVENT, UNKNOWN
from edgeres.core.network import STEP_FEATURES
from edgeres.core.reference import Reference, decode, new_state
from edgeres.export import export
from edgeres.training.reservoirs import DeepReservoir
from edgeres_export.boards.listening import expected_events
from models import make_model
from support import require

ARDUINO = Path("/usr/share/arduino/hardware")


def run(*command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, timeout=300)
    text = (done.stdout + done.stderr).decode()
    assert done.returncode == 0, text
    return text


def outputs_of(model, samples, precision="q15"):
    program = model.program(precision)
    return decode(program, Reference(program).outputs(samples, new_state(program)))


def build_and_run(folder, *options):
    require(shutil.which("cmake"), "cmake")
    run("cmake", "-B", "build", *options, folder=folder)
    printed = run("cmake", "--build", "build", "--target", "run", folder=folder)
    assert "warning" not in printed
    return printed


def boot(folder, core):
    require(shutil.which("qemu-system-arm"), "qemu-system-arm")
    return build_and_run(folder, "-DCMAKE_TOOLCHAIN_FILE=cortex-m.cmake", f"-DCORE={core}")


def test_the_cmake_example_boots_on_a_cortex_m0(classifier, tmp_path, needs):
    needs("cortex-m0")
    export(classifier, "cmake", tmp_path / "with space", name="gesture")
    printed = boot(tmp_path / "with space", "cortex-m0")
    label = classifier.labels[outputs_of(classifier, classifier.checks[0])[-1].argmax()]
    assert f"self-test passed\nlabel: {label}\n" in printed


@pytest.mark.parametrize("precision", ["q15", "float32"])
def test_the_cmake_example_boots_on_a_cortex_m4(regressor, tmp_path, needs, precision):
    needs("cortex-m4")
    export(regressor, "cmake", tmp_path, precision=precision)
    values = re.search(r"self-test passed\noutputs: (.*)", boot(tmp_path, "cortex-m4"))[1]
    expected = outputs_of(regressor, regressor.checks[0], precision)[-1]
    np.testing.assert_allclose(np.array(values.split(), float), expected, rtol=1e-4)


def test_another_cmake_project_links_two_models(classifier, regressor, tmp_path, needs):
    needs("host")
    export(classifier, "cmake", tmp_path / "one", name="gesture")
    export(regressor, "cmake", tmp_path / "two", name="test")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.13)\nproject(firmware C)\n"
        "add_subdirectory(one)\nadd_subdirectory(two)\nadd_executable(example main.c)\n"
        "target_link_libraries(example PRIVATE edgeres::gesture edgeres::test)\n"
        "add_custom_target(run COMMAND example)\n"
    )
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "gesture.h"\n#include "test.h"\n'
        "int main(void) { gesture_state_t a; test_state_t b;\n"
        'printf("passed %d\\n", gesture_self_test(&a) + test_self_test(&b)); return 0; }\n'
    )
    assert "passed 2" in build_and_run(tmp_path)
    assert "self-test passed\nlabel: " in build_and_run(tmp_path / "one")


def talk_to_an_uno(model, folder, text, pace=500):
    """Build the sketch, type `text` into its UART, and return the lines that it prints."""
    require(shutil.which("arduino-builder") and ARDUINO.exists(), "arduino-builder")
    export(model, "arduino", folder / "libraries" / "gesture", name="gesture")
    (folder / "build").mkdir()
    built = run(
        *("arduino-builder", "-compile", "-fqbn", "arduino:avr:uno", "-warnings", "all"),
        *("-hardware", ARDUINO, "-hardware", "/usr/share/arduino-builder", "-tools", "/usr/bin"),
        "-prefs=compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__",
        *("-libraries", folder / "libraries", "-build-path", folder / "build"),
        folder / "libraries/gesture/examples/gesture_serial/gesture_serial.ino",
        folder=folder,
    )
    assert not re.search(r"gesture\S*: warning", built), built
    # Tables in PROGMEM: the core takes about 190 bytes, and the tanh table alone would take 514.
    assert int(re.search(r"Global variables use (\d+) bytes", built)[1]) < 700

    # simavr plays a VCD file into the UART, and stops at its end. Times are in microseconds.
    typed = [f"#{1_000_000 + pace * at} b{byte:08b} !" for at, byte in enumerate(text.encode())]
    head = ["$timescale 1us $end", "$var wire 8 ! uar0_0 $end", "$enddefinitions $end"]
    end = f"#{1_100_000 + pace * len(typed)} b00100000 !"
    (folder / "typed.vcd").write_text("\n".join([*head, *typed, end, ""]))
    image = "build/gesture_serial.ino.elf"
    printed = run(
        "simavr", "-m", "atmega328p", "-f", "16000000", "-i", "typed.vcd", image, folder=folder
    )
    return re.findall(r"\x1b\[32m(.*)\.\.\n", printed)


def lines(samples, between=",", end="\n"):
    return "".join(between.join(f"{value:g}" for value in sample) + end for sample in samples)


def quarters(samples):
    """Values that every strtod reads exactly."""
    return np.round(samples * 4) / 4


def test_the_sketch_prints_outputs_and_skips_what_is_no_sample(regressor, tmp_path, needs):
    needs("avr")
    samples = quarters(regressor.checks[0][:8])
    bad = ["x,y,z", "1,2", "1,2,3,4", "1,,2,3", "1,nan,3", "1" * 40 + ",2,3"]
    text = lines(samples[:4], ", ", "\r\n") + "\n".join(bad) + "\n" + lines(samples[4:], "\t")
    printed = talk_to_an_uno(regressor, tmp_path, text + "\r\n" + lines(samples[:2]))
    assert printed[0] == "# self-test passed"
    assert [line.startswith("# skipped") for line in printed[1:]] == [0] * 4 + [1] * 6 + [0] * 6
    values = [line.split(",") for line in printed if not line.startswith("#")]
    expected = outputs_of(regressor, samples)
    np.testing.assert_allclose(np.array(values, float), [*expected, *expected[:2]], rtol=2e-5)
    assert (
        json.loads((tmp_path / "libraries/gesture/library.json").read_text())["name"] == "gesture"
    )


def test_the_sketch_prints_labels(classifier, tmp_path, needs):
    needs("avr")
    samples = quarters(classifier.checks[2])
    expected = [classifier.labels[best] for best in outputs_of(classifier, samples).argmax(axis=1)]
    assert len(set(expected)) > 1
    assert talk_to_an_uno(classifier, tmp_path, lines(samples))[1:] == expected


def test_the_sketch_prints_events(listener, tmp_path, needs):
    needs("avr")
    samples = quarters(listener.checks[2])
    events = expected_events(Reference(listener.program()), listener.events, samples)
    names = dict(enumerate(listener.labels)) | {UNKNOWN: "unknown"}
    expected = [names[event] for event in events[events != NO_EVENT]]
    assert len(expected) > 1
    assert talk_to_an_uno(listener, tmp_path, lines(samples))[1:] == expected


def test_the_sketch_says_so_when_samples_come_too_fast(tmp_path, needs):
    needs("avr")
    slow = make_model(DeepReservoir(units=60), STEP_FEATURES, channels=1, outputs=8)
    printed = talk_to_an_uno(slow, tmp_path, "1\n" * 200, pace=100)
    assert "# samples were lost: send them more slowly" in printed
