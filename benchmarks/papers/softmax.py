"""A softmax layer trained by Adam, stopped early by its validation loss.

JAX compiles all the epochs into one call. A search trains hundreds of these small layers, and with
a Python call for each batch the calls would take most of its time.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.example_libraries.optimizers import adam

from edgeres.core.arrays import Array

EPOCHS, PATIENCE, BATCH, LEARNING_RATE = 500, 10, 32, 0.001


class Examples(NamedTuple):
    states: Array  # (examples, units)
    classes: Array  # (examples,), from 0


class Layer(NamedTuple):
    weights: Any
    bias: Any

    def accuracy(self, examples: Examples) -> float:
        logits = examples.states @ np.asarray(self.weights) + np.asarray(self.bias)
        return 100 * float(np.mean(logits.argmax(axis=1) == examples.classes))


def train(fitted: Examples, held: Examples, classes: int, seed: int) -> tuple[Layer, float]:
    """The layer of the epoch with the least cross-entropy on `held`, and that cross-entropy."""
    random = np.random.default_rng([seed, 1])  # not the stream that drew the reservoir
    count, units = fitted.states.shape
    reach = np.sqrt(6 / (units + classes))  # Glorot's rule
    layer = Layer(random.uniform(-reach, reach, (units, classes)), np.zeros(classes))
    size = min(BATCH, count)
    orders = random.permuted(np.tile(np.arange(count), (EPOCHS, 1)), axis=1)
    # Compiled batches have one size, so −1 fills the last of each epoch.
    orders = np.pad(orders, ((0, 0), (0, -count % size)), constant_values=-1)
    layer, loss = _train(layer, fitted, held, orders.reshape(EPOCHS, -1, size))
    return layer, float(loss)


def _loss(layer: Layer, states: Any, classes: Any, counted: Any = None) -> Any:
    logs = jax.nn.log_softmax(states @ layer.weights + layer.bias)
    return -jnp.mean((logs * jax.nn.one_hot(classes, len(layer.bias))).sum(axis=1), where=counted)


@jax.jit
def _train(layer: Layer, fitted: Examples, held: Examples, batches: Any) -> tuple[Layer, Any]:
    start, update, layer_of = adam(LEARNING_RATE, eps=1e-7)  # Keras's epsilon

    def run_batch(carried: Any, rows: Any) -> Any:
        step, state = carried
        slope = jax.grad(_loss)(
            layer_of(state), fitted.states[rows], fitted.classes[rows], rows >= 0
        )
        return (step + 1, update(step, slope, state)), None

    def run_epoch(carried: Any) -> Any:
        epoch, optimiser, best = carried
        optimiser, _ = jax.lax.scan(run_batch, optimiser, batches[epoch])
        layer = layer_of(optimiser[1])
        loss = _loss(layer, *held)
        best = jax.lax.cond(loss < best[1], lambda: (layer, loss, epoch + 1), lambda: best)
        return epoch + 1, optimiser, best

    def unfinished(carried: Any) -> Any:
        epoch, _, (_, _, best_epoch) = carried
        return (epoch < EPOCHS) & (epoch - best_epoch < PATIENCE)

    first = (0, (0, start(layer)), (layer, jnp.float32(jnp.inf), 0))
    return jax.lax.while_loop(unfinished, run_epoch, first)[2][:2]
