import os
import select
import subprocess
import sys
import time
import tty
from dataclasses import replace

import numpy as np
import pytest

from edgeres.core.events import EventRule, Trigger
from edgeres.core.model_file import save_model
from edgeres.core.network import POOLED_FEATURES
from models import FAMILIES, make_detector, make_model, wander

PATIENCE = 60  # seconds; only a failing test waits that long


@pytest.fixture(scope="session")
def models():
    """Three channels each, named x, y and z."""

    def build(*features, **fields):
        memory = 4 if "events" in fields and not fields["events"].trigger else 15
        model = make_model(FAMILIES["deep-ring-pi"], features, outputs=3, memory_bits=memory)
        return replace(model, channels=("x", "y", "z"), **fields)

    trigger = Trigger(level=6000, baseline_bits=3, shortest=10, longest=30, quiet=4)
    return {
        "regressor": build("state", "square", "input"),
        "unnamed": build("state", named=False),
        "detector": replace(make_detector(FAMILIES["routed-pi"]), channels=("x", "y", "z")),
        "continuous": build("last", events=EventRule(0.3, stride=3, debounce=2)),
        "triggered": build(*POOLED_FEATURES, events=EventRule(0.3, trigger=trigger)),
    }


@pytest.fixture(scope="session")
def files(models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name, model in models.items():
        save_model(model, folder / f"{name}.edgeres")
    return {name: str(folder / f"{name}.edgeres") for name in models}


@pytest.fixture(scope="session")
def gestures():
    """Eight bursts of motion with rest between them."""
    rest = np.tile([0, 300, 1013.25], (25, 1))
    return np.concatenate(
        [part for seed in range(8) for part in (rest, wander(14 + 3 * seed, seed=seed))] + [rest]
    )


class Command:
    """The command line in a process of its own, with pipes that can be read line by line."""

    def __init__(self, *arguments, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | options
        start = [sys.executable, "-c", "from edgeres.cli import main; main()"]
        self.process = subprocess.Popen([*start, *map(str, arguments)], bufsize=0, **pipes)

    def send(self, text):
        self.process.stdin.write(text.encode())

    def line(self, pipe="stdout"):
        pipe = getattr(self.process, pipe)
        assert select.select([pipe], [], [], PATIENCE)[0], "nothing came"
        line = pipe.readline().decode()
        assert line, "the pipe was closed"
        return line.rstrip("\n")

    def await_message(self, words):
        while words not in self.line("stderr"):
            pass

    def end(self):
        """The exit status and the rest of standard error, once it has ended by itself."""
        return self.process.wait(PATIENCE), self.process.stderr.read().decode()


@pytest.fixture
def command():
    started = []

    def start(*arguments, **options):
        started.append(Command(*arguments, **options))
        return started[-1]

    yield start
    for each in started:
        with each.process:
            each.process.kill()


class Device:
    """A pseudo-terminal behind a link, as udev keeps one name for a port that comes and goes."""

    def __init__(self, path):
        self.path = path
        self.plug()

    def plug(self):
        self._ends = os.openpty()
        tty.setraw(self._ends[1])
        self.path.symlink_to(os.ttyname(self._ends[1]))

    def send(self, text):
        os.write(self._ends[0], text.encode())

    def unplug(self):
        time.sleep(0.2)  # a pseudo-terminal drops what has not been read when it closes
        self.path.unlink()
        for end in self._ends:
            os.close(end)


@pytest.fixture
def device(tmp_path):
    device = Device(tmp_path / "port")
    yield device
    if device.path.is_symlink():
        device.unplug()
