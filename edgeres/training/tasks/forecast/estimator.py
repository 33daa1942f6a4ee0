"""The next steps of a series."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edgeres.core.arrays import Array
from edgeres.core.errors import DataError, EdgeresError
from edgeres.core.limits import MAX_OUTPUTS, check_limit
from edgeres.core.program import lower
from edgeres.core.reference import decode, new_state
from edgeres.training.inputs import as_series, as_series_set
from edgeres.training.readouts.regression import Series
from edgeres.training.reservoirs import Channel, channel_positions
from edgeres.training.search.space import History
from edgeres.training.search.tuning import single_threaded_algebra
from edgeres.training.tasks.forecast.seasons import find_season
from edgeres.training.tasks.per_step import StepEstimator

_HEADROOM = 3  # a series may drift beyond all that it did in training
_UNITS_A_TARGET, _UNITS_AN_EXTRA, _DEFAULT_UNITS = 60, 10, (100, 600)
_COVERAGES = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.975, 0.99)


@dataclass(eq=False, repr=False)
class Forecaster(StepEstimator):
    """u(t+1), ..., u(t+horizon) = W · features(x(t), u(t)) + b, for u of shape (time, channels).

    `targets` names the channels to forecast, by position or name; the others are extra inputs.
    By default all are forecast. With `units` at 0 their number sets the size: 100 to 600 units.
    """

    task: ClassVar[str] = "forecast"
    units: int = 0
    horizon: int = 1
    targets: Sequence[Channel] | None = None

    def fit(
        self,
        series: Any,
        y: None = None,
        groups: Sequence[Any] | None = None,
        channels: Sequence[str] | None = None,
    ) -> Self:
        """`series` is one array or a list of them. It is its own target, so `y` must be None."""
        self.check_settings()
        self.check_whole("horizon", 1)
        _refuse_targets(y)
        samples, found = as_series_set(series, names=channels)
        names = tuple(channels) if channels else found
        self._check_lengths(samples, self.horizon)
        frame, varying = self._frame(samples, names, _HEADROOM)
        wanted = range(len(frame.channels)) if self.targets is None else self.targets
        columns = channel_positions(wanted, frame.channels)
        check_limit(self.horizon * len(columns), MAX_OUTPUTS, "outputs (horizon × targets)")
        everything = columns == tuple(range(len(frame.channels)))
        values = [each if everything else each[:, columns] for each in samples]
        fitted = [
            Series(inputs, futures(own, self.horizon)[self.washout :], self.washout)
            for inputs, own in zip(samples, values, strict=True)
        ]
        problem = self._problem(fitted, values, _HEADROOM, groups)
        if len(frame.channels) > 1:
            problem = replace(problem, owners=np.tile(columns, self.horizon))
        season = find_season(max(values, key=len))
        ample = _UNITS_A_TARGET * len(columns) + _UNITS_AN_EXTRA * (
            len(frame.channels) - len(columns)
        )
        units = self.units or min(max(ample, _DEFAULT_UNITS[0]), _DEFAULT_UNITS[1])
        sized = replace(self, units=units)
        network, details = sized._train(problem, frame, varying, History(columns, season))
        with single_threaded_algebra():
            errors = problem.sample(20_000).held_out_errors(lower(network, self.precision))
        details |= {
            "output_shape": (self.horizon, len(columns)),
            "targets": columns,
            "season": season,
            "error_quantiles": np.quantile(np.abs(errors), _COVERAGES, axis=0),
        }
        steps = range(1, self.horizon + 1)
        titles = tuple(f"{frame.channels[column]}+{step}" for step in steps for column in columns)
        return self._keep(network, frame, bool(names), samples[:3], details, outputs=titles)

    def predict(self, series: Any) -> Any:
        """(time, horizon, targets): row t forecasts the steps t+1 to t+horizon."""
        return self._predict_steps(series)

    def forecast(self, series: Any) -> Array:
        """(horizon, targets): the steps that follow the end of `series`."""
        samples = as_series(series, names=self._names)[0]
        return self._at_end([samples]).reshape(self.model_.details["output_shape"])

    def interval(self, coverage: float = 0.9) -> Array:
        """(horizon, targets): the half-width that held that share of the held-out errors."""
        if not _COVERAGES[0] <= coverage <= _COVERAGES[-1]:
            raise EdgeresError(f"coverage must be from 0.5 to 0.99; got {coverage!r}")
        details = self.model_.details
        widths = [np.interp(coverage, _COVERAGES, each) for each in details["error_quantiles"].T]
        return np.reshape(widths, details["output_shape"])

    def predict_interval(self, series: Any, coverage: float = 0.9) -> tuple[Array, Array]:
        """The lower and upper bounds around `predict`, for one series."""
        width = self.interval(coverage)
        middle = self._each_step([as_series(series, names=self._names)[0]])[0]
        return middle - width, middle + width

    def generate(self, series: Any, steps: int, inputs: Any = None) -> Array:
        """(steps, targets): run on from the end of `series`, each forecast being the next sample.

        `inputs`, of shape (steps, extra channels), gives the future of channels that are not
        forecast. The outputs saturate, so the result is bounded however long it runs.
        """
        samples, columns = as_series(series, names=self._names)[0], self.model_.details["targets"]
        extra = [index for index in range(self.n_features_in_) if index not in columns]
        future = np.zeros((max(steps, 0), self.n_features_in_))
        if extra:
            names = [self.model_.channels[index] for index in extra]
            given = None if inputs is None else as_series(inputs, "inputs", names)[0]
            if given is None or given.shape != (steps, len(extra)):
                raise DataError(
                    f"{', '.join(names[:12])} cannot be forecast by this model, so `inputs` must "
                    f"give their future, in the shape {(steps, len(extra))}"
                )
            future[:, extra] = given
        runner = self._runner([samples], len(samples) + steps)
        state = new_state(runner.program)
        for row in future:
            outputs = decode(runner.program, runner.outputs(samples, state)[-1:])
            row[list(columns)], samples = outputs[0, : len(columns)], row[None]
        return future[:, columns]

    def score(self, series: Any, y: None = None) -> float:
        """R² over the steps after the washout, averaged over the horizon and the targets."""
        _refuse_targets(y)
        samples = as_series_set(series, names=self._names)[0]
        truths = [self.truth(each) for each in samples]
        if not any(map(len, truths)):
            raise DataError("a series must be longer than the horizon to be scored")
        pairs = zip(self._each_step(samples), truths, strict=True)
        return self._determination([each[: len(truth)] for each, truth in pairs], truths)

    def truth(self, series: Any) -> Array:
        """What `predict` should give, for the steps whose whole horizon lies within `series`."""
        shape, columns = self.model_.details["output_shape"], self.model_.details["targets"]
        values = as_series(series, names=self._names)[0][:, columns]
        return futures(values, shape[0]) if len(values) > shape[0] else np.zeros((0, *shape))


def futures(values: Array, horizon: int) -> Array:
    """A view (time − horizon, horizon, columns) whose row t holds the steps after t."""
    return sliding_window_view(values[1:], horizon, axis=0).transpose(0, 2, 1)


def _refuse_targets(targets: Any) -> None:
    if targets is not None:
        raise DataError(
            "a Forecaster takes no target array, as it forecasts the series itself; choose "
            "channels with Forecaster(targets=...), or use a Regressor"
        )
