"""From normal recordings to a detector: where to look at them, and held-out scores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import DataError
from edgeres.core.formats import ONE
from edgeres.core.network import Network, Readout
from edgeres.core.program import Program, lower
from edgeres.core.reference import new_state
from edgeres.kernels import fastest_runner
from edgeres.training.evaluation.folds import FOLDS
from edgeres.training.readouts.prototypes import Prototypes, upper_quantile
from edgeres.training.search.progress import Advance
from edgeres.training.tasks.classify.examples import Examples
from edgeres.training.tasks.classify.stream_rule import choose_mode, memory_bits

_MANY = 10  # recordings; with fewer, the data counts as a stream
_WHOLE_SECONDS, _WHOLE_STEPS = 4, (256, 1024)  # the longest pooled whole: rate known, and not
_MOST_LOOKS = 20_000
_LEAST_LOOKS = 10
_STREAM_SECONDS, _STREAM_STEPS = 2, (32, 128)  # the memory: at least, and with no known rate
_LOOP, _MOST_LOOPS = 3, 2000  # in memories, and recordings
_SETTLING, _LONGEST_WARMUP = 3, 2**16 - 1  # in memories, and steps


def choose_memory_bits(sequences: Sequence[Array], rate: float | None, memory: int | None) -> int:
    """Many short recordings are pooled whole. A stream must fill its memory many times over."""
    lengths = [len(each) for each in sequences]
    longest = max(_WHOLE_SECONDS * rate, _WHOLE_STEPS[0]) if rate else _WHOLE_STEPS[1]
    if memory is None and len(lengths) >= _MANY and np.median(lengths) <= longest:
        return memory_bits(2 ** math.ceil(math.log2(np.quantile(lengths, 0.9))))
    wanted = max(_STREAM_SECONDS * rate, _STREAM_STEPS[0]) if rate else _STREAM_STEPS[1]
    return memory_bits(memory or min(wanted, np.median(lengths) / 2, sum(lengths) / 30))


@dataclass(frozen=True)
class Novelty:
    """Series that each run from a zero state, and the counts of steps after which each is judged.

    The first `recordings` of them are each judged as a whole; the others look by look.
    """

    series: Sequence[Array]
    looks: Sequence[Array]
    folds: Array  # for each look
    recordings: int
    rate: float
    warmup: int

    @classmethod
    def of(
        cls, sequences: Sequence[Array], groups: Array, memory: int, rate: float, seed: int
    ) -> "Novelty":
        spacing = max(1, memory // 4, sum(map(len, sequences)) // _MOST_LOOKS)
        whole = groups.max() + 1 >= _MANY
        # Pools that have only just filled look strange, unless many recordings have shown them.
        shortest = int(np.quantile([len(each) for each in sequences], 0.05))
        warmup = min(memory if whole else _SETTLING * memory, shortest, _LONGEST_WARMUP)
        series = list(sequences)
        looks = [_looks(len(each), max(warmup, memory), spacing) for each in series]
        counts = list(map(len, looks))
        if sum(counts) < _LEAST_LOOKS:
            raise DataError(
                f"{sum(map(len, sequences)):,} steps in {len(sequences)} recordings are too few to "
                f"tell what is normal; give {_MANY} recordings or more, or a longer one"
            )
        if not whole:
            stretches = np.arange(sum(counts)) * FOLDS // sum(counts)
            return cls(series, looks, stretches, 0, rate, warmup)
        random = np.random.default_rng(seed)
        own = random.permutation(groups.max() + 1)[groups] % FOLDS
        folds = [np.repeat(own, counts)]
        if choose_mode(Examples.cut(sequences, 0 * groups, groups)) == "continuous":
            # A stream leaves behind the start from rest that marks a short recording, like a loop.
            length = _LOOP * memory
            short = [index for index, each in enumerate(sequences) if len(each) < length]
            for index in random.permutation(short)[:_MOST_LOOPS]:
                series.append(np.resize(sequences[index], (length, sequences[0].shape[1])))
                looks.append(_looks(length, memory, memory))
                folds.append(np.full(len(looks[-1]), own[index]))
        return cls(series, looks, np.concatenate(folds), len(sequences), rate, warmup)

    @property
    def validation(self) -> str:
        parts = "whole training recordings" if self.recordings else "stretches of the training data"
        return f"{FOLDS}-fold validation over {parts}"

    def with_knees(self, network: Network, precision: str) -> Network:
        """Knees at half of each unit's typical change, so that quiet machines are told apart."""
        if "change" not in network.features:
            return network
        changes = self._rows(lower(replace(network, features=("change",)), precision))
        return replace(network, knees=np.exp(np.log(changes + 1e-4).mean(axis=0)) / 2)

    def solve(self, program: Program, advance: Advance) -> Readout:
        """Prototypes of all the data, and a threshold from fits that each left a part out."""
        rows, scores = self._rows(program), np.zeros(len(self.folds))
        prototypes = Prototypes.of(rows)
        for fold in range(FOLDS):
            held = self.folds == fold
            scores[held] = Prototypes.of(rows[~held]).distances(rows[held])
            advance(1 / FOLDS)
        edges = np.cumsum([0, *map(len, self.looks[: self.recordings])])
        worst = [scores[start:stop].max() for start, stop in pairwise(edges)]
        judged = (each for each in (np.array(worst), scores[edges[-1] :]) if len(each))
        threshold = max(upper_quantile(each, self.rate) for each in judged)
        return prototypes.readout(threshold, program)

    def _rows(self, program: Program) -> Array:
        runner = fastest_runner(program)
        pairs = zip(self.series, self.looks, strict=True)
        rows = [runner.features(samples, new_state(program), ends) for samples, ends in pairs]
        return np.asarray(np.concatenate(rows) / (ONE if program.fixed else 1))


def _looks(length: int, first: int, spacing: int) -> Array:
    return np.append(np.arange(first, length, spacing), length)
