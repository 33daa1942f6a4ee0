"""An edgeres reservoir as ReservoirPy nodes with the same matrices."""

import numpy as np
from scipy import sparse

from edgeres import DeepReservoir, RoutedReservoir
from edgeres.core.network import Encoding, Network
from edgeres.core.program import lower

_SPARSE_UNITS = 170  # from here ReservoirPy is faster with a sparse matrix than with an array


def deep(layers, units, kind="ring-pi", bias=0.0):
    return DeepReservoir(layers, units, 0.9, 0.45, 0.22, 0.3, bias, kind)


def describe(reservoir, channels):
    if isinstance(reservoir, RoutedReservoir):
        return f"routed {reservoir.kind}, {channels} × {reservoir.units}"
    return f"{reservoir.kind}, {reservoir.layers} × {reservoir.units}"


def bare_network(reservoir, channels):
    encoding = Encoding.unchanged(channels, 1.0)
    return Network(encoding, reservoir.blocks([""] * channels))


def layer_settings(network, arrays_only=False):
    """The arguments of a ReservoirPy `Reservoir` for each layer. Routed ones make one layer."""
    for layer in lower(network, "float64").layers:
        size, terms = layer.stop - layer.start, {term.source: term for term in layer.terms}
        recurrence = (
            terms.pop("previous").matrix.T.copy() if len(terms) > 1 else np.zeros((size,) * 2)
        )
        recurrence[np.arange(size), layer.ring_from - layer.start] += layer.ring_weight
        if size >= _SPARSE_UNITS and np.mean(recurrence != 0) < 0.1 and not arrays_only:
            recurrence = sparse.csr_array(recurrence)
        (feed,) = terms.values()
        leak = float(layer.leak_rate[0])
        yield {"W": recurrence, "Win": feed.matrix.T.copy(), "bias": layer.bias, "lr": leak}
