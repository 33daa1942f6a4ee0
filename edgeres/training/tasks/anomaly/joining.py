"""Short recordings as the one stream that a device would see, which never resets."""

from collections.abc import Sequence
from statistics import median

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.encoding import Encoding

_MOST_RECORDINGS = 2000
_LONG = 6  # memories after which a recording has left its start behind, and needs no joining
_JUMP = 4  # times a channel's typical step
_LONGEST_FADE = 32  # steps


def need_joining(sequences: Sequence[Array], memory: int) -> bool:
    return len(sequences) > 1 and median(map(len, sequences)) < _LONG * memory


def join(sequences: Sequence[Array], encoding: Encoding) -> tuple[list[int], list[Array]]:
    """An order of the recordings, and each as it then follows the one before.

    Windows that were cut from one log keep their order. Other recordings are chained by likeness,
    since they do not show how the machine passes from one state to another. A jump at a seam is
    faded out, and a trend goes on from where it was.
    """
    sequences, trends = sequences[:_MOST_RECORDINGS], encoding.trending
    steps = np.array([np.abs(np.diff(each, axis=0)).sum(axis=0) / len(each) for each in sequences])
    firsts, lasts = (np.array([each[at] for each in sequences]) for at in (0, -1))
    seams = np.median(np.abs(firsts[1:] - lasts[:-1]), axis=0)
    order = list(range(len(sequences)))
    if (seams > 1.5 * steps.mean(axis=0)).any():
        order = _chain(sequences, steps, firsts * ~trends, lasts * ~trends, trends)
    joined = [sequences[order[0]]]
    for index in order[1:]:
        samples = sequences[index]
        jump = joined[-1][-1] + encoding.centre * trends - samples[0]
        fade = np.maximum(1 - np.arange(len(samples)) / min(len(samples) / 2, _LONGEST_FADE), 0)
        share = np.where(trends, 1, fade[:, None] * (np.abs(jump) > _JUMP * steps[index]))
        joined.append(samples + share * jump)
    return order, joined


def _chain(
    sequences: Sequence[Array], steps: Array, firsts: Array, lasts: Array, trends: Array
) -> list[int]:
    """Go through the clusters of like recordings, and in each to the start that fits best."""
    from scipy.cluster.hierarchy import leaves_list, ward

    traits = np.hstack([steps, [np.r_[x.mean(axis=0) * ~trends, x.std(axis=0)] for x in sequences]])
    waiting = leaves_list(ward(traits / np.maximum(traits.std(axis=0), 1e-30))).tolist()
    order, unit = [waiting.pop(0)], np.maximum(steps.mean(axis=0), 1e-30)
    while waiting:
        jumps = (np.abs(firsts[waiting[:4]] - lasts[order[-1]]) / unit).sum(axis=1)
        order.append(waiting.pop(int(jumps.argmin())))
    return order
