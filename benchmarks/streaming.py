"""How fast a stream is, from Python and as a command, and whether its memory stays flat."""

import operator
import os
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial, reduce
from pathlib import Path

import numpy as np
from reservoirpy.nodes import Reservoir

from benchmarks.measuring import (
    EDGERES,
    best_seconds,
    figure,
    noise,
    print_table,
    ratio,
    section_options,
)
from benchmarks.peers import bare_network, deep, layer_settings
from edgeres import Classifier, DeepReservoir, Regressor

BACKENDS = ("numba", "c", "onnx", "tflite", "numpy")
STEPS, ROUNDS, LINES = 200, 45, 10_000


def trained_models():
    series, sequences = noise(1500, 3), noise(24, 40, 6)
    regressor = Regressor(reservoir=deep(4, 25), features=("state",))
    classifier = Classifier(
        reservoir=DeepReservoir(4, 50, leak_rate=0.3, bias_scaling=0.2),
        features=("mean", "change", "max"),
    )
    return {
        "4 × 25, 3 inputs, 4 outputs": regressor.fit(series, series[:, [0, 1, 2, 0]]),
        "4 × 50, 6 inputs, 4 classes": classifier.fit(sequences, np.arange(24) % 4),
    }


def reservoirpy_layers(estimator):
    """The same layers, with no readout."""
    network = bare_network(estimator.reservoir_, estimator.n_features_in_)
    return [Reservoir(**each) for each in layer_settings(network)]


def step_rows(models):
    def loop(step, samples):
        for sample in samples:
            step(sample)

    for name, estimator in models.items():
        samples = list(noise(STEPS, estimator.n_features_in_))
        for precision in ("q15", "float32"):
            steps = [
                reduce(operator.rshift, reservoirpy_layers(estimator)).step,
                partial(reduce, lambda x, node: node.step(x), reservoirpy_layers(estimator)),
                *(estimator.stream(each, precision).step for each in BACKENDS),
            ]
            jobs = [partial(loop, step, samples) for step in steps]
            peer, *others = (1e6 * each / STEPS for each in best_seconds(jobs, ROUNDS))
            cells = (f"{figure(each)} ({ratio(peer / each)})" for each in others)
            yield name, precision, peer, *cells


def text_block(channels):
    rows = noise(LINES, channels).round(4).tolist()
    return "".join(",".join(map(str, row)) + "\n" for row in rows).encode()


def pipe_through(path, block, lines, *options):
    """The seconds from start to exit, and the command's peak memory in MB."""
    start, pipe, peak = time.perf_counter(), subprocess.PIPE, 0
    with subprocess.Popen([EDGERES, "stream", path, *options], stdin=pipe, stdout=pipe) as command:

        def feed():
            nonlocal peak
            with command.stdin:
                for _ in range(lines // LINES):
                    command.stdin.write(block)
                status = Path(f"/proc/{command.pid}/status").read_text()
                peak = int(status.split("VmHWM:")[1].split()[0]) / 1000

        threading.Thread(target=feed).start()
        results = sum(part.count(b"\n") for part in iter(command.stdout.read1, b""))
    assert command.returncode == 0 and (results == lines or "--events" in options)
    return time.perf_counter() - start, peak


def pipe_rows(models, paths, short):
    for name, estimator in models.items():
        block = text_block(estimator.n_features_in_)
        runs = [(short, ()), (10 * short, ()), (short, ("--json",))]
        runs += [(short, ("--events",))] * (estimator.task == "classify")
        for lines, options in runs:
            seconds, peak = pipe_through(paths[name], block, lines, *options)
            yield name, " ".join(options) or "none", lines, lines / seconds, peak


def first_line(arguments, text=b""):
    """The seconds until the first output, while the input stays open."""
    # An installed package has its bytecode, so let the first round write it.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    start, pipe = time.perf_counter(), subprocess.PIPE
    with subprocess.Popen(arguments, 0, stdin=pipe, stdout=pipe, env=environment) as command:
        command.stdin.write(text)
        command.stdout.readline()
        seconds = time.perf_counter() - start
        command.stdin.close()
    return seconds


def start_rows(models, paths):
    for name, estimator in models.items():
        line, command = text_block(estimator.n_features_in_).splitlines(True)[0], paths[name]
        jobs = [partial(first_line, [sys.executable, "-c", "import numpy"])]
        jobs += [
            partial(first_line, [EDGERES, "stream", command, "--backend", backend], line)
            for backend in ("numpy", "auto")
        ]
        base, *others = np.min([[job() for job in jobs] for _ in range(15)], axis=0)
        cells = (f"{1e3 * each:.0f} ({each / base:.2f}×)" for each in others)
        yield name, 1e3 * base, *cells


if __name__ == "__main__":
    short, models = 10**5 if section_options().quick else 10**6, trained_models()
    print_table(
        "`stream.step` on each back end: microseconds, and in brackets the speed-up over the step "
        "of a ReservoirPy model, which has no readout here.",
        ("model", "precision", "ReservoirPy", "its nodes, called by hand", *BACKENDS),
        step_rows(models),
    )
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: Path(folder, f"{place}.edgeres") for place, name in enumerate(models)}
        for name, path in paths.items():
            models[name].save(path)
        print_table(
            "Milliseconds to the first result of `edgeres stream`, and as a multiple of the first.",
            ("model", '`python -c "import numpy"`', "`--backend numpy`", "`--backend auto`"),
            start_rows(models, paths),
        )
        print_table(
            "`edgeres stream` between two pipes, start-up included.",
            ("model", "options", "lines", "lines a second", "peak memory (MB)"),
            pipe_rows(models, paths, short),
        )
