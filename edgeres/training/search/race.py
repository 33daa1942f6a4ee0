"""The search: mute useless channels, then race one CMA-ES for each shape.

Trials are asked for a generation at a time and their scores are taken in order, so the result
depends on the seed alone, never on how many workers there were or which finished first.
"""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import EdgeresError
from edgeres.training.search.space import Shape, Space
from edgeres.training.search.trial import Design, Score

Request = tuple[Design, float | None]  # a design, and a ridge level to start from
Evaluate = Callable[[Sequence[Request]], Iterable[Score]]
# Takes the design for a number of units, and gives the largest that fits a budget, if any does.
Shrink = Callable[[Callable[[int], Design], int], Design | None]

_POPULATION = 10
_TRIALS_A_RACER = 30
_SMALLER = (2, 4, 8)
_SCREEN_UNITS = 60
_USEFUL_SHARE = 0.3  # of what the best channel explains alone
_FEATURE_COST = 0.005  # a kind of feature must lower the loss by this share to earn its flash


@dataclass(frozen=True)
class Trial:
    design: Design
    score: Score

    @property
    def cost(self) -> float:
        return self.score.loss * (1 + _FEATURE_COST * len(self.design.features))


@dataclass
class Search:
    """Call `run`. `trials` holds the candidates tried; those that only screen channels are not."""

    space: Space
    evaluate: Evaluate
    shrink: Shrink
    limit: int
    deadline: float = math.inf  # on the monotonic clock
    on_trial: Callable[[Trial | None], None] = lambda best: None
    trials: list[Trial] = field(default_factory=list)
    spent: int = 0
    interrupted: bool = False
    best: Trial | None = None

    def run(self, screen: bool) -> Trial:
        """The best trial. Ctrl-C ends the search early, once there is one."""
        try:
            if screen and 3 * screening_trials(len(self.space.channels)) <= self.limit:
                self._mute_channels()
            self._race()
            if self.best is None:
                self._score([(self.space.smallest(), None)])
        except KeyboardInterrupt:
            if self.best is None:
                raise
            self.interrupted = True
        except TimeoutError:
            if time.monotonic() < self.deadline:
                raise
        if self.best is None or not math.isfinite(self.best.cost):
            raise EdgeresError("no reservoir gave a finite score; check the data for wild values")
        return self.best

    def _score(self, requests: Sequence[Request], keep: bool = True) -> list[Trial]:
        done = []
        for (design, _), score in zip(requests, self.evaluate(requests), strict=True):
            done.append(trial := Trial(design, score))
            self.spent += 1
            if keep:
                self.trials.append(trial)
                self.best = trial if not self.best or trial.cost < self.best.cost else self.best
            self.on_trial(self.best)
            if self.best and time.monotonic() >= self.deadline:
                raise TimeoutError
        return done

    def _mute_channels(self) -> None:
        space = self.space
        if len(space.channels) < 2:
            return

        def losses(subsets: Iterable[Sequence[int]], alone: bool) -> Array:
            requests, units = [], min(space.units, _SCREEN_UNITS) if alone else space.units
            for subset in subsets:
                own = replace(space, kind="auto", channels=tuple(sorted(subset)), groups=None)
                shape = Shape("routed", min(3, units), (own.channels,))
                requests.append((own.design(shape, np.zeros(own.dimensions), units), None))
            return np.array([trial.score.loss for trial in self._score(requests, keep=False)])

        self._first_guess()  # so that there is a model to keep, however early the search ends
        self.space = replace(space, channels=useful_channels(space.channels, losses))

    def _first_guess(self) -> None:
        design = self._design(self.space.shapes()[0], np.zeros(self.space.dimensions))
        if design:
            self._score([(design, None)])

    def _race(self) -> None:
        from cmaes import CMA

        space, start = self.space, self.spent
        origin = np.zeros(space.dimensions)
        leaders: dict[Shape, tuple[Trial, Array]] = {}
        stop = self.limit - (len(_SMALLER) if self.limit > 50 else 0)
        shapes = space.shapes()

        def cost(shape: Shape) -> float:
            return leaders[shape][0].cost if shape in leaders else math.inf

        self._generation([(shape, origin) for shape in shapes], leaders, stop - self.spent)
        # A shape whose first guess is over the budget may yet fit with other features.
        alive = sorted(shapes, key=cost)[: max(1, (stop - self.spent) // _TRIALS_A_RACER)]
        racers = {
            shape: CMA(origin, 1.0, seed=(space.seed + index) % 2**32, population_size=_POPULATION)
            for index, shape in enumerate(alive)
        }
        while self.spent < stop:
            asked = [(shape, racers[shape].ask()) for _ in range(_POPULATION) for shape in alive]
            results = self._generation(asked, leaders, stop - self.spent)
            for shape in alive:
                racers[shape].tell([(point, loss) for own, point, loss in results if own == shape])
            # The field halves four times in the course of the search.
            progress = (self.spent - start) / (stop - start)
            alive = sorted(racers, key=cost)[: max(1, round(len(racers) * 2 ** (-4 * progress)))]
        if leaders and stop < self.limit:
            winner = min(leaders, key=cost)
            self._try_smaller(winner, *leaders[winner])

    def _generation(
        self, asked: list[tuple[Shape, Array]], leaders: dict[Shape, tuple[Trial, Array]], most: int
    ) -> list[tuple[Shape, Array, float]]:
        """Score up to `most` of the points and update `leaders`. The others cost infinity."""
        designs = {index: self._design(*each) for index, each in enumerate(asked)}
        chosen = [(index, design) for index, design in designs.items() if design][:most]
        self.spent += not chosen  # so that a search in which nothing fits still ends
        hints = {shape: trial.score.ridge_level for shape, (trial, _) in leaders.items()}
        trials = self._score([(design, hints.get(asked[index][0])) for index, design in chosen])
        costs = [math.inf] * len(asked)
        for (index, _), trial in zip(chosen, trials, strict=True):
            (shape, point), costs[index] = asked[index], trial.cost
            if shape not in leaders or trial.cost < leaders[shape][0].cost:
                leaders[shape] = trial, point
        return [(*each, cost) for each, cost in zip(asked, costs, strict=True)]

    def _try_smaller(self, shape: Shape, leader: Trial, point: Array) -> None:
        """These trials show what size buys. One that wins has most likely won by chance."""
        units, best = leader.design.units, self.best
        designs = (self._design(shape, point, max(1, units // divisor)) for divisor in _SMALLER)
        self._score([(design, leader.score.ridge_level) for design in designs if design])
        self.best = best

    def _design(self, shape: Shape, point: Array, units: int | None = None) -> Design | None:
        space = self.space
        return self.shrink(lambda count: space.design(shape, point, count), units or space.units)


def unlimited(build: Callable[[int], Design], units: int) -> Design | None:
    """The `Shrink` for no budget."""
    return build(units)


def first_guess(space: Space, shrink: Shrink = unlimited) -> Design:
    """The best design before any is scored: rings for each channel, if the units go round."""
    apart = (shape for shape in space.shapes() if len(shape.groups) == len(space.channels))
    for shape in [*apart, *space.shapes()]:
        origin = np.zeros(space.dimensions)
        if design := shrink(partial(space.design, shape, origin), space.units):
            return design
    return space.smallest()


def useful_channels(
    channels: tuple[int, ...],
    losses: Callable[[Iterable[Sequence[int]], bool], Array],
    gain: float = 0.98,
) -> tuple[int, ...]:
    """Without those that tell next to nothing alone, if the others do better without them.

    `losses` scores subsets of the channels, and is told whether each holds one alone. Muting
    must bring the loss below `gain` times that of all.
    """
    if len(channels) < 2:
        return channels
    alone = losses(([channel] for channel in channels), True)
    # On few examples, chance would favour some subset of channels that all tell something.
    useful = np.count_nonzero(1 - alone >= _USEFUL_SHARE * (1 - alone.min()))
    ranked = np.array(channels)[np.argsort(alone, kind="stable")].tolist()
    counts = _prefix_sizes(max(int(useful), 1), len(ranked))
    if len(counts) > 1:
        together = losses((ranked[:count] for count in counts), False)
        if together.min() < gain * together[-1]:
            return tuple(sorted(ranked[: counts[together.argmin()]]))
    return channels


def screening_trials(channels: int) -> int:
    """How many trials it takes to find the useless among that many channels."""
    return 1 + channels + len(_prefix_sizes(1, channels)) if channels > 1 else 0


def _prefix_sizes(least: int, most: int) -> list[int]:
    return sorted({round(size) for size in np.geomspace(least, most, 8)})
