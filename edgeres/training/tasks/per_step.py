"""What the regressor and the forecaster share: a linear readout at every step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import DataError
from edgeres.core.limits import MAX_OUTPUTS, check_limit
from edgeres.core.network import Network, Readout
from edgeres.core.program import Program
from edgeres.training.encoding import summarise
from edgeres.training.estimator import Estimator
from edgeres.training.evaluation.folds import FOLDS, group_numbers
from edgeres.training.inputs import as_series_set, is_one_series
from edgeres.training.readouts.regression import Regression, Series
from edgeres.training.readouts.ridge import Validated
from edgeres.training.search.budget import budget_for
from edgeres.training.search.progress import Advance
from edgeres.training.search.space import History
from edgeres.training.search.trial import Frame
from edgeres.training.search.tuning import Brief, choose, single_threaded_algebra, with_readouts

_TRIALS = (60, 1000)  # the fewest and the most, unless the user says otherwise
_SEARCH_WORK = 2.5e11  # products of features, over all trials


@dataclass(eq=False, repr=False)
class StepEstimator(Estimator):
    """A linear readout at every step. The first `washout` steps of each series are not fitted."""

    units: int = 100
    washout: int = 100

    def _check_lengths(self, series: Sequence[Array], lost: int = 0) -> None:
        """`lost` steps at the end of each series have no target."""
        self.check_whole("washout", 0)
        need = f"the washout of {self.washout}" + (f" and the horizon of {lost}" if lost else "")
        for index, samples in enumerate(series):
            if len(samples) <= self.washout + lost:
                raise DataError(
                    f"series {index} has {len(samples)} rows, no more than {need}; "
                    "give a longer series or a shorter washout"
                )
        if sum(len(each) - self.washout - lost for each in series) < 2 * FOLDS:
            raise DataError(f"fewer than {2 * FOLDS} rows are left after {need}; give more data")

    def _problem(
        self,
        series: Sequence[Series],
        values: Sequence[Array],
        headroom: float,
        groups: Sequence[Any] | None,
    ) -> Regression:
        """The targets of `series` repeat the columns of `values`, whose range limits them."""
        outputs = series[0].targets[0].size
        check_limit(outputs, MAX_OUTPUTS, "outputs")
        summary = summarise(values)
        deviation = np.where(summary.deviation > 0, summary.deviation, 1.0)
        reach = headroom * np.maximum(summary.high - summary.mean, summary.mean - summary.low)
        reach = np.where(reach > 0, reach, 1.0)
        columns = (summary.mean, deviation, summary.mean - reach, summary.mean + reach)
        mean, deviation, low, high = (np.resize(each, outputs) for each in columns)
        problem = Regression(tuple(series), mean, deviation, low, high, self.ridge)
        return problem.in_folds(group_numbers(groups, len(series)))

    def _train(
        self,
        problem: Regression,
        frame: Frame,
        varying: tuple[int, ...],
        history: History | None = None,
    ) -> tuple[Network, dict[str, Any]]:
        validations: dict[str, Validated | None] = {}

        def solve(program: Program, advance: Advance) -> Readout:
            level = choice.ridge_level
            readout, validations[program.precision] = problem.solve(program, level, advance)
            return readout

        budget = budget_for(self, frame, problem.outputs)
        with single_threaded_algebra():
            sample = problem.sample()
            rows = sum(len(each.targets) for each in sample.series)
            work = rows * (2 * self.units + problem.outputs) ** 2
            trials = min(max(round(_SEARCH_WORK / work), _TRIALS[0]), _TRIALS[1])
            brief = Brief(frame, sample, False, self.washout, trials, varying, budget, history)
            choice = choose(self, brief)
            network = with_readouts(frame.network(choice.design), self, solve)
        details = dict(choice.details)
        if validated := validations[self.precision]:
            details["validation"] = {"r2": 1 - validated.loss, "method": problem.validation}
        return network, details

    def _predict_steps(self, series: Any) -> Any:
        outputs = self._each_step(as_series_set(series, names=self._names)[0])
        if is_one_series(series):
            return outputs[0]
        return np.stack(outputs) if getattr(series, "ndim", None) == 3 else outputs

    def _determination(self, predicted: Sequence[Array], truth: Sequence[Array]) -> float:
        """R², averaged over the outputs. Steps in the washout count only if there are no others."""
        skip = self.washout if max(map(len, truth)) > self.washout else 0
        outputs = len(self.model_.outputs)
        got, wanted = (
            np.concatenate([each.reshape(-1, outputs)[skip:] for each in side])
            for side in (predicted, truth)
        )
        errors, variance = ((got - wanted) ** 2).mean(axis=0), wanted.var(axis=0)
        shares = np.divide(errors, variance, out=1.0 * (errors > 0), where=variance > 0)
        return float(1 - shares.mean())
