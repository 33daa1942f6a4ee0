"""Progress bars, on standard error."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from edgeres.training.search.race import Trial

Advance = Callable[[float], object]  # takes the share of a job that has just been done


@contextmanager
def search_progress(wanted: bool | None, trials: int) -> Iterator[Callable[[Trial | None], None]]:
    """A call for each trial, with the best so far."""
    with _bar(wanted, total=trials, desc="Searching", unit="trial") as bar:

        def show(best: Trial | None) -> None:
            if best:
                bar.set_postfix_str(f"best validation loss {best.score.loss:.3g}", refresh=False)
            bar.update()

        yield show


@contextmanager
def fitting_progress(wanted: bool | None, jobs: int) -> Iterator[Advance]:
    """A bar that shows only if the jobs are long. Once it is left, as by Ctrl-C, they stop."""
    form = "Fitting on all the data: {percentage:3.0f}%|{bar}| [{elapsed}<{remaining}]"
    left = False
    with _bar(wanted, total=jobs * 1.0001, bar_format=form, delay=3) as bar:

        def advance(share: float) -> None:
            if left:
                raise CancelledError
            bar.update(share)

        try:
            yield advance
        finally:
            left = True


def _bar(wanted: bool | None, **options: Any) -> Any:
    from tqdm import tqdm

    terminal = bool(sys.stderr and sys.stderr.isatty())
    shown = terminal if wanted is None else wanted
    return tqdm(mininterval=0.1 if terminal else 5, disable=not shown, **options)
