"""The constants of a multi-scale network, as runtime/scales.h and picks.h read them."""

from typing import Any

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.network import Network
from edgeres.core.program import Program

_COMPUTED, _HELD = ("above", "last"), ("max", "min")  # by a read; by the state, as they are
_ROUND = 8  # products that a dot product takes at once


def padded_picks(count: int) -> int:
    return count + -count % _ROUND


def pick_counts(network: Network) -> dict[str, int]:
    """The members of the descriptor that count features."""
    above, last, maxima, minima = (len(_units(network, name)) for name in _COMPUTED + _HELD)
    return {
        "tallies": above,
        "computed": above + last,
        "maxima": maxima,
        "extremes": maxima + minima,
    }


def pick_type(network: Network) -> str:
    return "uint8_t" if network.units <= 256 else "uint16_t"


def column_order(network: Network) -> Array:
    """The numbers of the features, in the order of the header's picks."""
    kinds = np.repeat(network.features, list(map(network.width, network.features)))
    return np.concatenate([np.flatnonzero(kinds == name) for name in _COMPUTED + _HELD])


def picked_units(network: Network) -> Array:
    return np.concatenate([_units(network, name) for name in _COMPUTED + _HELD])


def level_columns(program: Program) -> dict[str, Any]:
    """The members of `edgeres_level_t`, for each level and for the end of the last."""
    network, scales = program.network, program.scales
    levels = np.arange(scales.pyramid.levels + 1)
    tally, high, low = (
        np.searchsorted(scales.levels[_units(network, name)], levels) for name in ("above", *_HELD)
    )
    blocks = np.searchsorted([block.level for block in network.blocks], levels)
    weights = np.append(scales.weights, 0)
    return {"weight": weights, "block": blocks, "tally": tally, "high": high, "low": low + high[-1]}


def readout_rows(program: Program, as_bytes: bool) -> Array:
    """A row for each output: the weights of the computed features, then of those that are held.

    Bytes lie in the order 0, 2, 1, 3, in which a Cortex-M4 unpacks a word into two pairs.
    """
    network = program.network
    weights = program.linear.weights[column_order(network)].T
    parts = np.split(weights, [pick_counts(network)["computed"]], axis=1)
    rows = np.hstack([np.pad(each, ((0, 0), (0, -each.shape[1] % _ROUND))) for each in parts])
    return rows.reshape(-1, 4)[:, [0, 2, 1, 3]].reshape(rows.shape) if as_bytes else rows


def _units(network: Network, name: str) -> Array:
    assert network.picks is not None
    return network.picks.units.get(name, np.zeros(0, np.int64))
