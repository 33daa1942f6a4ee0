"""Times `edgeres.data.read` beside `pandas.read_csv`, and measures its memory.

    python benchmarks/reading.py [--megabytes 200] [--files 2000] [--data DIR]

Times are the best of three, in process time, with the readers taking turns. pandas is asked only
for its frame (and for parsed dates, where there are any); edgeres also checks each row, reads the
clock and cuts recordings. Memory is the peak that tracemalloc sees, less the arrays returned.
"""

import argparse
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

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


def cases(folder: Path, megabytes: int, files: int, data: Path | None) -> Iterator[Case]:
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
    for path in sorted(data.glob("logs/*.csv")) if data else ():
        yield path.name, path, {}


def with_pandas(path: Path, options: dict[str, Any]) -> list[pd.DataFrame]:
    paths = sorted(path.rglob("*.csv")) if path.is_dir() else [path]
    return [pd.read_csv(each, **options) for each in paths]


def seconds(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def spare_megabytes(path: Path) -> float:
    tracemalloc.start()
    dataset = read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return (peak - sum(values.nbytes for values in dataset.sequences)) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=int, default=200)
    parser.add_argument("--files", type=int, default=2000)
    parser.add_argument("--data", type=Path, help="a folder whose logs/*.csv are timed too")
    options = parser.parse_args()
    print("| data | edgeres (s) | pandas (s) | ratio | memory beyond the data (MB) |")
    print("|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for title, path, told in cases(
            Path(folder), options.megabytes, options.files, options.data
        ):
            jobs = partial(read, path), partial(with_pandas, path, told)
            ours, theirs = np.min([[seconds(job) for job in jobs] for _ in range(3)], axis=0)
            figures = f"{ours:.3f} | {theirs:.3f} | {ours / theirs:.2f}"
            print(f"| {title} | {figures} | {spare_megabytes(path):.0f} |", flush=True)


if __name__ == "__main__":
    main()
