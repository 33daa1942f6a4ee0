"""What many tests share."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ARDUINO = Path("/usr/share/arduino/hardware")


def require(present, what):
    """Skip for want of `what` on a user's machine; in CI, where all is installed, fail."""
    if present:
        return
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing")
    pytest.skip(f"{what} is missing")


def build_for_an_uno(sketch, libraries, folder):
    """Build `sketch` into the new `folder` with Debian's Arduino core, and return the log."""
    require(shutil.which("arduino-builder") and ARDUINO.exists(), "arduino-builder")
    folder.mkdir()
    command = [
        *("arduino-builder", "-compile", "-fqbn", "arduino:avr:uno", "-warnings", "all"),
        *("-hardware", ARDUINO, "-hardware", "/usr/share/arduino-builder", "-tools", "/usr/bin"),
        "-prefs=compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__",
        *("-libraries", libraries, "-build-path", folder, sketch),
    ]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, done.stdout
    return done.stdout
