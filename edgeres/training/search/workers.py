"""Where trials run on this machine, and the journal that lets a search resume."""

import hashlib
import json
import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import astuple
from pathlib import Path
from typing import TypeVar

import numpy as np

from edgeres.core.errors import EdgeresError
from edgeres.training.search.race import Evaluate, Request
from edgeres.training.search.trial import Job, Score, run_trial

_JOURNAL_TITLE = b"edgeres search journal 1\n"

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def thread_count(jobs: int | None) -> int:
    """`jobs`, or by default the cores that this process may use."""
    if jobs and jobs > 0:
        return jobs
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def in_threads(
    function: Callable[[_Item], _Result], items: Sequence[_Item], jobs: int | None
) -> list[_Result]:
    if len(items) < 2 or thread_count(jobs) == 1:
        return list(map(function, items))
    with ThreadPoolExecutor(thread_count(jobs)) as pool:
        return list(pool.map(function, items))


@contextmanager
def thread_workers(job: Job, count: int) -> Iterator[Evaluate]:
    """Threads suffice: the kernel and the linear algebra both release the GIL."""
    # Once glibc has freed a large block it keeps smaller ones, and trials fault in no new pages.
    np.empty(2**24, np.uint8)
    pool = ThreadPoolExecutor(count)
    try:
        yield lambda requests: pool.map(lambda request: run_trial(job, *request), requests)
    finally:
        pool.shutdown(cancel_futures=True)


def journaled(evaluate: Evaluate, job: Job, path: str | os.PathLike[str]) -> Evaluate:
    """Note each score in the file at `path`, and take those that it holds from there.

    The search is repeatable, so run again it asks for the same trials and catches up at once.
    Scores are filed under a hash of the data and the design: other data cannot meet them.
    """
    file = Path(path)
    content = file.read_bytes() if file.exists() else b""
    if not _JOURNAL_TITLE.startswith(content[: len(_JOURNAL_TITLE)]):
        raise EdgeresError(f"{file} is not a search journal; name a new file")
    whole = content[: content.rfind(b"\n") + 1]  # a killed search may have left half a line
    try:
        known = {key: Score(*rest) for key, *rest in map(json.loads, whole.splitlines()[1:])}
    except (TypeError, ValueError):
        raise EdgeresError(f"the journal {file} is damaged; delete it or name a new file") from None
    with file.open("ab") as log:
        log.truncate(len(whole))
        log.write(b"" if whole else _JOURNAL_TITLE)
    fingerprint = hashlib.sha256(pickle.dumps(job, protocol=4)).hexdigest()

    def evaluate_new(requests: Sequence[Request]) -> Iterator[Score]:
        keys = [hashlib.sha256(f"{fingerprint}{each}".encode()).hexdigest() for each in requests]
        new = {key: each for key, each in zip(keys, requests, strict=True) if key not in known}
        scores = iter(evaluate(list(new.values())))
        for key in keys:
            if key not in known:
                known[key] = next(scores)
                with file.open("a") as log:
                    print(json.dumps([key, *astuple(known[key])]), file=log)
            yield known[key]

    return evaluate_new
