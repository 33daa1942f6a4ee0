"""From paths to a data set."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edgeres.core.columns import find, role
from edgeres.core.errors import DataError
from edgeres.data.dataset import Dataset, Layout, Recording, numbered


def read(
    paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    *,
    task: str | None = None,
    columns: Sequence[str] | None = None,
    label: str | None = None,
    targets: Sequence[str] | None = None,
    recording: str | None = None,
    rate: float | None = None,
    like: Layout | None = None,
) -> Dataset:
    """Read .ts and plain CSV files."""
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    files = [f for p in map(Path, given) for f in (sorted(p.rglob("*.*")) if p.is_dir() else [p])]
    found, layout = [], Layout(())
    for file in files:
        if file.suffix == ".ts":
            part = "test" if file.stem.endswith("_TEST") else "train"
            for number, line in enumerate(file.read_text().splitlines(), 1):
                if line.strip() and line[0] not in "#@":
                    *cells, name = line.split(":")
                    values = np.array([cell.split(",") for cell in cells], float).T.copy()
                    source, rows = f"{file}:{number}", range(1, len(values) + 1)
                    found.append(
                        Recording(values, name, None, source, source, rows, str(file), part)
                    )
                    layout = Layout(numbered(len(cells)), rate=rate, named=False)
            continue
        import pandas as pd

        frame = pd.read_csv(file).dropna()
        header = list(frame.columns)
        outputs = tuple(like.targets if like else targets or ["target"] * (task == "regress"))
        hidden = outputs if task == "regress" else ()
        rest = [name for name in header if not role(name) and name not in (*hidden, label)]
        inputs = tuple(like.channels if like else columns or rest)
        if any(find(name, header) is None for name in inputs):
            raise DataError(f"{file} lacks some of the columns {', '.join(inputs)}")
        values = frame.iloc[:, [find(name, header) for name in inputs]].to_numpy(float)
        known = outputs and set(outputs) <= set(header)
        wanted = frame[list(outputs)].to_numpy(float) if known else None
        stem = file.stem if task in (None, "classify") else None
        rows = range(2, len(values) + 2)
        found.append(Recording(values, stem, wanted, f"{file}:2", str(file), rows, str(file)))
        layout = Layout(inputs, outputs, rate, label)
    return Dataset(tuple(found), like or layout)
