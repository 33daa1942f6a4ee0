"""From what a caller hands to a stream, to float64 samples in the model's order."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import DataError
from edgeres.text import columns

_PLAIN = (np.ndarray, list, tuple)


@dataclass(frozen=True)
class Intake:
    """If the channels are `named`, a dict, a DataFrame or one of its rows is read by name."""

    channels: tuple[str, ...]
    named: bool

    def one(self, sample: Any) -> Array:
        """(channels,), contiguous. Its values may not be finite."""
        values, shape = self._numbers(sample), (len(self.channels),)
        if values.shape not in (shape, (1, *shape)):
            raise self._wrong_shape(values, "(channels,); `run` takes many samples")
        return values.reshape(shape)

    def chunk(self, samples: Any) -> Array:
        """(time, channels), all finite."""
        values, channels = self._numbers(samples), len(self.channels)
        if values.ndim == 1 and (channels == 1 or len(values) in (0, channels)):
            values = values.reshape(-1, channels)
        if values.shape[1:] != (channels,):
            raise self._wrong_shape(values, "(time, channels)")
        if not np.isfinite(values).all():
            raise self.not_finite(values)
        return values

    def not_finite(self, samples: Array) -> DataError:
        row, channel = np.argwhere(~np.isfinite(samples))[0]
        return DataError(
            f"{self.channels[channel]} is {samples[row, channel]} in row {row}, so nothing "
            "was taken in; leave out samples that are not finite"
        )

    def _numbers(self, samples: Any) -> Array:
        if type(samples) not in _PLAIN and hasattr(samples, "keys"):
            samples = self._by_name(samples)
        try:
            return np.ascontiguousarray(samples, np.float64)
        except (TypeError, ValueError, OverflowError) as error:
            raise DataError(f"samples must be rows of numbers ({error})") from None

    def _by_name(self, table: Any) -> Any:
        keys = list(table.keys())
        if self.named and all(isinstance(key, str) for key in keys):
            places = [columns.find(name, keys) for name in self.channels]
            if None in places:
                missing = self.channels[places.index(None)]
                raise DataError(f"the channel {missing!r} is not among {', '.join(keys[:12])}")
            keys = [keys[place] for place in places if place is not None]
        elif not isinstance(table, dict):
            return table
        return self._numbers([table[key] for key in keys]).T

    def _wrong_shape(self, values: Array, wanted: str) -> DataError:
        return DataError(
            f"the model takes {len(self.channels)} values a sample "
            f"({', '.join(self.channels[:12])}), but got the shape {values.shape}; give {wanted}"
        )
