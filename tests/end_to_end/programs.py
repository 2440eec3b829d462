"""Parts of the programs that several tests record."""

# A step takes some tens of milliseconds, nearly all of it in three matrix products.
TORCH = """
    import collections, gc, json, os, re, sys, threading, time, torch
    from torch import nn

    torch.set_num_threads(1)
    torch.manual_seed(0)
    net = nn.Sequential(nn.Linear(512, 1024), nn.GELU(), nn.Linear(1024, 10))
    batch = torch.randn(256, 512)

    def train(steps, each=lambda step: None, batches=None):
        optimizer = torch.optim.SGD(net.parameters(), lr=1e-3)
        for step, inputs in zip(range(steps), batches or [batch] * steps):
            optimizer.zero_grad()
            net(inputs).square().mean().backward()
            each(step)
            optimizer.step()
"""

JAX = """
    import time, jax, jax.numpy as jnp

    @jax.jit
    def update(weights, inputs):
        loss = lambda weights: jnp.tanh(inputs @ weights).sum()
        return weights - 1e-3 * jax.grad(loss)(weights)

    weights, batch = jnp.ones((1024, 1024)), jnp.ones((512, 1024))
"""

KERAS = """
    import time, keras, numpy as np, tensorflow as tf

    model = keras.Sequential([keras.Input((512,)), keras.layers.Dense(2048), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    inputs, labels = np.zeros((256, 512), "float32"), np.zeros((256, 1), "float32")
    data = tf.data.Dataset.from_tensors((inputs, labels)).repeat(25)
"""

# The C layer under torch.cuda, with memory in use on the last two of three devices.
CUDA = """
    held = [0, 100, 200]
    torch._C._cuda_hasPrimaryContext = lambda device: held[device] > 0
    torch._C._cuda_memoryStats = lambda at: {"allocated_bytes": {"all": {"current": held[at]}}}
    torch.cuda.device_count = lambda: len(held)
    torch.cuda.is_current_stream_capturing = lambda: False
    torch.cuda.synchronize = lambda *_: print("synchronised", flush=True)
    torch.cuda._initialized = True
"""
