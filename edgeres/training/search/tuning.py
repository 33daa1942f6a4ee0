"""From an estimator's settings to its network: the search, and a readout for each precision."""

import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from edgeres.core.network import POOLED_FEATURES, Network, Readout
from edgeres.core.program import Program, lower
from edgeres.training.reservoirs import channel_positions, describe_reservoir
from edgeres.training.search.budget import Budget
from edgeres.training.search.progress import Advance, fitting_progress, search_progress
from edgeres.training.search.race import (
    Evaluate,
    Search,
    Shrink,
    first_guess,
    screening_trials,
    unlimited,
)
from edgeres.training.search.space import History, Space
from edgeres.training.search.trial import Design, Frame, Job, Problem
from edgeres.training.search.workers import journaled, thread_count, thread_workers
from edgeres.training.settings import Settings


@dataclass(frozen=True)
class Brief:
    """What a task tells the search."""

    frame: Frame
    problem: Problem | None  # on a sample, if the data is long; None if nothing can be scored
    pooled: bool
    steps: float
    trials: int  # unless the user says otherwise
    varying: tuple[int, ...]  # the channels that are worth reading
    budget: Budget | None
    history: History | None = None
    steady: bool = False


@dataclass(frozen=True)
class Choice:
    design: Design
    ridge_level: float | None
    details: dict[str, Any]  # for the model file


def choose(settings: Settings, brief: Brief) -> Choice:
    """The user's reservoir as it is, or the best that the search finds."""
    features = settings.feature_names(brief.pooled)
    if not isinstance(settings.reservoir, str | None):
        default = POOLED_FEATURES if brief.pooled else ("state",)
        design = Design(settings.reservoir, features or default)
        if brief.budget:
            brief.budget.require(design, "the given reservoir")
        return Choice(design, None, {"reservoir": describe_reservoir(design.reservoir)})
    names, groups = brief.frame.channels, None
    channels = brief.varying or tuple(range(len(names)))
    if settings.channel_groups:
        groups = tuple(channel_positions(group, names) for group in settings.channel_groups)
        channels = tuple(sorted({channel for group in groups for channel in group}))
    kind, units = settings.reservoir or "auto", int(settings.units)
    seed = int(settings.seed)
    space = Space(kind, units, brief.pooled, brief.steps, channels, groups, features, seed)
    space = replace(space, history=brief.history, steady=brief.steady)
    if brief.budget:
        brief.budget.require(space.smallest(), "even the smallest")
    shrink: Shrink = brief.budget.largest if brief.budget else unlimited
    if brief.problem is None:
        design = first_guess(space, shrink)
        return Choice(design, None, {"reservoir": describe_reservoir(design.reservoir)})
    screen = groups is None and not brief.history  # a forecast can ignore channels by itself
    screening = screening_trials(len(channels)) * screen
    limit = settings.trials or max(brief.trials + screening, 3 * screening)
    deadline = time.monotonic() + (settings.time_limit or math.inf)
    with (
        _workers(settings, (brief.frame, brief.problem)) as evaluate,
        search_progress(settings.progress, limit) as on_trial,
    ):
        search = Search(space, evaluate, shrink, limit, deadline, on_trial)
        best = search.run(screen)
    history = [
        [trial.design.units, "+".join(trial.design.features), score.loss, score.accuracy]
        for trial in search.trials
        if math.isfinite((score := trial.score).loss)
    ]
    details = {
        "reservoir": describe_reservoir(best.design.reservoir),
        "search": {"trials": search.spent, "interrupted": search.interrupted, "history": history},
    }
    return Choice(best.design, best.score.ridge_level, details)


def with_readouts(
    network: Network, settings: Settings, solve: Callable[[Program, Advance], Readout]
) -> Network:
    """`network` with a readout for each precision, each solved on that precision's own states."""
    precisions = list(dict.fromkeys(["q15", "float32", settings.precision]))
    with (
        ThreadPoolExecutor(thread_count(settings.jobs)) as pool,
        fitting_progress(settings.progress, len(precisions)) as advance,
    ):
        # Float64, the last, takes the longest, so it starts first.
        jobs = {
            each: pool.submit(solve, lower(network, each), advance) for each in precisions[::-1]
        }
        return replace(network, readouts={each: jobs[each].result() for each in precisions})


@contextmanager
def single_threaded_algebra() -> Iterator[None]:
    """BLAS threads would fight with ours, and change the last bits with the number of cores."""
    with _thread_pools().limit(limits=1):
        yield


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _workers(settings: Settings, job: Job) -> Iterator[Evaluate]:
    if settings.client is None:
        workers = thread_workers(job, thread_count(settings.jobs))
    else:
        from edgeres.training.cluster import cluster_workers

        workers = cluster_workers(job, settings.client)
    with workers as evaluate:
        yield journaled(evaluate, job, settings.journal) if settings.journal else evaluate
