"""Short recordings as the streams that a device would see, which never resets."""

from collections.abc import Sequence
from statistics import median

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.encoding import Encoding
from edgeres.core.normal import TRAINED_SLOTS

LEAD_IN = -1

_MOST_RECORDINGS = 2000
_LONG = 6  # memories after which a recording has left its start behind, and needs no joining
_LEAD = 4  # memories
_JUMP = 4  # times a channel's typical step
_CHAIN = 4  # recordings in a stream, on average at least
_CHOICES = 16  # of the recording that comes next
_LONGEST_FADE = 32  # steps


def need_joining(sequences: Sequence[Array], memory: int) -> bool:
    return len(sequences) > 1 and median(map(len, sequences)) < _LONG * memory


def are_consecutive(sequences: Sequence[Array]) -> bool:
    """Whether the recordings were cut from one log: each starts where the one before ends."""
    steps, firsts, lasts = _edges(sequences[:_MOST_RECORDINGS])
    if len(steps) < 3:
        return False
    seams, skips = (np.abs(firsts[gap:] - lasts[:-gap]) for gap in (1, 2))
    smooth = np.median(seams / np.maximum(steps[1:], 1e-30), axis=0) <= 2
    # In noise any two recordings fit; only a channel in which others would not is evidence.
    return bool(smooth.all() and (np.median(skips, axis=0) > 2.5 * np.median(seams, axis=0)).any())


def join(
    sequences: Sequence[Array], encoding: Encoding, memory: int
) -> list[list[tuple[int, Array]]]:
    """Streams, each a list of recordings: their index, and their samples as they follow on.

    Those with the index LEAD_IN only let the start be forgotten, and are not to be judged.

    Windows that were cut from one log keep their order. Other recordings do not show how the
    machine passes from one state to another, so only those that are alike are joined. A jump
    at a seam is faded out, and a trend goes on.
    """
    sequences, trends = sequences[:_MOST_RECORDINGS], encoding.trending
    steps, firsts, lasts = _edges(sequences)
    orders = [list(range(len(sequences)))]
    if not are_consecutive(sequences):
        orders = _chains(sequences, steps, firsts * ~trends, lasts * ~trends, trends)
    streams = []
    for order in orders:
        lead = 0 if len(orders) == 1 and order == sorted(order) else _LEAD * memory
        lead = -(-lead * len(order) // sum(len(sequences[index]) for index in order))
        first, *rest = [order[at % len(order)] for at in range(-lead, len(order))]
        stream = [(first, sequences[first])]
        for index in rest:
            samples = sequences[index]
            jump = stream[-1][1][-1] + encoding.centre * trends - samples[0]
            fade = np.maximum(1 - np.arange(len(samples)) / min(len(samples) / 2, _LONGEST_FADE), 0)
            share = np.where(trends, 1, fade[:, None] * (np.abs(jump) > _JUMP * steps[index]))
            stream.append((index, samples + share * jump))
        streams.append([(LEAD_IN, samples) for _, samples in stream[:lead]] + stream[lead:])
    return streams


def _edges(sequences: Sequence[Array]) -> tuple[Array, Array, Array]:
    """Each recording's mean absolute step, first sample and last sample."""
    steps = np.array([np.abs(np.diff(each, axis=0)).sum(axis=0) / len(each) for each in sequences])
    return steps, np.array([x[0] for x in sequences]), np.array([x[-1] for x in sequences])


def _chains(
    sequences: Sequence[Array], steps: Array, firsts: Array, lasts: Array, trends: Array
) -> list[list[int]]:
    """Clusters of like recordings, each in an order in which a start fits the end before it."""
    from scipy.cluster.hierarchy import fcluster, leaves_list, ward

    traits = np.hstack([steps, [np.r_[x.mean(axis=0) * ~trends, x.std(axis=0)] for x in sequences]])
    tree = ward(traits / np.maximum(traits.std(axis=0), 1e-30))
    clusters = fcluster(tree, min(TRAINED_SLOTS, max(len(sequences) // _CHAIN, 1)), "maxclust")
    leaves, unit, chains = leaves_list(tree), np.maximum(steps.mean(axis=0), 1e-30), []
    for cluster in np.unique(clusters):
        waiting = leaves[clusters[leaves] == cluster].tolist()
        chains.append(chain := [waiting.pop(0)])
        while waiting:
            jumps = (np.abs(firsts[waiting[:_CHOICES]] - lasts[chain[-1]]) / unit).sum(axis=1)
            chain.append(waiting.pop(int(jumps.argmin())))
    return [each for each in chains if len(each) > 1] or chains  # a freak makes no stream
