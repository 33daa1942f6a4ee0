"""Two small public data sets. CREDITS.md, beside this file, says whose they are."""

from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from edgeres.data.dataset import Dataset, Floats, Layout, Part, Recording, numbered


def basic_motions() -> tuple[Dataset, Dataset]:
    """Smart-watch recordings of four activities: 40 to train and 40 to test, each (100, 6).

    Three accelerometer and three gyroscope axes at 10 Hz, from the University of East Anglia.
    """
    return _motions("train"), _motions("test")


def laser() -> Floats:
    """The intensity of the Santa Fe far-infrared laser, divided by 100: (10093, 1)."""
    return _array("laser", "intensity").astype(np.float64)[:, None] / 100


def _motions(part: Part) -> Dataset:
    # The archive gives six decimals, so whole millionths hold its values exactly.
    sequences = _array("basic_motions", f"{part}_millionths").astype(np.float64) / 1e6
    labels = _array("basic_motions", f"{part}_labels")
    file = f"BasicMotions_{part.upper()}"
    recordings = tuple(
        Recording(values, str(label), None, f"{file}:{n}", f"{file}:{n}", range(1, 101), file, part)
        for n, (values, label) in enumerate(zip(sequences, labels, strict=True), start=1)
    )
    return Dataset(recordings, Layout(numbered(6), rate=10.0, named=False))


def _array(name: str, key: str) -> NDArray[np.generic]:
    with (files(__name__) / f"{name}.npz").open("rb") as file, np.load(file) as arrays:
        return np.asarray(arrays[key])
