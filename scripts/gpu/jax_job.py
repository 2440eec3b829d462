"""A small JAX job that times itself. It never waits for a step, except in every tenth.

usage: jax_job.py STEPS TIMINGS
"""

from __future__ import annotations

import json
import sys
import time
from typing import Any

import jax
import jax.numpy as jnp

STEPS, TIMINGS = int(sys.argv[1]), sys.argv[2]
WIDTH = 640 if jax.default_backend() == "cpu" else 8192


def update(weights: Any) -> Any:
    product = weights @ weights  # The heavy line.
    return jnp.tanh(product @ product) / jnp.std(product)


def main() -> None:
    step = jax.jit(update)
    weights = step(jax.random.normal(jax.random.key(0), (WIDTH, WIDTH))).block_until_ready()
    began = time.perf_counter_ns()
    for number in range(1, STEPS):
        weights = step(weights)
        if number % 10 == 8:
            weights.block_until_ready()
    weights.block_until_ready()
    mean_ns = (time.perf_counter_ns() - began) / (STEPS - 1)
    with open(TIMINGS, "w") as file:
        json.dump({"device": jax.devices()[0].device_kind, "mean_ns": mean_ns}, file)


main()
