"""The standard synthetic tasks of reservoir computing."""

import numpy as np

from edgeres.core.errors import DataError
from edgeres.data.dataset import Floats


def mackey_glass(steps: int, delay: float = 17) -> Floats:
    """dx/dt = 0.2 x(t − delay) / (1 + x(t − delay)^10) − 0.1 x(t), as tanh(x − 1): (steps, 1).

    Euler steps of 0.1 from a constant 1.2. Every tenth value is kept, after the first 1,000.
    """
    if steps < 1 or delay <= 0:
        raise DataError("mackey_glass needs positive steps and a positive delay")
    lag = round(delay * 10)
    history = [1.2] * (lag + 1)
    for step in range((1000 + steps) * 10):
        past, now = history[step], history[-1]
        history.append(now + 0.1 * (0.2 * past / (1 + past**10) - 0.1 * now))
    kept: Floats = np.array(history[lag::10][1000 : 1000 + steps])
    return np.tanh(kept - 1)[:, None]


def narma10(steps: int, seed: int = 0) -> tuple[Floats, Floats]:
    """Inputs u, uniform on [0, 0.5], and targets y, each (steps, 1).

    y(t) = 0.3 y(t−1) + 0.05 y(t−1) (y(t−1) + ... + y(t−10)) + 1.5 u(t−10) u(t−1) + 0.1
    """
    if steps < 1:
        raise DataError("narma10 needs at least one step")
    inputs = np.random.default_rng(seed).uniform(0, 0.5, steps)
    drive = inputs.tolist()
    targets = [0.0] * steps
    for step in range(10, steps):
        memory = 0.3 + 0.05 * sum(targets[step - 10 : step])
        targets[step] = memory * targets[step - 1] + 1.5 * drive[step - 10] * drive[step - 1] + 0.1
        if targets[step] > 10:  # a bounded run stays near or below 1
            raise DataError(
                f"NARMA10 diverges at step {step:,} with seed {seed}; "
                "take another seed or fewer steps"
            )
    return inputs[:, None], np.array(targets)[:, None]


def cylinder_bell_funnel(
    count: int, seed: int = 0, noise_channels: int = 0
) -> tuple[Floats, list[str]]:
    """Saito's three shapes in turn: sequences (count, 128, 1 + noise_channels) and their labels.

    The shape is in the first channel; the others are standard normal noise.
    """
    if count < 1 or noise_channels < 0:
        raise DataError("cylinder_bell_funnel needs a positive count and no negative channels")
    generator = np.random.default_rng(seed)
    start = generator.integers(16, 32, (count, 1), endpoint=True)
    length = generator.integers(32, 96, (count, 1), endpoint=True)
    height = 6 + generator.standard_normal((count, 1))
    progress = (np.arange(1, 129) - start) / length
    kinds = np.arange(count) % 3
    shape = np.choose(kinds[:, None], [np.ones_like(progress), progress, 1 - progress])
    signal = height * shape * ((progress >= 0) & (progress <= 1))
    # Drawn a channel at a time, so that adding noise channels leaves the first as it was.
    sequences = generator.standard_normal((1 + noise_channels, count, 128))
    sequences[0] += signal
    names = ("cylinder", "bell", "funnel")
    return np.ascontiguousarray(sequences.transpose(1, 2, 0)), [names[kind] for kind in kinds]
