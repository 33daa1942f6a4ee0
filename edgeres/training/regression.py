"""A readout for each step: scoring a reservoir by blocked validation, and the final solution."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.formats import ONE
from edgeres.core.network import Readout
from edgeres.core.program import Program
from edgeres.core.reference import new_state
from edgeres.kernels import fastest_runner
from edgeres.training.folds import FOLDS, assign_folds
from edgeres.training.least_squares import Factor, Moments, Summary, Validated, choose_ridge, total
from edgeres.training.readouts import LinearMap, make_readout
from edgeres.training.trial import Score

# Ridges are powers of ten a row, on states within ±1. A ridge acts like noise of that variance on
# the states, so float32's floor of 1e-12 keeps a readout from leaning on bits in which runtimes
# differ. Q15 brings noise of its own. Float64 may go down to where a Gram matrix would fail.
_LEVELS = {"q15": range(-12, 1), "float32": range(-12, 1), "float64": range(-24, 1)}
_LOWEST_GRAM_LEVEL = -14
_FIRST_LEVEL = -7
_SLACK = 0.02
_SAMPLE_STEPS = 12_000  # of the data, for the search
_CHUNK_VALUES = 2**19  # features held at once


@dataclass(frozen=True)
class Series:
    """Samples, and the targets of the steps `start` to `start + len(targets)`.

    `targets` may be a view of any shape (steps, ...); `folds` gives, for each fold, its steps.
    """

    samples: Array
    targets: Array
    start: int
    folds: tuple[tuple[int, int, int], ...] = ()  # fold, first step, stop


@dataclass(frozen=True)
class Regression:
    """Series, and how their flattened targets are standardised and clipped."""

    series: tuple[Series, ...]
    mean: Array
    deviation: Array
    low: Array
    high: Array
    ridge: float | None  # the user's, in total and not a row
    validation: str = ""

    @property
    def outputs(self) -> int:
        return len(self.mean)

    def in_folds(self, groups: Array) -> "Regression":
        """Whole recordings make the folds. If one is most of the data, stretches of time do."""
        sizes = np.array([len(each.targets) for each in self.series])
        if np.bincount(groups, sizes).max() <= 0.6 * sizes.sum():
            folds = assign_folds(groups, sizes)
            spans = [((int(fold), 0, int(size)),) for fold, size in zip(folds, sizes, strict=True)]
            method = f"{folds.max() + 1}-fold validation over whole training recordings"
        else:
            edges = np.linspace(0, sizes.sum(), FOLDS + 1).astype(int)
            spans = []
            for before, size in zip(np.cumsum(sizes) - sizes, sizes, strict=True):
                own = np.clip(edges - before, 0, size).tolist()
                spans.append(
                    tuple((k, own[k], own[k + 1]) for k in range(FOLDS) if own[k] < own[k + 1])
                )
            method = f"{FOLDS}-fold validation over stretches of the training data"
        series = (replace(each, folds=own) for each, own in zip(self.series, spans, strict=True))
        return replace(self, series=tuple(series), validation=method)

    def sample(self, steps: int = _SAMPLE_STEPS) -> "Regression":
        """About `steps` steps, in windows spread evenly over each fold, each with its washout."""
        if sum(len(each.targets) for each in self.series) <= steps:
            return self
        length = max(steps // 20, 4 * self.series[0].start)
        windows: dict[int, list[tuple[Series, int, int]]] = {}
        for each in self.series:
            for fold, first, stop in each.folds:
                starts = range(first, stop, length)
                windows.setdefault(fold, []).extend(
                    (each, at, min(at + length, stop)) for at in starts
                )
        chosen = []
        for fold, own in windows.items():
            typical = np.mean([stop - first for _, first, stop in own])
            count = min(len(own), max(1, round(steps / len(windows) / typical)))
            for index in np.linspace(0, len(own), count, endpoint=False).astype(int):
                each, first, stop = own[index]
                samples, span = each.samples[first : each.start + stop], (fold, 0, stop - first)
                chosen.append(Series(samples, each.targets[first:stop], each.start, (span,)))
        return replace(self, series=tuple(chosen))

    def score(self, program: Program, hint: float | None) -> Score:
        """The validation error, as a share of the targets' variance."""
        folds = self._summarise(program, Moments)
        best = self._validate(program, folds, _FIRST_LEVEL if hint is None else int(hint))
        return Score(best.loss, best.level)

    def solve(self, program: Program, hint: float | None) -> tuple[Readout, Validated | None]:
        """The readout from all the data, and its validation unless the user gave the ridge."""
        start = _FIRST_LEVEL if hint is None else int(hint)
        if program.precision == "float64":
            return self._solve(program, self._summarise(program, Factor), start)
        return self._solve(program, self._summarise(program, Moments), start)

    def held_out_errors(self, program: Program, validated: Validated) -> Array:
        """(steps, outputs): target less prediction, each from the fit that never saw its fold."""
        errors = []
        for fold, features, targets in self._rows(program):
            solution = validated.solutions[fold]
            predicted = (features @ solution[1:] + solution[0]) * self.deviation + self.mean
            truth = targets * self.deviation + self.mean
            errors.append(truth - np.clip(predicted, self.low, self.high))
        return np.concatenate(errors)

    def _solve(
        self, program: Program, folds: Sequence[Summary], start: int
    ) -> tuple[Readout, Validated | None]:
        whole = total(folds)
        unit, levels = _ridge_range(program, folds[0])
        if self.ridge is None:
            validated = self._validate(program, folds, start)
            ridge = unit * 10.0**validated.level * whole.count
        else:
            floor = 0.0 if isinstance(whole, Factor) else 10.0 ** levels[0] * whole.count
            validated, ridge = None, unit * max(self.ridge, floor)
        solution, centre = whole.solve(ridge), whole.means[: whole.width]
        level = whole.means[whole.width :] * self.deviation + self.mean
        solved = LinearMap(solution[1:] * self.deviation, centre, level, self.low, self.high)
        curvature = None
        if program.fixed and isinstance(whole, Moments):
            curvature = whole.penalised(0)[1:, 1:] - np.outer(centre, centre) * whole.count
        return make_readout(solved, program.precision, curvature=curvature), validated

    def _validate(self, program: Program, folds: Sequence[Summary], start: int) -> Validated:
        unit, levels = _ridge_range(program, folds[0])
        if self.ridge is not None:
            each_row = self.ridge / sum(fold.count for fold in folds)
            unit, levels = unit * max(each_row, 10.0 ** levels[0]), range(1)
        return choose_ridge(folds, unit, levels, start, _SLACK)

    def _summarise(self, program: Program, kind: type[Summary]) -> list[Summary]:
        folds: dict[int, Summary] = {}
        for fold, features, targets in self._rows(program):
            part = kind.of(features, targets)
            folds[fold] = folds[fold] + part if fold in folds else part
        return [folds[fold] for fold in sorted(folds)]

    def _rows(self, program: Program) -> Iterator[tuple[int, Array, Array]]:
        """Each fold's raw features and standardised targets, in chunks of a bounded size."""
        width = program.network.feature_count
        size = max(4 * width, _CHUNK_VALUES // (width + self.outputs))
        runner = fastest_runner(program)
        held: dict[int, list[tuple[Array, Array]]] = {}
        counts = [0] * FOLDS

        def release(fold: int) -> tuple[int, Array, Array]:
            parts, counts[fold] = held.pop(fold), 0
            features, targets = (
                each[0] if len(each) == 1 else np.concatenate(each)
                for each in zip(*parts, strict=True)
            )
            return fold, np.asarray(features, np.float64), (targets - self.mean) / self.deviation

        for each in self.series:
            state = new_state(program)
            runner.features(each.samples[: each.start], state)
            for fold, first, stop in each.folds:
                for at in range(first, stop, size):
                    end = min(at + size, stop)
                    features = runner.features(each.samples[each.start :][at:end], state)
                    targets = each.targets[at:end].reshape(end - at, -1)
                    held.setdefault(fold, []).append((features, targets))
                    counts[fold] += end - at
                    if counts[fold] >= size // 4:
                        yield release(fold)
        yield from map(release, list(held))


def _ridge_range(program: Program, summary: Moments | Factor) -> tuple[float, range]:
    """What a ridge of 1 is on this program's raw features, and the powers of ten to try."""
    levels = _LEVELS[program.precision]
    if isinstance(summary, Moments):
        levels = range(max(levels.start, _LOWEST_GRAM_LEVEL), levels.stop)
    return float(ONE**2 if program.fixed else 1), levels
