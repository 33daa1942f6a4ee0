"""One or more numbers for each step of a series."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import DataError
from edgeres.core.limits import MAX_OUTPUTS, check_limit
from edgeres.core.network import Network, Readout
from edgeres.core.program import Program
from edgeres.training.budget import budget_for
from edgeres.training.encoding import summarise
from edgeres.training.estimator import Estimator
from edgeres.training.folds import FOLDS, group_numbers
from edgeres.training.inputs import as_sequences, as_series_set, is_one_series
from edgeres.training.least_squares import Validated
from edgeres.training.regression import Regression, Series
from edgeres.training.trial import Frame
from edgeres.training.tuning import Brief, choose, single_threaded_algebra, with_readouts

_TRIALS = 600
_HEADROOM = 2  # tight, since the resolution of the input limits the best Q15 models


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
        self, problem: Regression, frame: Frame, varying: tuple[int, ...]
    ) -> tuple[Network, dict[str, Any]]:
        validations: dict[str, Validated | None] = {}

        def solve(program: Program) -> Readout:
            readout, validations[program.precision] = problem.solve(program, choice.ridge_level)
            return readout

        budget = budget_for(self, frame, problem.outputs)
        with single_threaded_algebra():
            brief = Brief(frame, problem.sample(), False, self.washout, _TRIALS, varying, budget)
            choice = choose(self, brief)
            network = with_readouts(frame.network(choice.design), self, solve)
        details = dict(choice.details)
        if validated := validations[self.precision]:
            details["validation"] = {"r2": 1 - validated.loss, "method": problem.validation}
        return network, details

    def _determination(self, predicted: Sequence[Array], truth: Sequence[Array]) -> float:
        """R², averaged over the outputs. Steps in the washout count only if there are no others."""
        skip = self.washout if max(map(len, truth)) > self.washout else 0
        got, wanted = (
            np.concatenate([each.reshape(len(each), -1)[skip:] for each in side])
            for side in (predicted, truth)
        )
        errors, variance = ((got - wanted) ** 2).mean(axis=0), wanted.var(axis=0)
        shares = np.divide(errors, variance, out=1.0 * (errors > 0), where=variance > 0)
        return float(1 - shares.mean())


@dataclass(eq=False, repr=False)
class Regressor(StepEstimator):
    """y(t) = W · features(x(t), u(t)) + b, for a series u of shape (time, channels)."""

    task: ClassVar[str] = "regress"

    def fit(
        self,
        series: Any,
        targets: Any,
        groups: Sequence[Any] | None = None,
        channels: Sequence[str] | None = None,
        outputs: Sequence[str] | None = None,
    ) -> Self:
        """`series` and `targets` are one array each, or lists of them, row for row.

        Series with equal `groups` came from one recording. `channels` and `outputs` name columns.
        """
        self.check_settings()
        samples, found = as_series_set(series, names=channels)
        names = tuple(channels) if channels else found
        values, titles, flat = _as_targets(targets, samples, is_one_series(series))
        self._check_lengths(samples)
        frame, varying = self._frame(samples, names, _HEADROOM)
        pairs = zip(samples, values, strict=True)
        fitted = [Series(inputs, wanted[self.washout :], self.washout) for inputs, wanted in pairs]
        problem = self._problem(fitted, [each.targets for each in fitted], _HEADROOM, groups)
        network, details = self._train(problem, frame, varying)
        count = problem.outputs
        titles = tuple(outputs or titles or (f"output{number + 1}" for number in range(count)))
        if len(titles) != count:
            raise DataError(f"there are {len(titles)} output names for {count} targets")
        details["output_shape"] = () if flat else (count,)
        return self._keep(network, frame, bool(names), samples[:3], details, outputs=titles)

    def predict(self, series: Any) -> Any:
        """One row for each step, warm-up included; for a list of series, a list of those."""
        outputs = self._each_step(as_series_set(series, names=self._names)[0])
        if is_one_series(series):
            return outputs[0]
        return np.stack(outputs) if getattr(series, "ndim", None) == 3 else outputs

    def score(self, series: Any, targets: Any) -> float:
        """R² over the steps after the washout."""
        samples = as_series_set(series, names=self._names)[0]
        values = _as_targets(targets, samples, is_one_series(series))[0]
        if values[0].shape[1] != len(self.model_.outputs):
            raise DataError(
                f"the targets have {values[0].shape[1]} columns, "
                f"but the model has {len(self.model_.outputs)} outputs"
            )
        return self._determination(self._each_step(samples), values)


def _as_targets(
    targets: Any, samples: Sequence[Array], one: bool
) -> tuple[list[Array], tuple[str, ...] | None, bool]:
    """The targets of each series, their names, and whether they came without a column axis."""
    given = [targets] if one else list(targets)
    if len(given) != len(samples) or np.ndim(given[0]) == 0:
        raise DataError(
            f"there are {len(samples)} series, so the targets must be {len(samples)} arrays "
            "with one row for each step"
        )
    values, names = as_sequences(given, "the target array of series")
    for index, (inputs, wanted) in enumerate(zip(samples, values, strict=True)):
        if len(inputs) != len(wanted):
            raise DataError(f"series {index} has {len(inputs)} rows but {len(wanted)} targets")
    return values, names, np.ndim(given[0]) == 1
