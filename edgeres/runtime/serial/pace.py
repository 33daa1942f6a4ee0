"""Whether a stream's time stamps bear out the rate that its model was trained at."""

from collections.abc import Sequence

import numpy as np

from edgeres.core.errors import DataError
from edgeres.runtime.serial.fields import number
from edgeres.text import columns

_STAMPS = 65
_TOLERANCE = 0.15  # so few stamps cannot tell a smaller difference from jitter
_UNITS = (1.0, 1e-3, 1e-6, 1e-9)  # seconds, for a column whose name gives none


class PaceCheck:
    """Watches the first samples. A stream cannot be resampled without delay, so it is refused."""

    def __init__(self, trained: float | None, stated: float | None = None) -> None:
        """A rate that the user has `stated` goes before the stamps."""
        self.pending = bool(trained) and stated is None
        self._rate = trained or 0.0
        self._stamps: list[float] = []
        if trained and stated is not None:
            self._require(stated, "--rate gives", "")

    def watch(self, names: Sequence[str], cells: Sequence[str], channels: Sequence[int]) -> None:
        """Take one good line, whose cells at `channels` are the model's inputs."""
        others = (at for at in range(len(names)) if at not in channels)
        clock = next((at for at in others if columns.role(names[at]) == "time"), None)
        stamp = None if clock is None else number(cells[clock])
        if clock is None or stamp is None:
            self.pending = False
            return
        self._stamps.append(stamp)
        if len(self._stamps) == _STAMPS:
            self.pending = False
            self._judge(names[clock])

    def _judge(self, name: str) -> None:
        steps, unit = np.diff(self._stamps), columns.time_unit(name)
        usual = float(np.sort(steps)[len(steps) // 2])
        # Stamps given in bursts or by a coarse clock prove nothing, nor does a count of rows.
        steady = usual > 0 and np.mean(np.abs(steps - usual) < usual / 2) > 0.9
        if not steady or (unit is None and usual == 1):
            return
        interval = float(steps[np.abs(steps - usual) < usual / 2].mean())
        rates = [1 / (interval * each) for each in ([unit] if unit else _UNITS)]
        rate = min(rates, key=lambda each: abs(np.log(each / self._rate)))
        advice = ". If the stamps are wrong, give the true rate with --rate"
        self._require(rate, f"the column {name!r} shows", advice)

    def _require(self, rate: float, witness: str, advice: str) -> None:
        if not abs(rate / self._rate - 1) <= _TOLERANCE:
            raise DataError(
                f"{witness} {rate:.3g} samples a second, but the model was trained on "
                f"{self._rate:.4g}; set the sensor to that rate, or give a log to `edgeres "
                f"predict`, which resamples{advice}"
            )
