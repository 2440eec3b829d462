"""A small JAX job that keeps an NVIDIA GPU busy, and marks its steps."""

import time

import jax
import jax.numpy as jnp


def loss_of(weights, x):
    for weight in weights:
        x = jax.nn.gelu(x @ weight)
    return jnp.mean(jnp.square(x.astype(jnp.float32)))


@jax.jit
def train_step(weights, x):
    gradients = jax.grad(loss_of)(weights, x)
    return [weight - 0.01 * gradient for weight, gradient in zip(weights, gradients)]


def main():
    key = jax.random.key(0)
    weights = [jax.random.normal(key, (8192, 8192), jnp.bfloat16) / 90 for _ in range(3)]
    x = jax.random.normal(key, (16384, 8192), jnp.bfloat16)
    jax.block_until_ready(train_step(weights, x))
    step, end = 0, time.monotonic() + 14
    while time.monotonic() < end:
        with jax.profiler.StepTraceAnnotation("train", step_num=step):
            weights = jax.block_until_ready(train_step(weights, x))
        step += 1
    print("finished")


main()
