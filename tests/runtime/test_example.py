"""examples/raspberry_pi: the unit's own command line, on a pseudo-terminal."""

import configparser
import json
import runpy
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples/raspberry_pi"


def test_the_service_reports_each_activity_and_stops_cleanly(
    command, device, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    activities = runpy.run_path(EXAMPLE / "prepare.py")["activities"]
    unit = configparser.ConfigParser()
    unit.read(EXAMPLE / "edgeres.service")
    line = unit["Service"]["ExecStart"].replace("/opt/edgeres/", "")
    running = command(*line.replace("/dev/ttyACM0", str(device.path)).split()[1:])
    running.await_message("Reading")
    for sample in Path("watch.csv").read_text().splitlines(keepends=True):
        device.send(sample)
    while activities:
        if json.loads(running.line())["label"] == activities[0]:
            activities.pop(0)
    running.process.terminate()
    assert running.end()[0] == 0
