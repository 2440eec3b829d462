"""Trains a small perceptron on random data, and saves three steps for oplens."""

import jax
import jax.numpy as jnp

Weights = dict[str, jax.Array]


def predict(weights: Weights, x: jax.Array) -> jax.Array:
    with jax.named_scope("hidden"):
        x = x @ weights["hidden"]
        x = jnp.tanh(x)
    with jax.named_scope("head"):
        return x @ weights["head"]


def loss_of(weights: Weights, x: jax.Array, y: jax.Array) -> jax.Array:
    error = predict(weights, x) - y
    return jnp.mean(error**2)


@jax.jit
def train_step(weights: Weights, x: jax.Array, y: jax.Array) -> Weights:
    gradients = jax.grad(loss_of)(weights, x, y)
    return {name: weights[name] - 0.01 * gradients[name] for name in weights}


weights = {"hidden": jnp.ones((512, 1024)) / 512, "head": jnp.ones((1024, 16)) / 1024}
x, y = jnp.ones((256, 512)), jnp.ones((256, 16))
jax.block_until_ready(train_step(weights, x, y))  # Compiles it, outside the profile.

with jax.profiler.trace("logs"):
    for step in range(3):
        with jax.profiler.StepTraceAnnotation("train", step_num=step):
            weights = jax.block_until_ready(train_step(weights, x, y))
