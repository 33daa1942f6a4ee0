"""A readout for whole sequences: scoring a reservoir, and the final, calibrated solution."""

from dataclasses import dataclass

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.program import Program
from edgeres.core.readouts import Readout
from edgeres.training.evaluation.folds import FOLDS, interleave_groups
from edgeres.training.readouts.margin import (
    RIDGE_LEVELS,
    Scaling,
    fit_margin,
    fit_sharpness,
    leave_one_out,
    margin_loss,
    relax,
)
from edgeres.training.readouts.quantization import LinearMap, make_readout
from edgeres.training.readouts.ridge import Moments
from edgeres.training.search.progress import Advance
from edgeres.training.search.trial import Score
from edgeres.training.search.workers import in_threads
from edgeres.training.tasks.classify.examples import Examples

_ROWS_AT_ONCE = 3000
_LEAST_RIDGE = 1e-9  # stands in for none: below it the eigenvalues are rounding
_LARGEST_LOG_ODDS = 1000.0


@dataclass(frozen=True)
class Recipe:
    """How the final readout is to be fitted, and how that did on held-out recordings."""

    copies: Examples | None  # distorted copies, if they helped
    ridge: float
    sharpness: float
    loss: float
    log_odds: Array  # held out
    classes: Array

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.log_odds.argmax(axis=1) == self.classes))


@dataclass(frozen=True)
class Classification:
    examples: Examples
    outputs: int
    ridge: float | None  # the user's, on features of unit variance
    seed: int

    def score(self, program: Program, hint: float | None) -> Score:
        """The loss of a ridge classifier on each recording when that one is left out."""
        features, owners = self.examples.features(program), self.examples.owners
        targets = self._targets(self.examples)
        ridges = self._ridges(program, 10.0**RIDGE_LEVELS)
        rows = Scaling.of(features, program)(features)
        scores = leave_one_out(rows, targets, self.examples.groups[owners], ridges)
        losses = margin_loss(scores, targets)
        best = losses.argmin()
        accuracy = np.mean(scores[best].argmax(axis=1) == self.examples.classes[owners])
        return Score(float(losses[best]), float(np.log10(ridges[best])), float(accuracy))

    def choose_recipe(self, program: Program, copies: Examples | None, jobs: int | None) -> Recipe:
        """Cross-validate the ridge, and whether to train on distorted `copies` too."""
        plain = self._sample()
        features = plain.features(program)
        scaling = Scaling.of(features, program)
        recipes = []
        for extra in [None] if copies is None else [None, copies]:
            rows = features if extra is None else np.vstack([features, extra.features(program)])
            recipes.append(self._validate(program, scaling(rows), plain, extra, jobs))
        return min(recipes, key=lambda recipe: recipe.loss)

    def solve(self, recipe: Recipe, program: Program, advance: Advance) -> Readout:
        sample = self._sample()
        examples = sample if recipe.copies is None else sample + recipe.copies
        features = examples.features(program)
        scaling = Scaling.of(features[: len(sample.owners)], program)
        fitted = fit_margin(scaling(features), self._targets(examples), np.array([recipe.ridge]))
        weights, level = fitted[0][0], fitted[1][0, 0]
        if sample is not self.examples:
            solution = self._relaxed(program, scaling, weights, level, advance).solve(recipe.ridge)
            weights, level = solution[1:], solution[0]
        weights = recipe.sharpness * weights / scaling.spread[:, None]
        limit = np.full(self.outputs, _LARGEST_LOG_ODDS)
        solved = LinearMap(weights, scaling.centre, recipe.sharpness * level, -limit, limit)
        return make_readout(solved, program, comparable=True)

    def _validate(
        self,
        program: Program,
        rows: Array,
        plain: Examples,
        copies: Examples | None,
        jobs: int | None,
    ) -> Recipe:
        examples = plain if copies is None else plain + copies
        targets, owners, count = self._targets(examples), examples.owners, len(plain.owners)
        folds = interleave_groups(examples.groups, examples.classes, self.seed)[owners] % FOLDS
        ridges = self._ridges(program, 10.0 ** RIDGE_LEVELS[:-1] * len(rows) / count)
        scores = np.zeros((len(ridges), count, self.outputs))

        def score_fold(held: Array) -> None:
            weights, level = fit_margin(rows[~held], targets[~held], ridges)
            scores[:, held[:count]] = rows[:count][held[:count]] @ weights + level

        in_threads(score_fold, [folds == fold for fold in np.unique(folds)], jobs)
        losses = margin_loss(scores, targets[:count])
        best, classes = losses.argmin(), plain.classes[plain.owners]
        sharpness = fit_sharpness(scores[best], classes)
        log_odds = sharpness * scores[best]
        return Recipe(copies, float(ridges[best]), sharpness, losses[best], log_odds, classes)

    def _relaxed(
        self, program: Program, scaling: Scaling, weights: Array, level: Array, advance: Advance
    ) -> Moments:
        """For one more round of `fit_margin`, over all the examples, a batch at a time."""
        moments = None
        for batch in self.examples.batches(256):
            rows = scaling(batch.features(program))
            part = Moments.of(rows, relax(rows @ weights + level, self._targets(batch)))
            moments = part if moments is None else moments + part
            advance(len(batch.classes) / len(self.examples.classes))
        assert moments is not None
        return moments

    def _sample(self) -> Examples:
        return self.examples.sample(_ROWS_AT_ONCE, np.inf, self.seed)

    def _targets(self, examples: Examples) -> Array:
        return np.asarray(np.eye(self.outputs)[examples.classes[examples.owners]])

    def _ridges(self, program: Program, otherwise: Array) -> Array:
        if self.ridge is None:
            return otherwise
        return np.array([max(self.ridge / program.network.feature_count, _LEAST_RIDGE)])
