"""Reading files, beside `pandas.read_csv`."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.measuring import best_seconds, peak_megabytes, print_table, section_options
from edgeres.data import read

CHANNELS = ["ax", "ay", "az", "gx", "gy", "gz"]
Case = tuple[str, Path, dict[str, Any]]  # a title, the data, and what pandas must be told


def frame(rows: int, start: int = 0) -> pd.DataFrame:
    values = np.random.default_rng(start).normal(0, 10, (rows, len(CHANNELS))).round(4)
    table = pd.DataFrame(values, columns=CHANNELS)
    table.insert(0, "time_ms", np.arange(start, start + rows) * 10)
    return table


def write_long(
    path: Path, megabytes: int, change: Callable[[pd.DataFrame], pd.DataFrame], **options: Any
) -> Path:
    start, rows = 0, 50_000
    with path.open("w", newline="") as file:
        while file.tell() < megabytes * 1e6:
            change(frame(rows, start)).to_csv(file, header=not start, index=False, **options)
            start += rows
    return path


def labelled(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(label=np.array(["walk", "run", "sit"])[table.time_ms // 20_000 % 3])


def dated(table: pd.DataFrame) -> pd.DataFrame:
    moments = pd.to_datetime(table.time_ms, unit="ms", origin="2024-03-01")
    return table.assign(time_ms=moments).rename(columns={"time_ms": "date"})


def counts(table: pd.DataFrame) -> pd.DataFrame:
    return (table[CHANNELS] * 100).astype(int)


def cases(folder: Path, megabytes: int, files: int, data: Path) -> Iterator[Case]:
    long = partial(write_long, folder / "long.csv", megabytes)
    german = {"sep": ";", "decimal": ","}
    yield "time and six channels", long(lambda table: table), {}
    yield "whole numbers", long(counts), {}
    yield "with a label column", long(labelled), {}
    yield "with dates", long(dated), {"parse_dates": ["date"]}
    yield "; and decimal commas, CRLF", long(labelled, lineterminator="\r\n", **german), german
    for rows in (100, 1000):
        for number in range(files):
            path = folder / str(rows) / "abcd"[number % 4] / f"{number}.csv"
            path.parent.mkdir(parents=True, exist_ok=True)
            frame(rows, number).to_csv(path, index=False)
        yield f"{files:,} files of {rows:,} rows", folder / str(rows), {}
    for path in sorted(data.glob("logs/*.csv")):
        yield path.name, path, {}


def with_pandas(path: Path, options: dict[str, Any]) -> list[pd.DataFrame]:
    paths = sorted(path.rglob("*.csv")) if path.is_dir() else [path]
    return [pd.read_csv(each, **options) for each in paths]


def row(title: str, path: Path, told: dict[str, Any]) -> tuple[object, ...]:
    ours, theirs = best_seconds([partial(read, path), partial(with_pandas, path, told)])
    held = sum(values.nbytes for values in read(path).sequences) / 1e6
    spare = peak_megabytes(partial(read, path)) - held
    return title, 1e3 * ours, 1e3 * theirs, f"{ours / theirs:.2f}×", f"{spare:.0f}"


if __name__ == "__main__":
    options = section_options()
    megabytes, files = (2, 40) if options.quick else (200, 2000)
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            f"The first five files have {megabytes} MB. pandas is asked only for its frame, and "
            "for parsed dates; edgeres also checks each row, reads the clock and cuts recordings.",
            ("data", "edgeres (ms)", "pandas (ms)", "of pandas's time", "MB beyond the data"),
            (row(*case) for case in cases(Path(folder), megabytes, files, options.data)),
        )
