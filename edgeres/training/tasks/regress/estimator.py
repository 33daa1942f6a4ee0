"""One or more numbers for each step of a series."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import DataError
from edgeres.training.inputs import as_sequences, as_series_set, is_one_series
from edgeres.training.readouts.regression import Series
from edgeres.training.tasks.per_step import StepEstimator

_HEADROOM = 2  # tight, since the resolution of the input limits the best Q15 models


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
        values, titles, flat = as_targets(targets, samples, is_one_series(series))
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
        return self._predict_steps(series)

    def score(self, series: Any, targets: Any) -> float:
        """R² over the steps after the washout."""
        samples = as_series_set(series, names=self._names)[0]
        values = as_targets(targets, samples, is_one_series(series))[0]
        if values[0].shape[1] != len(self.model_.outputs):
            raise DataError(
                f"the targets have {values[0].shape[1]} columns, "
                f"but the model has {len(self.model_.outputs)} outputs"
            )
        return self._determination(self._each_step(samples), values)


def as_targets(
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
