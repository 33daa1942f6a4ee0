"""`edgeres stream` as a process: pipes, ports and signals."""

import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from edgeres.runtime import open_stream

SAMPLE, LINE = [0.5, 200, 1013], "0.5,200,1013\n"


def results(model, count):
    return [",".join(map(repr, row)) for row in open_stream(model).run([SAMPLE] * count).tolist()]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_each_result_comes_at_once_and_a_signal_ends_it_cleanly(
    models, files, command, tmp_path, number
):
    running = command("stream", files["regressor"], "--state", tmp_path / "state")
    for wanted in results(models["regressor"], 3):
        running.send(LINE)
        assert running.line() == wanted
    running.send("0.5,200,10")
    running.process.send_signal(number)
    assert running.end() == (0, "")
    resumed = open_stream(models["regressor"])
    resumed.load_state((tmp_path / "state").read_bytes())
    assert resumed.steps == 3


def test_a_closed_pipe_ends_it_quietly(files, command):
    running = command("stream", files["regressor"])
    running.send(LINE)
    running.line()
    running.process.stdout.close()
    running.send(LINE)
    assert running.end() == (0, "")


def test_endless_input_of_no_use_is_given_up(files, command):
    running = command("stream", files["regressor"])
    with suppress(BrokenPipeError):
        running.send("1,2\n" * 20_000)
    status, message = running.end()
    assert status == 1
    assert "no line could be used" in message


def test_a_port_is_read_again_after_it_was_unplugged(models, files, command, device):
    wanted = results(models["regressor"], 2)
    running = command("stream", files["regressor"], "--port", device.path)
    running.await_message("Reading")
    device.send("booting\r\nz,y,x\r\n1013,200,0.5\r\n1013,200,0")
    assert running.line() == wanted[0]
    device.unplug()
    running.await_message("Lost")
    device.plug()
    running.await_message("Reading")
    device.send("1013,200,0.5\r\n")
    assert running.line() == wanted[1]
    running.process.terminate()
    assert running.end() == (0, "2 samples, 2 lines skipped\n")


def test_a_port_that_is_missing_or_given_as_a_file_is_explained(files, command, device, tmp_path):
    status, message = command("stream", files["regressor"], "--port", tmp_path / "none").end()
    assert (status, "cannot open" in message) == (1, True)
    status, message = command("stream", files["regressor"], device.path).end()
    assert (status, "--port" in message) == (1, True)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_memory_stays_flat_through_samples_and_a_line_with_no_end(files, command):
    running = command(
        "stream", files["continuous"], "--backend", "numba", stdout=subprocess.DEVNULL
    )
    status = Path(f"/proc/{running.process.pid}/status")

    def peak_after(text, times):
        for _ in range(times):
            running.send(text)
        running.send("mark\n")
        running.await_message("Skipped")
        return int(status.read_text().split("VmHWM:")[1].split()[0])  # kB

    early = peak_after(LINE * 1000, 150)
    assert peak_after(LINE * 1000, 400) - early < 5000
    assert peak_after("7" * 60_000, 500) - early < 5000


def test_numpy_and_click_are_all_that_it_imports(files):
    script = (
        "import sys; before = set(sys.modules); from edgeres.cli import main\n"
        f"main(['stream', {files['triggered']!r}, '--events'], standalone_mode=False)\n"
        "new = {name.split('.')[0] for name in set(sys.modules) - before}\n"
        "print(*sorted(name for name in new - sys.stdlib_module_names if name[0] != '_'))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], input=LINE, text=True)
    assert output.split() == ["click", "edgeres", "numpy"]
