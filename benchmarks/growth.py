"""How the time and the memory of training grow with the number of steps."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.measuring import noise, print_table, seconds, section_options
from edgeres import AnomalyDetector, Classifier, Forecaster, Regressor

CHANNELS, LENGTH = 3, 1000
SEARCH = {"units": 60, "trials": 10}


def classify(series, count):
    sequences = series.reshape(count, -1, CHANNELS)
    sequences[::2] *= 0.7
    Classifier(**SEARCH).fit(sequences, np.arange(count) % 2)


FITS = {
    "`Regressor`": lambda series: Regressor(**SEARCH).fit(
        series[1:], series.ravel()[1 : len(series)]
    ),
    "`Forecaster`, horizon 4": lambda series: Forecaster(horizon=4, **SEARCH).fit(series),
    f"`Classifier`, recordings of {LENGTH:,}": lambda series: classify(
        series, len(series) // LENGTH
    ),
    "`Classifier`, 10 recordings": lambda series: classify(series, 10),
    "`AnomalyDetector`": lambda series: AnomalyDetector().fit(series),
}


def resident_megabytes(field):
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1000


def measure(name, steps):
    series = noise(steps, CHANNELS)
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts again from here
    before = resident_megabytes("VmRSS")
    return seconds(lambda: FITS[name](series)), resident_megabytes("VmHWM") - before


def rows(sizes):
    for name, fit in FITS.items():
        fit(noise(10 * LENGTH, CHANNELS))  # loads what it needs
        results = []
        for steps in sizes:
            with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as fresh:
                results.append(fresh.submit(measure, name, steps).result())
        times, memories = zip(*results, strict=True)
        yield name, *times, *(f"{each:.0f}" for each in memories)


if __name__ == "__main__":
    sizes = (10**5, 10**6) if section_options().quick else (10**5, 10**6, 10**7)
    print_table(
        f"Training on {CHANNELS} channels, with a search of {SEARCH['trials']} trials of "
        f"{SEARCH['units']} units. Memory is the rise of the resident peak beyond the data itself.",
        ("estimator", *(f"{steps:,} steps ({unit})" for unit in ("s", "MB") for steps in sizes)),
        rows(sizes),
    )
