"""A plain install, with no extras and outside the checkout, runs the demo."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support import require

ROOT = Path(__file__).parents[2]


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.skipif(not os.environ.get("CI"), reason="it downloads packages, so only CI runs it")
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_plain_install_runs_the_demo(source, tmp_path):
    require(shutil.which("uv") and (ROOT / ".git").exists(), "uv, or a git clone")
    package = f"edgeres @ git+{ROOT.as_uri()}"
    if source == "wheel":
        run(ROOT, "uv", "build", "--wheel", "--out-dir", tmp_path)
        (package,) = tmp_path.glob("*.whl")
        with zipfile.ZipFile(package) as wheel:
            folders = {
                name.partition("/")[0] for name in wheel.namelist() if ".dist-info" not in name
            }
        assert folders == {"edgeres", "edgeres_export", "edgeres_firmware"}
    run(tmp_path, "uv", "venv", "--python", sys.executable, "plain")
    pins = ("--constraints", ROOT / "requirements.lock")
    run(tmp_path, "uv", "pip", "install", "--python", "plain", *pins, package)
    assert run(tmp_path, "plain/bin/edgeres", "demo").count("agrees with the model") == 3
